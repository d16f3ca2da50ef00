"""What OpenCode's process shows of the desk. A plugin is told neither its options nor its keys."""

import argparse

import psutil  # type: ignore[import-untyped]
from msgspec import Struct

from routing.calls import Json


class Desk(Struct, frozen=True):
    # The terminal's device.
    device: str | None = None
    session_id: str = ""
    # It opens the folder's latest session.
    continues: bool = False
    # The agent and the model for a new session, as a request to create one gives them.
    choices: Json = {}

    @classmethod
    def of_process(cls, pid: int) -> "Desk":
        try:
            process = psutil.Process(pid)
            return cls.of_options(process.cmdline()[1:], process.terminal())
        except psutil.Error:
            return cls()

    @classmethod
    def of_options(cls, words: list[str], device: str | None = None) -> "Desk":
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for names in ("--session -s", "--continue -c", "--fork", "--model -m", "--agent"):
            parser.add_argument(*names.split(), nargs="?", const="yes", default="")
        given = vars(parser.parse_known_args(words)[0])
        provider, _, model = given["model"].partition("/")
        choices = {"agent": given["agent"], "model": model and {"providerID": provider, "id": model}}
        if given["fork"]:  # The copy is followed from its first prompt.
            given["session"] = given["continue"] = ""
        return cls(
            device, given["session"], bool(given["continue"]), {key: each for key, each in choices.items() if each}
        )
