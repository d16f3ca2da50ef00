"""What a follower keeps with the leader, so that a restart continues the same session."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from bridge.follower.agents.acp_client import Wanted
from bridge.follower.agents.events import Category, Option
from bridge.follower.agents.program import Program
from bridge.text import one_line
from routing.calls import Json

MAX_SESSIONS = 8
MAX_TITLE = 40


class Memory(Struct):
    agent: str
    folder: str
    # Only a session that has had a prompt, since agents save no other.
    session_id: str | None = None
    # The newest first, each with a title, for agents that keep no list of their own.
    recent: list[Option] = []
    choices: dict[Category, str] = {}

    @classmethod
    def read(cls, note: Json, program: Program) -> "Memory":
        """A name that is now given to another agent or folder starts afresh."""
        fresh = cls(program.agent_name, ascii(str(program.folder)))
        with suppress(msgspec.ValidationError):
            kept = msgspec.convert(note, cls)
            if (kept.agent, kept.folder) == (fresh.agent, fresh.folder):
                return kept
        return fresh

    def note(self) -> Json:
        return dict(msgspec.to_builtins(self))

    def wanted(self, session_id: str | None) -> Wanted:
        """The model goes with the user. A mode may approve things unasked, so it stays with its session."""
        is_same = session_id is not None and session_id == self.session_id
        return Wanted(session_id, {key: value for key, value in self.choices.items() if is_same or key == "model"})

    def leave_session(self) -> None:
        self.session_id = None
        self.choices.pop("mode", None)

    def enter_session(self, session_id: str, title: str) -> None:
        known = next((each for each in self.recent if each.id == session_id), None)
        others = [each for each in self.recent if each is not known]
        self.session_id = session_id
        self.recent = [known or Option(session_id, one_line(title, MAX_TITLE)), *others][:MAX_SESSIONS]
