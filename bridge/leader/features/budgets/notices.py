"""What the owner is told about spend caps. Each thing is said once, even across a restart."""

from bridge.cards.formats import dollars
from bridge.leader.feature import Component
from bridge.leader.store.caps import CapTable
from bridge.leader.store.offers import Offer, OfferKind, OfferTable
from bridge.leader.store.operations import OperationState, OperationTable
from bridge.leader.store.spend import period_of
from bridge.leader.store.turns import TurnTable
from bridge.protocol.parts import Buttons
from routing.budgets import PERIODS, Cap, MissingPrice, Pause, Standing
from routing.targets import LEADER_SEAT, MessageId, Room, Seat

# An agent's log can lag behind the end of its turn.
REPORT_LAG_SECONDS = 60.0
PAUSE_OVER = "▶️ This pause is over."
_UNTIL = {"daily": "tomorrow", "monthly": "next month"}


class BudgetNotices(Component):
    turns: TurnTable
    operations: OperationTable
    offers: OfferTable
    caps: CapTable

    def title(self, seat_id: int, period: str) -> str:
        seat = self.seats.get(seat_id)
        return f"the {period} cap of {seat.name}" if seat else f"the shared {period} cap"

    def reason(self, pause: Pause) -> str:
        if isinstance(pause, Cap):
            return f"{self.title(pause.seat_id, pause.period)} is reached"
        return f"{pause.model or 'a call that names no model'} has no price, so no cap can count it"

    def announce(self, cap: Cap) -> None:
        period = period_of(cap.period, self.clock.time())
        marks = before = self.caps.marks(cap.seat_id, period)
        title, standing = self.title(cap.seat_id, cap.period), f"{dollars(cap.spent)} of {dollars(cap.limit)}"
        told_in = self._place_for(self.seats.get(cap.seat_id))
        if cap.is_reached and marks.reached != cap.limit:
            marks = marks._replace(reached=cap.limit, warned_of=cap.dollars)
            text = f"⏸ {_capital(title)} is reached: {standing}, at list prices. "
            self._post_pause(told_in, cap, text + f"New turns wait until {_UNTIL[cap.period]}.", ring=True)
        elif cap.is_near and marks.warned_of != cap.dollars:
            marks = marks._replace(warned_of=cap.dollars)
            text = f"💸 {_capital(title)} is nearly reached: {standing}, at list prices."
            self.notices.say(told_in, text, ring=True)
        if not cap.is_reached:
            marks = marks._replace(reached=None)
        if marks != before:
            self.caps.set_marks(cap.seat_id, period, marks)

    def explain_wait(self, seat: Seat, pause: Pause) -> None:
        """A shared cap may have been announced in another thread, and a prompt should not wait in silence."""
        told_in = seat.id if isinstance(pause, Cap) else self._place_for(seat)
        about = {"seat_id": told_in, "cause": self._cause(pause)}
        if any(about.items() <= offer.payload.items() for offer in self.offers.since(OfferKind.PAUSE)):
            return
        if isinstance(pause, Cap):
            self._post_pause(told_in, pause, f"⏸ Paused, since {self.reason(pause)}.", ring=False)
            return
        text = f"⏸ {seat.name} is paused, since {self.reason(pause)}."
        if pause.model:
            text += f" Give its price in dollars per million tokens:\n/budget price {pause.model} INPUT OUTPUT CACHED"
        self._post_pause(told_in, pause, text, ring=True)

    def retire_ended(self, standing: Standing) -> None:
        """Takes the buttons off the notices of pauses that are over, in every thread."""
        missing = (each for seat_id, each in standing.missing_prices.items() if standing.caps_on(seat_id))
        causes = {*map(self._cause, missing), *(self._cause(cap) for cap in standing.caps.values() if cap.is_reached)}
        for offer in self.offers.since(OfferKind.PAUSE):
            unsent, message = self.operations.named(_operation_name(offer.id)), self._message_of(offer)
            if offer.payload["cause"] in causes or (unsent and unsent.state == OperationState.SENDING):
                continue
            self.offers.delete(offer.id)
            if unsent:
                self.outbox.discard(unsent)
            elif message and self.seats.get(seat_id := offer.payload["seat_id"]):
                self.notices.edit(seat_id, message, PAUSE_OVER)

    def leave_to_its_tap(self, message: MessageId) -> None:
        """The notice that was tapped says what the tap did, and needs no other edit."""
        for offer in self.offers.since(OfferKind.PAUSE):
            if self._message_of(offer) == message:
                self.offers.delete(offer.id)

    def announce_loosening(self, changes: list[str]) -> None:
        text = f"🔓 Changed from outside this chat: {'; '.join(changes)}. If that was not you, /budget sets it back."
        if self.bot.chats().owner_id:
            self.notices.say(LEADER_SEAT, text, ring=True)

    def alert_of_unpriced(self, seat: Seat, model: str | None) -> None:
        what = f"on {model}" if model else "that name no model"
        self._alert_once(
            f"unpriced {seat.id} {self.clock.today()} {model}",
            seat,
            f"⚠️ {seat.name} makes calls {what}, which cannot be priced in full, so caps count less than they "
            "cost. `threadline usage` says what is missing.",
        )

    def alert_if_silent(self, seat: Seat) -> None:
        if self.turns.any_done_before(seat.id, self.clock.time() - REPORT_LAG_SECONDS):
            text = f"⚠️ {seat.name} has worked and reported no costs, so no cap can hold it."
            self._alert_once(f"silent {seat.id}", seat, text)

    def alert_of_unstoppable(self, seat: Seat, cap: Cap) -> None:
        text = f"⚠️ {_capital(self.reason(cap))}. Threadline cannot pause {seat.name}, so stop it."
        period = period_of(cap.period, self.clock.time())
        self._alert_once(f"not paused {seat.id} {cap.seat_id} {period} {cap.limit}", seat, text)

    def _cause(self, pause: Pause) -> str:
        if isinstance(pause, MissingPrice):
            return f"price {pause.id}"
        return f"cap {pause.seat_id} {period_of(pause.period, self.clock.time())} {pause.limit}"

    def _post_pause(self, seat_id: int, pause: Pause, text: str, *, ring: bool) -> None:
        offer_id = self.offers.add(OfferKind.PAUSE, {"seat_id": seat_id, "cause": self._cause(pause)})
        self.notices.say(seat_id, text, pause_buttons(pause), ring=ring, name=_operation_name(offer_id))

    def _message_of(self, offer: Offer) -> MessageId | None:
        """Copied to the offer once it is known, since a pause can outlast the record of the send."""
        if known := offer.payload.get("message"):
            return MessageId(*known)
        if message := self.operations.last_message(_operation_name(offer.id)):
            self.offers.update(offer.id, offer.payload | {"message": message})
        return message

    def _alert_once(self, name: str, seat: Seat, text: str) -> None:
        if self.caps.is_first(name):
            self.notices.say(self._place_for(seat), text, ring=True)

    def _place_for(self, seat: Seat | None) -> int:
        """The owner is not to be told of the bill in front of a group's members, nor in a chat that is another's."""
        chats = self.bot.chats()
        is_heard_there = seat and seat.room == Room.PRIVATE and (chats.threaded or chats.is_classic(seat))
        return seat.id if seat and is_heard_there else LEADER_SEAT


def pause_buttons(pause: Pause, *, may_decline: bool = True) -> Buttons:
    if isinstance(pause, MissingPrice):
        return [[("Go on without a price", f"waive:{pause.id}")]]
    cents = sorted({max(1, round(pause.dollars * share)) for share in (25, 100)} if pause.dollars else {100})
    data = f"budget:{pause.seat_id}:{PERIODS.index(pause.period)}"
    row = [(f"Add {dollars(each / 100)}", f"{data}:{each}") for each in cents]
    return [[*row, ("Stay paused", f"{data}:0")] if may_decline else row]


def _operation_name(offer_id: int) -> str:
    return f"pause {offer_id}"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
