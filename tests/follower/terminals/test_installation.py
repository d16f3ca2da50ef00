"""What `install` leaves for the launcher, and whether `uninstall` may take it away."""

import os

import pytest

from bridge.follower.launcher.environment import environment_file, store_environment
from bridge.follower.terminals.codex.kind import CODEX
from bridge.follower.terminals.installation import install, uninstall
from bridge.home import Home


@pytest.mark.parametrize("project_added", ["never", "before", "after"])
def test_uninstall_deletes_the_stored_environment_unless_a_project_needs_it(tmp_path, monkeypatch, project_added):
    monkeypatch.setenv("THREADLINE_HOME", str(tmp_path))
    home = Home.find()
    if project_added == "before":
        store_environment(home, os.environ)
    for _ in range(2):
        install(CODEX, home, "default")
    assert environment_file(home).exists()
    if project_added == "after":
        os.utime(environment_file(home), (0, 1))  # As if it had been stored again.
    uninstall("codex", home)
    assert environment_file(home).exists() == (project_added != "never")
