"""What a running agent reports, in order. Nothing here depends on the protocol's SDK."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from bridge.cards.events import Call
from bridge.follower.agents.forms import Form

Category = Literal["model", "effort", "speed", "mode"]
Speaker = Literal["user", "agent", "threadline"]
FormAction = Literal["accept", "decline", "cancel"]
# Claude takes no limit of zero dollars.
MIN_LIMIT = 0.01


class Option(Struct, frozen=True):
    """A model, a mode, a session, or a way to answer a request for permission. Only the last has a kind."""

    id: str
    name: str
    kind: str = ""
    description: str = ""


class Selector(Struct, frozen=True):
    current: str
    options: tuple[Option, ...]
    # None where the agent has a method of its own for this category.
    config_id: str | None = None
    # Its options are `off` and `on`, which the agent knows as false and true.
    is_boolean: bool = False

    @property
    def current_name(self) -> str:
        return next((each.name for each in self.options if each.id == self.current), self.current)


class Diff(Struct, frozen=True):
    path: str
    old: str | None
    new: str


class ToolCall(Struct, frozen=True):
    id: str
    title: str = ""
    kind: str = ""
    status: str = ""
    input: object = None
    content: tuple[Diff | str, ...] = ()
    # What a command has printed, and whether the agent has said more of its result than that it is over.
    output: str = ""
    has_result: bool = False

    @property
    def is_over(self) -> bool:
        return self.status in ("completed", "failed")


class ModelTotal(Struct, frozen=True):
    """Claude's running total for one model. `written` includes `written_1h`."""

    fresh: int = 0
    read: int = 0
    written: int = 0
    output: int = 0
    written_1h: int = 0
    dollars: float = 0.0
    # Claude has no price for the model.
    is_guess: bool = False

    @property
    def tokens(self) -> int:
        return self.fresh + self.read + self.written + self.output

    def since(self, before: "ModelTotal") -> "ModelTotal | None":
        """None if a count has fallen."""
        fresh, read, output = self.fresh - before.fresh, self.read - before.read, self.output - before.output
        written, written_1h = self.written - before.written, max(0, self.written_1h - before.written_1h)
        if min(fresh, read, written, output) < 0:
            return None
        dollars = max(0.0, self.dollars - before.dollars)
        return ModelTotal(fresh, read, written, output, written_1h, dollars, self.is_guess)


Totals = Mapping[str, ModelTotal]


class Remark(Struct, frozen=True):
    speaker: Speaker
    text: str


class Opened(Struct, frozen=True):
    """The agent has a session, and takes prompts. `agent` is the name that it gives itself."""

    session_id: str
    is_new: bool = False
    agent: str = ""
    # It is the session that was open before, and was never closed.
    is_unchanged: bool = False
    # For Claude: what its totals go on from, if that is known, and the dollars at which it stops itself.
    totals: Totals | None = None
    limit: float | None = None
    can_steer: bool = False
    # The mode that the agent opened it in, before any was selected.
    own_mode: str = ""
    can_fork: bool = False
    is_rewound: bool = False
    # The start and the end of what was said in it, if that was asked for and the agent tells.
    history: tuple[Remark, ...] = ()
    # For an agent in its own terminal: when that opened the session, by the wall clock.
    in_terminal_since: float | None = None


class CursorReached(Struct, frozen=True):
    """The session can be forked at the point that it has now reached."""

    session_id: str
    cursor: str


class NotOpened(Struct, frozen=True):
    """The session that was asked for could not be had. `Opened` or `Exited` follows, for whichever is left."""

    error: str


class OpenElsewhere(Struct, frozen=True):
    """Another program has the session that was asked for. The agent runs on, with no session."""


class Configured(Struct, frozen=True):
    selectors: Mapping[Category, Selector] = {}


class Chosen(Struct, frozen=True):
    category: Category
    option: Option
    error: str = ""


class CommandsOffered(Struct, frozen=True):
    descriptions: Mapping[str, str]


class SessionsListed(Struct, frozen=True):
    sessions: tuple[Option, ...]


class TextChunk(Struct, frozen=True):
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


class ToolChanged(Struct, frozen=True):
    call: ToolCall
    is_new: bool


class ToolPermission(Struct, frozen=True):
    call: ToolCall
    state: Literal["waiting", "allowed", "refused"]


