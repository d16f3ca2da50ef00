"""What the state machines need from outside. No method waits: whatever comes of one arrives later as a message."""

from dataclasses import dataclass
from typing import Protocol

from bridge.client.follower import Turn
from bridge.follower.agents.acp.client import WantedSession
from bridge.follower.agents.acp.connection import Job
from bridge.follower.agents.events import Option, ToolCall
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.outgoing.answer import Answer
from routing.calls import Json


@dataclass(frozen=True, slots=True)
class PromptRead:
    """A turn's prompt, or why there is none. The turn is compared by identity, since Retry repeats its id."""

    turn: Turn
    prompt: Prompt | None
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Answered:
    """The option that the owner tapped. None if the question expired, was withdrawn or could not be shown."""

    question_id: str
    index: int | None


@dataclass(frozen=True, slots=True)
class SessionChecked:
    """What stands in the way of sending a turn's prompt."""

    turn: Turn
    # Another program has added to the session since the agent opened it, or has it open now.
    is_used_elsewhere: bool = False
    # The agent would stop itself well before or after its spend cap.
    needs_new_limit: bool = False
    # Why nothing may be spent now.
    pause_reason: str = ""


@dataclass(frozen=True, slots=True)
class Busy:
    """Whether the agent is now at work with no turn running."""

    is_busy: bool


@dataclass(frozen=True, slots=True)
class StopOverdue:
    turn: Turn


@dataclass(frozen=True, slots=True)
class QuietDue:
    """`length` is how much the agent had said between turns when this was set."""

    length: int


@dataclass(frozen=True, slots=True)
class RestartDue:
    failures: int


@dataclass(frozen=True, slots=True)
class ReopenDue:
    pass


@dataclass(frozen=True, slots=True)
class EndDue:
    link: "AgentLink"


Reminder = StopOverdue | QuietDue | RestartDue | ReopenDue | EndDue


class AgentLink(Protocol):
    """To one run of the agent."""

    def submit(self, job: Job) -> None: ...

    def end(self) -> None: ...


class Effects(Protocol):
    def connect(self, wanted: WantedSession) -> AgentLink | None:
        """`Exited` always follows in the end, and at once if the program cannot be run."""

    def remind(self, seconds: float, reminder: Reminder) -> None: ...

    def remember(self, note: Json) -> None: ...

    def give_up(self, problem: str) -> None: ...

    def read(self, turn: Turn) -> None: ...

    def stop_reading(self) -> None: ...

    def check_session(self, turn: Turn) -> None:
        """`SessionChecked` always follows."""

    def finish(self, turn: Turn, answer: Answer) -> None: ...

    def notify(self, text: str) -> None: ...

    def relay(self, aside: Answer) -> None: ...

    def show_status(self, text: str) -> None: ...

    def list_waiting(self) -> None: ...

    def ask_permission(self, question_id: str, call: ToolCall, options: tuple[Option, ...]) -> None: ...

    def offer(self, question_id: str, text: str, labels: list[str]) -> None: ...

    def withdraw(self, question_id: str, note: str) -> None: ...
