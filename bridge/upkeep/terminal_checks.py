"""Checks that the terminals which were installed can still be followed."""

from collections.abc import Iterator

from bridge.errors import ThreadlineError
from bridge.follower.terminals.installation import installation_of, is_intact, problem_with
from bridge.follower.terminals.kinds import KINDS
from bridge.follower.terminals.settings import load_terminal_settings
from bridge.home import Home
from bridge.upkeep.findings import Finding, failed, ok


def check_terminals(home: Home) -> Iterator[Finding]:
    try:
        load_terminal_settings(home.config_file)
        installed = [kind for kind in KINDS.values() if installation_of(kind.name, home)]
    except ThreadlineError as error:
        yield failed("terminals", error)
        return
    for kind in installed:
        if problem := problem_with(kind):
            yield failed("terminals", problem)
        elif not is_intact(kind, home):
            fix = f"run `threadline terminals install {kind.name}`"
            yield failed("terminals", f"the files for {kind.title} are missing or out of date", fix)
        else:
            yield ok("terminals", f"{kind.title}'s sessions are copied to Telegram")
