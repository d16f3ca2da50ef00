"""What a follower keeps with the leader, so that a restart continues the same session."""

import ast
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from bridge.follower.agents.events import Category, Option, Remark
from bridge.follower.agents.modes import asks_more
from bridge.follower.agents.program import Program
from bridge.follower.agents.wanted_session import SESSIONS_OWN, WantedSession
from bridge.text import one_line
from routing.calls import Json

MAX_SESSIONS = 8
MAX_TITLE = 40
MAX_NOTES = 20
# In place of a stand-in's short name.
OWN_AGENT = ""


class QuotaWait(Struct, frozen=True):
    """The subscription is used up, and no prompt is taken before `try_at`, by the wall clock."""

    turn_id: int
    label: str
    # Empty if no meter was known to be the cause.
    meter_key: str
    resets_at: float | None
    try_at: float
    tries: int


class Position(Struct, frozen=True):
    """A point in a conversation: its very start with no session, and that session's end with no cursor."""

    session_id: str | None
    cursor: str = ""


class TurnMark(Struct, frozen=True):
    turn_id: int
    # None where the agent did not say.
    before: Position | None
    # Those that were sent with its prompt.
    notes: list[str]


class UndoneTurn(Struct, frozen=True):
    """With the session that still has it."""

    mark: TurnMark
    session_id: str | None
    title: str
    after: Position | None


class Arrival(Struct, frozen=True):
    """An agent is taking over, and has yet to open its session."""

    came_from: str
    # The lines of `git status`.
    changes: list[str]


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
    # The adapter's warnings that the thread has had in this session.
    warnings: list[str] = []
    # What the agent is to be told with its next prompt.
    notes: list[str] = []
    # Where the conversation ends, its latest turns, and those that have been taken back since the last prompt.
    position: Position | None = None
    marks: list[TurnMark] = []
    undone: list[UndoneTurn] = []
    # The mode of the agent that it takes over from, until it has opened its session.
    inherited_mode: str = ""
    # Only the follower's own agent has the rest: what was said in the thread, and who works in its place.
    remarks: list[Remark] = []
    stand_in: str = OWN_AGENT
    arrival: Arrival | None = None
    others: dict[str, "SessionMemory"] = {}

    @classmethod
    def read(cls, note: Json, program: Program) -> "SessionMemory":
        """A name that is now given to another agent or folder starts afresh."""
        fresh = cls(program.agent_name, ascii(str(program.folder)))
        kept = cls.of_note(note)
        return kept if kept and (kept.agent, kept.folder) == (fresh.agent, fresh.folder) else fresh

    @classmethod
    def of_note(cls, note: Json) -> "SessionMemory | None":
        with suppress(msgspec.ValidationError):
            return msgspec.convert(note, cls)
        return None

    @property
    def path(self) -> Path:
        return Path(ast.literal_eval(self.folder))

    @property
    def title(self) -> str:
        return next((each.name for each in self.recent if each.id == self.session_id), "")

    @property
    def mode(self) -> str:
        return self.choices.get("mode") or self.careful_mode or self.own_mode

    def note(self) -> Json:
        return dict(msgspec.to_builtins(self))

    def present(self) -> WantedSession:
        """One that has had no prompt is opened anew, and keeps its mode all the same."""
        return WantedSession(self.session_id, dict(self.choices), self.careful_mode, self.inherited_mode)

    def wanted(self, session_id: str | None) -> WantedSession:
        is_present = session_id and session_id == self.session_id
        return self.present() if is_present else self.present().for_another(session_id)

    def add_note(self, words: str) -> None:
        self.notes = [*self.notes, words][-MAX_NOTES:]

    def drop_notes(self, notes: list[str]) -> None:
        for words in notes:
            with suppress(ValueError):
                self.notes.remove(words)

    def leave_conversation(self) -> None:
        """On purpose. A session that is merely lost leaves its notes to the next."""
        self.leave_session()
        self.notes = []

    def leave_session(self) -> None:
        self.session_id, self.position, self.marks, self.undone, self.warnings = None, None, [], [], []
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
