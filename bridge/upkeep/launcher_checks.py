"""Checks the projects, the detached followers' commands, and that a launcher runs if either needs one."""

from collections.abc import Iterator

from bridge.errors import ThreadlineError
from bridge.follower.launcher.background import launcher_pid_file
from bridge.follower.launcher.catalog import Machine
from bridge.follower.launcher.commands import read_commands
from bridge.follower.launcher.settings import folder_of
from bridge.home import Home
from bridge.text import plural
from bridge.upkeep.findings import Finding, failed, note, ok


def check_launcher(home: Home) -> Iterator[Finding]:
    commands = read_commands(home)
    yield from (failed("detached", problem) for problem in commands.problems.values())
    try:
        machine = Machine.read(home)
    except ThreadlineError as error:
        yield failed("projects", error, default_fix=f"edit {home.config_file}")
        return
    if roots := machine.settings.roots:
        for root in (root for root in roots if not folder_of(root).is_dir()):
            yield note("projects", f"the root {root} is not a folder", f"run `threadline projects remove {root}`")
        if problem := machine.catalog.problem:
            yield note("projects", problem, "run `threadline projects add FOLDER` where the agents are on PATH")
        else:
            yield ok("projects", f"{plural(len(machine.projects), 'project')}, for {', '.join(machine.agents)}")
    if launcher_pid_file(home).is_held:
        yield ok("launcher", "running")
    elif roots or commands.readable:
        yield note("launcher", "not running, so no agent is started or woken", "run `threadline launcher`")
