"""What the state machines need from outside. No method waits: whatever comes of one arrives later as a message."""

from typing import Protocol

from msgspec import Struct

from bridge.client.turns import Turn
from bridge.follower.agents.events import PermissionAsked
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.link import Link
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.form_steps import FormStep
from bridge.follower.agents.outgoing.steps import Step, Steps
from bridge.follower.agents.program import Program
from bridge.follower.agents.wanted_session import WantedSession
from bridge.protocol.methods import SteeringOutcome
from routing.calls import Json


class PromptRead(Struct, frozen=True):
    """A turn's prompt, or why there is none. The turn is compared by identity, since Retry repeats its id."""

    turn: Turn
    prompt: Prompt | None
    problem: str = ""


class Answered(Struct, frozen=True):
    """The option that the owner tapped. None if the question expired, was withdrawn or could not be shown."""

    question_id: str
    index: int | None
    # The toggles that were on.
    picked: tuple[int, ...] = ()


class SessionChecked(Struct, frozen=True):
    """What stands in the way of sending a turn's prompt."""

    turn: Turn
    # Another program has added to the session since the agent opened it, or has it open now.
    is_used_elsewhere: bool = False
    # The agent would stop itself well before or after its spend cap.
    needs_new_limit: bool = False
    # Why nothing may be spent now.
    pause_reason: str = ""


class Busy(Struct, frozen=True):
    """Whether the agent is now at work with no turn running."""

    is_busy: bool


class UsedElsewhere(Struct, frozen=True):
    """Another program has added a turn to the session, perhaps while no follower ran."""


class TakeBack(Struct, frozen=True):
    """A turn's changes were undone, or with `is_redo` put back. The conversation follows, or the agent gets `words`."""

    # None if the conversation must stay as it is.
    turn_id: int | None
    words: str
    is_redo: bool = False


class AgentPrepared(Struct, frozen=True):
    """How to run the agent of that short name, or why it cannot be. `changes` are the lines of `git status`."""

    name: str
    program: Program | None
    problem: str = ""
    changes: list[str] = []


class StopOverdue(Struct, frozen=True):
    turn: Turn


class QuietDue(Struct, frozen=True):
    """`changes` counts what the agent had said and done between turns when this was set."""

    changes: int


class RestartDue(Struct, frozen=True):
    failures: int


class ReopenDue(Struct, frozen=True):
    pass


class QuotaDue(Struct, frozen=True):
    pass


class HandoverDue(Struct, frozen=True):
    pass


class EndDue(Struct, frozen=True):
    link: Link


Reminder = StopOverdue | QuietDue | RestartDue | ReopenDue | QuotaDue | HandoverDue | EndDue


class Effects(Protocol):
    def connect(self, wanted: WantedSession) -> Link | None:
        """`Exited` always follows in the end, and at once if the program cannot be run."""

    def installed_agents(self) -> list[str]: ...

    def prepare_agent(self, name: str) -> None:
        """`AgentPrepared` always follows."""

    def close(self) -> None:
        """Ends the follower, once the thread has all that it was sent."""

    def now(self) -> float:
        """By the wall clock."""

    def remind(self, seconds: float, reminder: Reminder) -> None: ...

    def remember(self, note: Json) -> None: ...

    def give_up(self, problem: str) -> None: ...

    def read(self, turn: Turn) -> None: ...

    def stop_reading(self) -> None: ...

    def check_session(self, turn: Turn) -> None:
        """`SessionChecked` always follows."""

    def finish(self, turn: Turn, answer: Answer, steps: Steps) -> None: ...

    def show_output(self, commands: list[Step]) -> None: ...

    def answer_tap(self, tap_id: str, text: str) -> None: ...

    def settle_steering(self, turn: Turn, outcome: SteeringOutcome) -> None: ...

    def hold_queue(self, before_update_id: int | None) -> None:
        """The prompts that are queued now run only if the owner says so."""

    def notify(self, text: str, *, rings: bool = False) -> None: ...

    def notify_html(self, html: str) -> None: ...

    def relay(self, aside: Answer) -> None: ...

    def show_status(self, text: str, html_lines: list[str]) -> None: ...

    def list_waiting(self) -> None: ...

    def ask_permission(self, request: PermissionAsked) -> None: ...

    def ask_question(self, question_id: str, step: FormStep) -> None: ...

    def offer(self, question_id: str, text: str, labels: list[str], *, is_optional: bool) -> None: ...

    def greet(self, question_id: str, text: str, labels: list[str]) -> None:
        """A silent message, whose buttons last for as long as the follower does. It may have none."""

    def withdraw(self, question_id: str, note: str, *, is_answered: bool = False) -> None: ...
