"""The buttons that the leader offers the owner, and what a tap on each does."""

from functools import partial

import msgspec

from bridge.cards.formats import dollars
from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.features.budgets.notices import PAUSE_OVER, pause_buttons
from bridge.leader.features.questions import Questions
from bridge.leader.features.turns import Turns
from bridge.leader.features.unrouted import Unrouted
from bridge.leader.follower_buttons import FollowerButtons
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.offers import OfferKind
from bridge.leader.store.operations import Operation, OperationKind
from bridge.protocol.parts import Buttons, keyboard
from routing.budgets import PERIODS
from routing.calls import Call
from routing.inbound import Arrival
from routing.reconcile import Progress
from routing.targets import LEADER_SEAT, THREADED_MODE_HELP, Room

STAYING_PAUSED = "⏸ Staying paused. You can still add more."
SPENT = "This button is no longer active."

_MENU = {
    "stop": "Stop the running turn",
    "queue": "See and drop waiting prompts",
    "status": "What is running",
    "new": "Start a new session",
    "sessions": "Resume an earlier session",
    "model": "Choose the model",
    "mode": "Choose the mode",
    "taskcard": "Show or hide the task card",
    "usage": "Tokens and estimated cost",
    "budget": "See and set spend caps",
    "help": "What you can do here",
}


class ButtonRouter:
    def __init__(
        self,
        dispatcher: Dispatcher,
        choices: FollowerButtons,
        unrouted: Unrouted,
        mailroom: Inbox,
        turns: Turns,
        questions: Questions,
        budgets: Budgets,
    ) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._choices = choices
        self._unrouted = unrouted
        self._turns = turns
        self._budgets = budgets
        self._questions = questions
        self._mailroom = mailroom
        self._has_set_menu = False

    def offer_switch(self, name: str) -> tuple[str, Buttons]:
        """Carries out `/use`, and returns the answer."""
        if self._store.bot.chats().threaded:
            return "Each follower has a thread of its own, so there is nothing to switch.", ()
        seat = self._store.seats.named(name.strip()) if name.strip() else None
        if seat and seat.room == Room.PRIVATE:
            return self._choices.give_chat_to(seat), ()
        choices = self._choices.buttons(lambda seat: f"use:{seat.id}")
        return "Which follower should have this chat?" if choices else "No follower has been started yet.", choices

    def take_tap(self, arrival: Arrival, seat_id: int) -> None:
        """Only reached for a message that the leader wrote, so the button's data is the leader's own."""
        action, *numbers = str(arrival.body.get("data", "")).split(":")
        match action, [int(number) for number in numbers if number.isdecimal() and len(number) < 19]:
            case "answer", [question_id, option]:
                message = arrival.chat_id, arrival.message_id
                self.answer_tap(arrival, self._questions.take_tap(question_id, option, message))
                return
            case "retry", [turn_id] if self._turns.retry(seat_id, turn_id):
                outcome: tuple[str, Buttons] | None = "Queued again, at your request.", ()
            case "budget", [whose, (0 | 1) as period, cents]:
                outcome = self._add_to_cap(arrival, whose, PERIODS[period], cents)
            case "waive", [missing_id]:
                self._budgets.notices.leave_to_its_tap((arrival.chat_id, arrival.message_id))
                is_waived = self._budgets.waive_price(missing_id)
                outcome = (
                    ("▶️ Going on. These calls count as nothing, so totals are too low." if is_waived else PAUSE_OVER),
                    (),
                )
            case "route", [offer_id, *choice] if len(choice) <= 2:
                outcome = self._unrouted.take_tap(arrival.chat_id, offer_id, *choice)
            case "rerun" | "discard", [offer_id]:
                outcome = self._rerun(seat_id, offer_id, is_wanted=action == "rerun")
            case "resend", [offer_id]:
                outcome = self._resend(seat_id, offer_id)
            case "use", [chosen] if seat := self._store.seats.get(chosen):
                outcome = self._choices.give_chat_to(seat), ()
            case _:
                outcome = None
        self.answer_tap(arrival, None if outcome else SPENT)
        if outcome:
            self._dispatcher.chore(
                seat_id,
                "editMessageText",
                chat_id=arrival.chat_id,
                message_id=arrival.message_id,
                text=outcome[0],
                reply_markup=keyboard(outcome[1]),
            )

    def answer_tap(self, arrival: Arrival, text: str | None) -> None:
        call = Call("answerCallbackQuery", {"callback_query_id": arrival.body["id"]}).with_params(text=text)
        self._call_now(call)

    def set_menu(self) -> None:
        """Once a follower takes turns. Telegram has no menu per thread, so stock bots alone leave it as it was."""
        if not self._has_set_menu and (owner_id := self._store.bot.chats().owner_id):
            self._store.after_commit(lambda: setattr(self, "_has_set_menu", True))
            commands = [{"command": name, "description": purpose} for name, purpose in _MENU.items()]
            call = Call("setMyCommands", {"commands": commands, "scope": {"type": "chat", "chat_id": owner_id}})
            self._call_now(call)

    def announce_mode(self) -> None:
        chats = self._store.bot.chats()
        if chats.threaded:
            text = "Threaded Mode is on. Each follower now has a thread of its own."
        else:
            text = f"Threaded Mode is off, so one follower has this chat. Choose it with /use, or {THREADED_MODE_HELP}."
        if chats.owner_id:
            self._dispatcher.notify(LEADER_SEAT, text)

    def _call_now(self, call: Call) -> None:
        self._store.after_commit(partial(self._dispatcher.wiring.run_unpaced, lambda transport: transport.call(call)))

    def _add_to_cap(self, tap: Arrival, whose: int, period: str, cents: int) -> tuple[str, Buttons] | None:
        cap = self._budgets.standing(whose).caps.get((whose, period))
        if not (cap and cap.is_reached):
            return None
        if not cents:
            return STAYING_PAUSED, pause_buttons(cap, may_decline=False)
        self._budgets.notices.leave_to_its_tap((tap.chat_id, tap.message_id))
        self._budgets.add(cap, cents / 100)
        return f"▶️ {dollars(cents / 100)} more may be spent.", ()

    def _resend(self, seat_id: int, offer_id: int) -> tuple[str, Buttons] | None:
        offer = self._store.offers.get(OfferKind.RESEND, offer_id)
        if offer is None:
            return None
        self._store.offers.delete(offer_id)
        parts = msgspec.convert(offer.payload["parts"], list[Call])
        self._dispatcher.enqueue(
            Operation(seat_id, OperationKind.POST, offer.payload["author"], Progress(len(parts))), parts
        )
        return "Sent again, at your request.", ()

    def _rerun(self, seat_id: int, offer_id: int, *, is_wanted: bool) -> tuple[str, Buttons] | None:
        offer = self._store.offers.get(OfferKind.RERUN, offer_id)
        if offer is None:
            return None
        self._store.offers.delete(offer_id)
        if not is_wanted:
            return "Discarded.", ()
        for message in offer.payload["messages"]:
            self._mailroom.deliver(seat_id, "message", message)
        return "Sent again, at your request.", ()
