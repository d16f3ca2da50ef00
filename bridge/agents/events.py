"""What a running agent reports, in order. Nothing here depends on the protocol's SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bridge.cards.events import Call

Category = Literal["model", "mode"]


@dataclass(frozen=True, slots=True)
class Option:
    """A model, a mode, a session, or a way to answer a request for permission. Only the last has a kind."""

    id: str
    name: str
    kind: str = ""


@dataclass(frozen=True, slots=True)
class Selector:
    current: str
    options: tuple[Option, ...]
    # None where the agent has a method of its own for this category.
    config_id: str | None = None

    @property
    def current_name(self) -> str:
        return next((each.name for each in self.options if each.id == self.current), self.current)


@dataclass(frozen=True, slots=True)
class Diff:
    path: str
    old: str | None
    new: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    title: str = ""
    kind: str = ""
    status: str = ""
    input: object = None
    content: tuple[Diff | str, ...] = ()


@dataclass(frozen=True, slots=True)
class Opened:
    """The agent has a session, and takes prompts. `agent` is the name that it gives itself."""

    session_id: str
    is_new: bool = False
    agent: str = ""


@dataclass(frozen=True, slots=True)
class NotOpened:
    """The session that was asked for could not be had. `Opened` or `Exited` follows, for whichever is left."""

    error: str


@dataclass(frozen=True, slots=True)
class OpenElsewhere:
    """Another program has the session that was asked for. The agent runs on, with no session."""


@dataclass(frozen=True, slots=True)
class Configured:
    selectors: Mapping[Category, Selector] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Chosen:
    category: Category
    option: Option
    error: str = ""


@dataclass(frozen=True, slots=True)
class CommandsOffered:
    descriptions: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class SessionsListed:
    sessions: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class Said:
    text: str
    begins_message: bool = False
    # A link or a resource, which is no part of the sentence before or after it.
    stands_alone: bool = False


@dataclass(frozen=True, slots=True)
class SentFile:
    """A picture, a recording or any other file, from one of the agent's messages or made by a tool."""

    name: str
    mime_type: str
    content: bytes = field(repr=False)
    is_from_tool: bool = False


@dataclass(frozen=True, slots=True)
class ToolChanged:
    call: ToolCall
    is_new: bool


@dataclass(frozen=True, slots=True)
class Planned:
    """Each step's text and status."""

    steps: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Gauged:
    """The tokens in the context, its size, and what the agent says that the whole session has cost."""

    session_id: str
    used: int | None
    size: int | None
    dollars: float | None

    def after(self, last: "Gauged | None") -> "Gauged":
        """What is missing has not changed. Nor has a zero, which OpenCode gives after a cancel or an error."""
        last = last or Gauged(self.session_id, None, None, None)
        return Gauged(self.session_id, self.used or last.used, self.size or last.size, self.dollars or last.dollars)


@dataclass(frozen=True, slots=True)
class Counted:
    call: Call


@dataclass(frozen=True, slots=True)
class PermissionAsked:
    """The agent waits until the connection is given a decision under this id."""

    id: str
    call: ToolCall
    options: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class PermissionWithdrawn:
    id: str


@dataclass(frozen=True, slots=True)
class TurnEnded:
    stop_reason: str


@dataclass(frozen=True, slots=True)
class TurnFailed:
    error: str


@dataclass(frozen=True, slots=True)
class Exited:
    """Always the last event. `problem` completes the words "the agent"."""

    problem: str
    needs_login: bool = False


Event = (
    Opened
    | NotOpened
    | OpenElsewhere
    | Configured
    | Chosen
    | CommandsOffered
    | SessionsListed
    | Said
    | SentFile
    | ToolChanged
    | Planned
    | Gauged
    | Counted
    | PermissionAsked
    | PermissionWithdrawn
    | TurnEnded
    | TurnFailed
    | Exited
)
