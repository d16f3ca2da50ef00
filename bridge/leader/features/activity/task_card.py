"""/taskcard, and the other settings of a thread's task card."""

from bridge.cards.timeline import MAX_GROUPS
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, Every, OnCommand, Typed
from bridge.leader.features.activity.aggregator import TASK_CARD
from bridge.leader.messages import Redraw
from bridge.leader.store.activities import ActivityTable, CardSettings
from bridge.leader.store.cards import CardTable
from bridge.text import plural
from routing.callers import Author


class TaskCard(Component):
    cards: CardTable
    activities: ActivityTable
    liveness: Liveness

    @OnCommand("taskcard", "Show or hide the task card")
    def taskcard(self, typed: Typed) -> str:
        if (seat_id := typed.seat_id) is None:
            return "Send /taskcard in a follower's thread."
        settings = self.activities.settings(seat_id)
        match typed.argument.strip().lower():
            case "off":
                self._configure(seat_id, settings._replace(is_hidden=True))
                self._take_down(seat_id)
                return "The task card is off in this thread. Costs are still counted."
            case "on":
                self._configure(seat_id, settings._replace(is_hidden=False))
                return "The task card is on in this thread."
            case steps if steps in map(str, range(1, MAX_GROUPS + 1)):
                self._configure(seat_id, settings._replace(is_hidden=False, steps=int(steps)))
                return f"The task card shows the last {plural(int(steps), 'step')}."
        choices = f"/taskcard on, /taskcard off, or a number of steps from 1 to {MAX_GROUPS}"
        return f"The task card is {'off' if settings.is_hidden else 'on'}. Send {choices}."

    @Every(0)
    def note_who_is_offline(self) -> None:
        for seat_id, was_offline in self.activities.reporters().items():
            if self.liveness.has_left(seat_id) != bool(was_offline):
                self._configure(seat_id, self.activities.settings(seat_id)._replace(is_offline=not was_offline))

    def _configure(self, seat_id: int, settings: CardSettings) -> None:
        self.activities.configure(seat_id, settings)
        self.actors.tell(Redraw(seat_id))

    def _take_down(self, seat_id: int) -> None:
        if message := self.cards.remove(seat_id, Author.LEADER, TASK_CARD):
            # Telegram deletes nothing older than two days, so it is emptied first.
            self.notices.edit(seat_id, message, "The task card is off.")
            self.outbox.chore(seat_id, "deleteMessage", **message._asdict())
