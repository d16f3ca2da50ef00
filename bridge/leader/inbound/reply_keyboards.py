"""Hands a tap on a reply keyboard's stand-in buttons to its program, as the text that the real one would have sent."""

from bridge.leader.feature import Component
from bridge.leader.inbound.buttons import ButtonRouter
from bridge.leader.inbound.inbox import Inbox, as_typed_in
from bridge.leader.store.operations import Operation, OperationKind, stand_in_name
from bridge.leader.store.stand_ins import StandInTable
from routing.callers import Author
from routing.calls import ApiCall
from routing.commands import command_entities
from routing.inbound import Arrival
from routing.reconcile import Progress
from routing.reply_keyboards import Pressed
from routing.targets import Target

CANNOT_ASK = "A button cannot share that here. Send it with 📎 instead."


class ReplyKeyboards(Component):
    stand_ins: StandInTable
    buttons: ButtonRouter
    inbox: Inbox

    def take_tap(self, tap: Arrival, seat_id: int, pressed: Pressed) -> None:
        """The choice is also shown in the thread, so that there is a message for the program to reply to or delete."""
        self.buttons.answer_tap(tap, CANNOT_ASK if pressed.is_request else None)
        if pressed.is_request:
            return
        place = Target(tap.chat_id, tap.thread_id)
        [stand_in] = self.stand_ins.add(seat_id, place.chat_id, 1)
        shown = ApiCall("sendMessage", {"text": f"👉 {pressed.text}", "disable_notification": True})
        name = stand_in_name(stand_in)
        self.outbox.enqueue(
            Operation(seat_id, OperationKind.STORED, Author.USER, Progress(1), name=name, target=place), [shown]
        )
        message = {"message_id": stand_in, "from": tap.body["from"], "chat": tap.chat, "date": int(self.clock.time())}
        message |= {"text": pressed.text} | command_entities(pressed.text)
        self.inbox.deliver_message(seat_id, "message", as_typed_in(message, place.thread_id), place)
