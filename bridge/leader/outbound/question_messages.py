"""The messages that show a question: posting them, bringing them back to the bottom, and showing what became of it.

An old copy goes only once the new one has arrived, so an open question is never out of the thread.
"""

from collections.abc import Sequence

import msgspec

from bridge.leader.outbound.outbox import Outbox
from bridge.leader.store.operations import OperationKind, OperationState, OperationTable
from bridge.leader.store.questions import Question, QuestionState, QuestionTable
from bridge.protocol.parts import keyboard, silent, view_parts
from bridge.protocol.views import Handle
from routing.calls import ApiCall, Json
from routing.targets import MessageId

SIDE_BY_SIDE_LENGTH = 24


class QuestionMessages(msgspec.Struct):
    outbox: Outbox
    questions: QuestionTable
    operations: OperationTable

    def post(self, question: Question, parts: list[ApiCall]) -> None:
        self.questions.set_parts(question.id, parts)
        self._send(question, parts, OperationKind.QUESTION)

    def repost(self, seat_id: int) -> None:
        """Behind whatever waits to be sent, where a new question would go first. Menus stay where they are."""
        self.note_arrivals()
        for question in self.questions.open_at(seat_id):
            if not (question.is_posting or question.is_optional) and (parts := self.questions.parts(question.id)):
                self._send(question, silent(parts), OperationKind.ALERT)

    def note_arrivals(self) -> None:
        """For each copy whose sending has ended: it takes the old one's place if it is whole, and goes if not."""
        for question in self.questions.posting():
            if self.operations.named(name := _operation_name(question)):
                continue
            sent = self.operations.result(name) or {}
            is_whole = bool(sent.get("ok"))
            arrived = _messages_of(sent["result"]["handle"] if is_whole else sent.get("partial"))
            kept, unwanted = (arrived, shown_in(question)) if is_whole else (shown_in(question), arrived)
            self._delete(question, unwanted)
            settled = question._replace(is_posting=False, messages=kept)
            self.questions.save_display(settled)
            if is_whole and question.state != QuestionState.OPEN:
                self._show_outcome(settled, kept, is_awaited=question.state == QuestionState.ANSWERED)

    def is_in_flight(self, question: Question) -> bool:
        op = self.operations.named(_operation_name(question))
        return op is not None and op.state == OperationState.SENDING

    def show_picks(self, question: Question, tapped: MessageId) -> None:
        self.questions.save_display(question)
        self.outbox.chore(
            question.seat_id, "editMessageReplyMarkup", reply_markup=_buttons(question), **tapped._asdict()
        )

    def show_closed(self, question: Question, tapped: MessageId | None, *, is_awaited: bool) -> None:
        """A copy that is in flight shows the outcome when it has arrived."""
        shown = shown_in(question)
        # After a send in doubt there are copies that are on no record.
        if tapped and tapped not in shown:
            self._show_outcome(question, [tapped], is_awaited=True)
        self._show_outcome(question, shown, is_awaited=is_awaited)
        if unsent := self.operations.named(_operation_name(question)):
            self.outbox.fence([unsent], "the question was closed")

    def _send(self, question: Question, parts: list[ApiCall], kind: OperationKind) -> None:
        self.questions.save_display(question._replace(is_posting=True))
        parts = [*parts[:-1], parts[-1].with_params(reply_markup=_buttons(question))]
        self.outbox.post_own(question.seat_id, kind, parts, _operation_name(question))

    def _show_outcome(self, question: Question, messages: list[MessageId], *, is_awaited: bool) -> None:
        if not messages:
            return
        *earlier, last = messages
        if question.summary:
            line = view_parts(f"{question.outcome} · {question.summary}")[0]
            method, change = "editMessageText", line.params | {"reply_markup": keyboard([])}
            self._delete(question, earlier)
        else:
            buttons = keyboard([[(question.outcome, f"answer:{question.id}:0")]])
            method, change = "editMessageReplyMarkup", {"reply_markup": buttons}
        self.outbox.chore(question.seat_id, method, is_awaited=is_awaited, **change, **last._asdict())

    def _delete(self, question: Question, messages: Sequence[MessageId]) -> None:
        for message in messages:
            self.outbox.chore(question.seat_id, "deleteMessage", is_awaited=False, **message._asdict())


def shown_in(question: Question) -> list[MessageId]:
    return [MessageId(*each) for each in question.messages]


def _buttons(question: Question) -> Json:
    """A toggle's button names the state that it sets, so a second tap before the redraw does not undo the first."""
    toggles, closing = [], []
    for index, label in enumerate(question.options):
        if index >= question.toggles:
            closing.append((label, f"answer:{question.id}:{index}"))
        elif index in question.picked:
            toggles.append([(f"☑ {label}", f"pick:{question.id}:{index}:0")])
        else:
            toggles.append([(f"☐ {label}", f"pick:{question.id}:{index}:1")])
    fits_a_row = len(closing) <= 3 and sum(len(label) for label, _ in closing) <= SIDE_BY_SIDE_LENGTH
    return keyboard([*toggles, *([closing] if fits_a_row else [[button] for button in closing])])


def _messages_of(stored_handle: object) -> list[MessageId]:
    handle = msgspec.convert(stored_handle, Handle | None)
    return [MessageId(handle.target.chat_id, each) for each in handle.message_ids] if handle else []


def _operation_name(question: Question) -> str:
    return f"question {question.id}"
