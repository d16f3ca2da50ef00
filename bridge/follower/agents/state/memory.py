"""What a follower keeps with the leader, so that a restart continues the same session."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from bridge.follower.agents.acp.client import SESSIONS_OWN, WantedSession
from bridge.follower.agents.events import Category, Option
from bridge.follower.agents.modes import asks_more
from bridge.follower.agents.program import Program
from bridge.text import one_line
from routing.calls import Json

MAX_SESSIONS = 8
MAX_TITLE = 40


class QuotaWait(Struct, frozen=True):
    """The subscription is used up, and no prompt is taken before `try_at`, by the wall clock."""

    turn_id: int
    label: str
    # Empty if no meter was known to be the cause.
    meter_key: str
    resets_at: float | None
    try_at: float
    tries: int


class SessionMemory(Struct):
    agent: str
    folder: str
    # Only a session that has had a prompt, since agents save no other.
    session_id: str | None = None
    # The newest first, each with a title, for agents that keep no list of their own.
    recent: list[Option] = []
    choices: dict[Category, str] = {}
    # The mode that the agent starts a session in, and one that asks more, which the owner wants in its place.
    own_mode: str = ""
    careful_mode: str = ""
    has_greeted: bool = False
    quota_wait: QuotaWait | None = None
    # For each meter that the owner has been warned of, when that window ends.
    quota_warnings: dict[str, float | None] = {}

    @classmethod
    def read(cls, note: Json, program: Program) -> "SessionMemory":
        """A name that is now given to another agent or folder starts afresh."""
        fresh = cls(program.agent_name, ascii(str(program.folder)))
        with suppress(msgspec.ValidationError):
            kept = msgspec.convert(note, cls)
            if (kept.agent, kept.folder) == (fresh.agent, fresh.folder):
                return kept
        return fresh

    def note(self) -> Json:
        return dict(msgspec.to_builtins(self))

    def wanted(self, session_id: str | None) -> WantedSession:
        wanted = WantedSession(session_id, dict(self.choices), self.careful_mode)
        return wanted if session_id and session_id == self.session_id else wanted.for_another(session_id)

    def leave_session(self) -> None:
        self.session_id = None
        for category in SESSIONS_OWN:
            self.choices.pop(category, None)

    def choose(self, category: Category, value: str) -> None:
        self.choices[category] = value
        if category == "mode" and asks_more(value, than=self.own_mode):
            self.careful_mode = value
        elif category == "mode" and value == self.own_mode:
            self.careful_mode = ""

    def enter_session(self, session_id: str, title: str) -> None:
        known = next((each for each in self.recent if each.id == session_id), None)
        others = [each for each in self.recent if each is not known]
        self.session_id = session_id
        self.recent = [known or Option(session_id, one_line(title, MAX_TITLE)), *others][:MAX_SESSIONS]
