"""What a feature can declare, and what its handlers are given and return. Each handler runs in a transaction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import dataclass_transform

from msgspec import Struct

from bridge.clock import Clock
from bridge.database.connection import Commits
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.messages import Actors
from bridge.leader.outbound.notices import Notices
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.store.bot import BotTable
from bridge.leader.store.seats import SeatTable
from bridge.leader.wiring import ProfileSetup
from bridge.protocol.declarations import Declaration
from bridge.protocol.declarations import OnCommand as OnCommand
from bridge.protocol.results import BudgetSummary, CapStatus
from routing.budgets import Standing
from routing.calls import Json
from routing.inbound import Arrival
from routing.targets import MessageId, Seat

# Returned by a method's handler that leaves the reply to be sent when the work is done.
LATER = object()


@dataclass_transform(field_specifiers=(field,))
@dataclass(eq=False, repr=False)
class Component:
    """A feature, or a service that features use. It names any other table or service that it needs in a field."""

    setup: ProfileSetup
    bot: BotTable
    seats: SeatTable
    actors: Actors
    outbox: Outbox
    notices: Notices
    commits: Commits
    diagnostics: Diagnostics
    clock: Clock

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)


class OnMethod(Declaration, frozen=True):
    """An HTTP method. The handler takes its parameters and the `Admitted` request, and returns the result."""

    action: type
    is_for_followers_only: bool = False
    # Whether a repeat under the same name gets the first result, where doing it again would not come out the same.
    is_done_once: bool = False
    handles_repeats: bool = False


class OnButton(Declaration, frozen=True):
    """A button whose data is `name:1:2`. The handler takes the `Tap` and those numbers.

    It returns what the message becomes, or a `Toast` to leave it as it is, or None if the button is no longer active.
    """

    name: str


class Every(Declaration, frozen=True):
    seconds: float
    first_after: float = 0.0


class OnHook(Declaration, frozen=True):
    """One of the events in `hooks`. The handler takes the event."""

    event: type


class Typed(Struct, frozen=True):
    """What an `OnCommand` handler takes. It returns the answer, or None to pass the command on to the follower."""

    argument: str
    # The follower in whose thread it was typed, if any.
    seat_id: int | None

    def subject(self) -> tuple[int | None, list[str]]:
        """Whom it is about, and its other words. Classic Mode has no other way to mean everyone than a first word."""
        words = self.argument.split()
        return (None, words[1:]) if words and words[0].lower() == "all" else (self.seat_id, words)


class Tap(Struct, frozen=True):
    seat_id: int
    message: MessageId


class Toast(Struct, frozen=True):
    text: str | None = None


class AgentMenu(ABC):
    """What the router asks of /agent, which can be a caption, and the start of an album or of a long paste."""

    @abstractmethod
    def take(self, arrival: Arrival) -> bool:
        """False unless a message in the private chat is that command, or more of a gesture that the menu has taken."""

    @abstractmethod
    def as_prompt(self, edit: Arrival) -> Json | None:
        """An edited message in that chat, without the command that it came in. None if nothing else is left."""


class SpendCaps(ABC):
    """What other features may ask of the budgets."""

    @abstractmethod
    def standing(self, only: int | None = None) -> Standing: ...

    @abstractmethod
    def summary(self) -> BudgetSummary: ...

    @abstractmethod
    def status_of(self, seat_id: int) -> CapStatus: ...

    @abstractmethod
    def may_start_turn(self, seat: Seat) -> bool:
        """If not, the owner is told why."""

    @abstractmethod
    def after_calls(self, seat_id: int, *, are_new: bool) -> CapStatus:
        """Pauses whoever the seat's calls have brought to a cap."""
