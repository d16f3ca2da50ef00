"""What a profile's objects tell its other actors."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from bridge.cards.events import Report
from bridge.database.connection import Commits
from bridge.leader.jobs import DirectCall, DirectDownload
from bridge.leader.reply import Reply
from bridge.leader.store.spend import Origin
from routing.callers import Caller
from routing.targets import Target


class Wake(Struct, frozen=True):
    """There may be work in the store for this seat's TargetQueue."""

    seat_id: int


class ShowStatus(Struct, frozen=True):
    """Typing or a draft, which is not stored."""

    seat_id: int
    status: DirectCall


class Favour(Struct, frozen=True):
    """The owner has just used this thread, so its cards come first."""

    target: Target


class StoreReport(Struct, frozen=True):
    seat_id: int
    caller: Caller
    report: Report
    origin: Origin
    # The request's own name, which makes a repeat of it harmless even if its events have no ids.
    name: str | None
    reply: Reply


class Redraw(Struct, frozen=True):
    seat_id: int


Signal = Wake | ShowStatus | Favour | DirectCall | DirectDownload | StoreReport | Redraw


class Actors(Struct, frozen=True):
    commits: Commits
    deliver: Callable[[Signal], object]

    def tell(self, signal: Signal) -> None:
        """Once the present transaction has committed."""
        self.commits.after_commit(partial(self.deliver, signal))
