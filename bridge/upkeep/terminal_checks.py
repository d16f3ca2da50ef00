"""Checks that the terminals which were installed can still be followed."""

from collections.abc import Iterator

from bridge.errors import ThreadlineError
from bridge.follower.launcher.background import launcher_pid_file
from bridge.follower.terminals.installation import installation_of, is_intact
from bridge.follower.terminals.kinds import KINDS
from bridge.follower.terminals.settings import load_terminal_settings
from bridge.home import Home
from bridge.upkeep.findings import Finding, failed, note, ok


def check_terminals(home: Home) -> Iterator[Finding]:
    try:
        load_terminal_settings(home.config_file)
        installed = [kind for kind in KINDS.values() if installation_of(kind.name, home)]
    except ThreadlineError as error:
        yield failed("terminals", error)
        return
    for kind in installed:
        if problem := kind.find_problem():
            yield failed("terminals", problem)
        elif not is_intact(kind, home):
            fix = f"run `threadline terminals install {kind.name}`"
            yield failed("terminals", f"the files for {kind.title} are missing or out of date", fix)
        elif kind.watch and not launcher_pid_file(home).is_held:
            fix = f"run `threadline terminals install {kind.name}`, and `threadline service install` for reboots"
            yield failed("terminals", f"no launcher is running, so {kind.title}'s terminals get no thread", fix)
        else:
            yield ok("terminals", f"{kind.title}'s sessions are copied to Telegram")
        for line in kind.find_unreachable():
            cause, _, fix = line.rpartition("; ")
            yield note("terminals", cause, fix)