class Warned(Struct, frozen=True):
    """By the agent's adapter, and so no part of an answer."""

    text: str


class Planned(Struct, frozen=True):
    """Each step's text and status."""

    steps: tuple[tuple[str, str], ...]


class Gauged(Struct, frozen=True):
    """The tokens in the context, its size, and what the agent says that the whole session has cost."""

    session_id: str
    used: int | None
    size: int | None
    dollars: float | None

    def after(self, last: "Gauged | None") -> "Gauged":
        """What is missing has not changed. Nor has a zero, which OpenCode gives after a cancel or an error."""
        last = last or Gauged(self.session_id, None, None, None)
        return Gauged(self.session_id, self.used or last.used, self.size or last.size, self.dollars or last.dollars)


class Woke(Struct, frozen=True):
    """Claude has begun a piece of work, with or without a prompt."""


class Totalled(Struct, frozen=True):
    """Claude has ended a piece of work. `main` is what the conversation's own calls used in it."""

    totals: Totals
    main: ModelTotal = ModelTotal()
    is_cut: bool = False
    # It stopped at its limit. A subagent that it was waiting for then runs on, in no list of tasks.
    is_over_limit: bool = False


class TasksListed(Struct, frozen=True):
    """How many tasks run in the background, and how many of those call a model."""

    count: int = 0
    subagents: int = 0


class Requested(Struct, frozen=True):
    """By its telemetry, the agent has begun a model call."""

    conversation: str
    at: float


class Responded(Struct, frozen=True):
    """That call has ended. There is no `call` if it cost nothing."""

    conversation: str
    at: float
    call: Call | None


class TelemetryLost(Struct, frozen=True):
    pass


class PermissionAsked(Struct, frozen=True):
    """The agent waits until the connection is given a decision under this id."""

    id: str
    call: ToolCall
    options: tuple[Option, ...]
    reason: str = ""
    # Its last words before the call, which stand in for a reason.
    said_before: str = ""
    # It stays open when the turn ends, as that of a terminal's subagent does.
    outlasts_turn: bool = False


class FormAsked(Struct, frozen=True):
    """The agent waits until the connection is given an answer under this id."""

    id: str
    form: Form


class RequestWithdrawn(Struct, frozen=True):
    """A request for permission, or a form."""

    id: str


class Steered(Struct, frozen=True):
    """Whether the agent has taken a message into its running turn. None if it did not say."""

    is_taken: bool | None


class TurnEnded(Struct, frozen=True):
    stop_reason: str
    # The sum of the conversation's own calls in this turn, from an agent whose reply is known to mean that.
    usage: Call | None = None


class Meter(Struct, frozen=True):
    """One of a subscription's limits. Those of a pool bind the same models."""

    key: str
    pool_id: str
    label: str
    used_percent: float | None = None
    resets_at: float | None = None
    is_exhausted: bool = False


class QuotaRead(Struct, frozen=True):
    meters: tuple[Meter, ...]
    account: str | None = None


class RateLimit(Struct, frozen=True):
    """Unless the agent says that it is the quota, it may be one that passes in a moment."""

    is_quota: bool = False
    pool_id: str = ""
    resets_at: float | None = None


class TurnFailed(Struct, frozen=True):
    error: str
    # The agent has stopped itself at the limit that it was given.
    is_over_limit: bool = False
    rate_limit: RateLimit | None = None


class Exited(Struct, frozen=True):
    """Always the last event. `problem` completes the words "the agent"."""

    problem: str
    needs_login: bool = False


# What only the meter has a use for, and all that it has a use for.
Count = Gauged | Call | Requested | Responded | TelemetryLost
Figures = Count | Woke | Totalled | TasksListed | TurnEnded | TurnFailed

SessionNews = Opened | NotOpened | OpenElsewhere | Configured | Chosen | CommandsOffered | SessionsListed
WorkNews = (
    TextChunk
    | SentFile
    | ToolChanged
    | ToolPermission
    | Warned
    | Planned
    | CursorReached
    | Steered
    | PermissionAsked
    | FormAsked
    | RequestWithdrawn
)
Event = QuotaRead | SessionNews | WorkNews | Figures | Exited
EventSink = Callable[[Event], object]
