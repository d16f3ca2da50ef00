import os
import time

import pytest

from bridge.known_agents import KNOWN_AGENTS
from tests.usage.machine import Machine


@pytest.fixture
def set_zone():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()


@pytest.fixture
def machine(tmp_path, monkeypatch, set_zone):
    """No test can find the user's own logs, or the public price list."""
    machine = Machine(tmp_path)
    prefixes = tuple(f"{name.upper()}_" for name in (*KNOWN_AGENTS, "lingtai", "xdg_data"))
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(machine.user))
    monkeypatch.chdir(machine.user)
    set_zone("UTC")
    return machine
