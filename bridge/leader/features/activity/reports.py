"""Takes followers' activity reports, and keeps the settings of their task cards."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from bridge.cards.events import Note, Report
from bridge.cards.timeline import MAX_GROUPS
from bridge.config import ModelPrice
from bridge.costs.price_list import PriceListWriter
from bridge.costs.prices import Prices
from bridge.leader.access.liveness import Liveness
from bridge.leader.features.activity.aggregator import TASK_CARD, Submission
from bridge.leader.messages import Request
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.reply import Reply
from bridge.leader.store.spend import Origin
from bridge.protocol.methods import ReportActivity
from bridge.text import plural
from routing.callers import Author, Caller
from routing.calls import Json
from routing.failures import forbidden
from routing.targets import Seat


@dataclass(frozen=True, slots=True)
class ReportStored:
    """A SessionAggregator has stored a report, or priced old calls. The reply waits for the budget's verdict."""

    seat_id: int
    calls: int
    reply: Reply


class Aggregators(Protocol):
    def fold(self, seat_id: int, submission: Submission, reply: Reply) -> None: ...

    def redraw(self, seat_id: int) -> None: ...

    def prices(self) -> Prices: ...

    def save_price(self, model: str, price: ModelPrice) -> None: ...


class Reports:
    def __init__(self, dispatcher: Dispatcher, presence: Liveness, aggregators: Aggregators) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._presence = presence
        self._aggregators = aggregators
        self._price_list_writer = PriceListWriter()

    def take(self, caller: Caller, seat: Seat, command: ReportActivity, request: Request) -> None:
        is_own = caller.role == Author.FOLLOWER
        if not is_own and (command.cursor or not all(isinstance(event, Note) for event in command.events)):
            raise forbidden("only the attached follower reports activity; a guest may set the card's note")
        for problem in command.problems[:3]:
            self._dispatcher.diagnostics.record("activity", request.method, problem, follower=seat.name)
        report = Report(command.events, command.cursor, command.more)
        origin = Origin(command.source, command.session, command.project, command.activity)
        submission = Submission(caller, report, origin, request.name and caller.scoped(request.name))
        self._store.after_commit(partial(self._aggregators.fold, seat.id, submission, request.reply))

    def price_list(self, unless: str) -> Json | None:
        written = self._price_list_writer.write(self._aggregators.prices())
        return None if written["version"] == unless else written

    def resume(self) -> None:
        """Cards may have gone stale, and prices may have come, while no leader ran."""
        for seat_id, is_offline in self._store.activities.reporters().items():
            if not is_offline or self._store.spend.unpriced_models(seat_id):
                self._aggregators.redraw(seat_id)

    def note_who_is_offline(self) -> None:
        for seat_id, was_offline in self._store.activities.reporters().items():
            if self._presence.has_left(seat_id) != bool(was_offline):
                self._configure(seat_id, is_offline=not was_offline)

    def obey(self, seat_id: int, argument: str) -> str:
        """Carries out `/taskcard`, and returns the answer."""
        match argument.strip().lower():
            case "off":
                self._configure(seat_id, is_hidden=True)
                self._take_down(seat_id)
                return "The task card is off in this thread. Costs are still counted."
            case "on":
                self._configure(seat_id, is_hidden=False)
                return "The task card is on in this thread."
            case steps if steps in map(str, range(1, MAX_GROUPS + 1)):
                self._configure(seat_id, is_hidden=False, steps=int(steps))
                return f"The task card shows the last {plural(int(steps), 'step')}."
        state = "off" if self._store.activities.settings(seat_id).is_hidden else "on"
        return (
            f"The task card is {state}. Send /taskcard on, /taskcard off, or a number of steps from 1 to {MAX_GROUPS}."
        )

    def _configure(self, seat_id: int, **changes: bool | int) -> None:
        settings = self._store.activities.settings(seat_id)._replace(**changes)  # type: ignore[arg-type]
        self._store.activities.configure(seat_id, settings)
        self._store.after_commit(partial(self._aggregators.redraw, seat_id))

    def _take_down(self, seat_id: int) -> None:
        if message := self._store.cards.remove(seat_id, Author.LEADER, TASK_CARD):
            where = {"chat_id": message[0], "message_id": message[1]}
            # Telegram deletes nothing older than two days, so it is emptied first.
            self._dispatcher.chore(seat_id, "editMessageText", text="The task card is off.", **where)
            self._dispatcher.chore(seat_id, "deleteMessage", **where)
