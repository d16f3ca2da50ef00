"""/taskcard, and the other settings of a thread's task card."""

from bridge.cards.legend import LEGEND
from bridge.cards.states import PARKED, PAUSED, WAITING
from bridge.cards.timeline import MAX_GROUPS
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, Every, OnButton, OnCommand, Tap, Toast, Typed
from bridge.leader.features.activity.aggregator import TASK_CARD
from bridge.leader.follower_states import FollowerStates
from bridge.leader.launchers import Launchers
from bridge.leader.messages import Redraw
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.activities import ActivityTable, CardSettings
from bridge.leader.store.cards import CardTable
from bridge.text import plural
from routing.callers import Author

# A tap on a command sends it without its argument, so `/taskcard` alone offers these.
CHOICES = ("brief", "full", "off", "legend")


class TaskCard(Component):
    cards: CardTable
    activities: ActivityTable
    liveness: Liveness
    launchers: Launchers
    follower_states: FollowerStates

    @OnCommand("taskcard", "Make the task card brief or full, or hide it")
    def taskcard(self, typed: Typed) -> Notice | str:
        choice = typed.argument.strip().lower()
        if choice == "legend":
            return Notice(LEGEND, parse_mode="html")
        if (seat_id := typed.seat_id) is None:
            return "Send /taskcard in a follower's thread."
        if outcome := self._choose(seat_id, choice):
            return outcome
        choices = f"/taskcard on, off, brief, full or legend, or a number of steps from 1 to {MAX_GROUPS}"
        text = f"The task card is {'off' if self.activities.settings(seat_id).is_hidden else 'on'}. Send {choices}."
        return Notice(text, [[(label.title(), f"taskcard:{seat_id}:{index}") for index, label in enumerate(CHOICES)]])

    @OnButton("taskcard")
    def take_choice(self, tap: Tap, seat_id: int, index: int) -> str | Toast | None:
        """The button names its follower, since in Classic Mode another may have the chat by now."""
        if index >= len(CHOICES) or self.seats.get(seat_id) is None:
            return None
        if CHOICES[index] == "legend":
            self.notices.say(tap.seat_id, LEGEND, parse_mode="html")
            return Toast()
        return self._choose(seat_id, CHOICES[index])

    @Every(0)
    def note_who_is_offline(self) -> None:
        at_hand = self.launchers.at_hand()
        for seat_id, was_offline in self.activities.reporters().items():
            is_offline = seat_id not in at_hand and self.liveness.has_left(seat_id)
            if is_offline != bool(was_offline):
                self._configure(seat_id, self.activities.settings(seat_id)._replace(is_offline=not was_offline))

    @Every(1)
    def note_who_is_held(self) -> None:
        shown = self.activities.held()
        for seat_id, state in (self.follower_states.of(shown) if shown else {}).items():
            if (held_by := state if state in (WAITING, PAUSED, PARKED) else "") != shown[seat_id]:
                self._configure(seat_id, self.activities.settings(seat_id)._replace(held_by=held_by))

    @Every(1)
    def redraw_stale_cards(self) -> None:
        """At midnight, and when a quota resets."""
        for seat_id in self.activities.stale():
            self.actors.tell(Redraw(seat_id))

    def _choose(self, seat_id: int, choice: str) -> str | None:
        """Returns what has changed, or None if that is no choice."""
        shown = self.activities.settings(seat_id)._replace(is_hidden=False)
        match choice:
            case "off":
                self._configure(seat_id, shown._replace(is_hidden=True))
                self._take_down(seat_id)
                return "The task card is off in this thread. Costs are still counted."
            case "on":
                self._configure(seat_id, shown)
                return "The task card is on in this thread."
            case "brief" | "full":
                self._configure(seat_id, shown._replace(is_brief=choice == "brief"))
                return f"The task card is {choice} in this thread."
            case steps if steps in map(str, range(1, MAX_GROUPS + 1)):
                self._configure(seat_id, shown._replace(is_brief=False, steps=int(steps)))
                return f"The task card shows the last {plural(int(steps), 'step')}."
        return None

    def _configure(self, seat_id: int, settings: CardSettings) -> None:
        self.activities.configure(seat_id, settings)
        self.actors.tell(Redraw(seat_id))

    def _take_down(self, seat_id: int) -> None:
        if message := self.cards.remove(seat_id, Author.LEADER, TASK_CARD):
            # Telegram deletes nothing older than two days, so it is emptied first.
            self.notices.edit(seat_id, message, "The task card is off.")
            self.outbox.chore(seat_id, "deleteMessage", **message._asdict())
