"""Gives a tap on one of the leader's own buttons to the feature that declared it."""

import inspect

from bridge.leader.feature import Component, Tap, Toast
from bridge.leader.messages import DirectCall
from bridge.leader.outbound.notices import Notice
from bridge.leader.registry import Registry
from routing.calls import ApiCall
from routing.inbound import Arrival
from routing.targets import MessageId

INACTIVE = "This button is no longer active."


class ButtonRouter(Component):
    registry: Registry

    def take_tap(self, arrival: Arrival, seat_id: int) -> None:
        assert arrival.message_id
        tap = Tap(seat_id, MessageId(arrival.chat_id, arrival.message_id))
        outcome = self._outcome(tap, str(arrival.body.get("data", ""))) or Toast(INACTIVE)
        self.answer_tap(arrival, outcome.text if isinstance(outcome, Toast) else None)
        if not isinstance(outcome, Toast):
            notice = Notice(outcome) if isinstance(outcome, str) else outcome
            self.notices.edit(seat_id, tap.message, notice.text, notice.buttons, notice.parse_mode)

    def answer_tap(self, arrival: Arrival, text: str | None) -> None:
        call = ApiCall("answerCallbackQuery", {"callback_query_id": arrival.body["id"]})
        self.actors.tell(DirectCall(call.with_params(text=text)))

    def _outcome(self, tap: Tap, data: str) -> Notice | str | Toast | None:
        """Telegram does not check a tap's data against the message's buttons."""
        name, *numbers = data.split(":")
        if name not in self.registry.buttons or not all(each.isdecimal() and len(each) < 19 for each in numbers):
            return None
        _, handler = self.registry.buttons[name]
        try:
            arguments = inspect.signature(handler).bind(tap, *map(int, numbers))
        except TypeError:
            return None
        outcome: Notice | str | Toast | None = handler(*arguments.args)
        return outcome
