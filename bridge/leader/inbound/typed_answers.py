"""Marks a message of the owner's as the answer to an open question. The follower that asked does the rest."""

import re

from bridge.leader.feature import Component
from bridge.leader.outbound.question_messages import QuestionMessages, shown_in
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.questions import Question, QuestionTable
from routing.answers import AnswerMark, with_answer_mark
from routing.attachments import nodes_in
from routing.callers import Author
from routing.calls import Json
from routing.commands import is_command
from routing.inbound import Arrival

_PATH = re.compile(r"/[^/\s]+/")


class TypedAnswers(Component):
    questions: QuestionTable
    ownership: OwnershipTable
    question_messages: QuestionMessages

    def marked(self, arrival: Arrival, seat_id: int) -> Json:
        """The message, marked if it replies to such a question, or follows one that takes any."""
        if not any(question.typed_answer for question in self.questions.open_at(seat_id)):
            return arrival.body
        if (
            is_command(arrival.body) and not _PATH.match(arrival.words)
        ) or arrival.sender_id != self.bot.chats().owner_id:
            return arrival.body
        self.question_messages.note_arrivals()
        asked = [question for question in self.questions.open_at(seat_id) if question.typed_answer]
        answered = [each for each in asked if self._is_replied_to(each, arrival)] or [
            each for each in asked if each.typed_answer == "any" and self._came_before(each, arrival)
        ]
        if not answered:
            return arrival.body
        return with_answer_mark(arrival.body, AnswerMark(answered[-1].own_id, tuple(answered[-1].picked)))

    def _came_before(self, question: Question, arrival: Arrival) -> bool:
        """What was typed before a question appeared is not its answer, however late it gets here."""
        if shown := shown_in(question):
            return shown[0].message_id < (arrival.message_id or 0)
        # A message can overtake Telegram's answer that names the question's.
        return self.question_messages.is_in_flight(question) and arrival.body["date"] >= int(question.changed_at)

    def _is_replied_to(self, question: Question, arrival: Arrival) -> bool:
        """The buttons tell a copy that is not on record, such as one whose sending is still unconfirmed."""
        replied = self.ownership.message(arrival.chat_id, arrival.replies_to)
        if replied and replied.author != Author.LEADER:
            return False  # Any key may send buttons like the leader's.
        buttons = nodes_in(arrival.body.get("reply_to_message", {}).get("reply_markup"))
        has_its_button = any(str(each.get("callback_data")).startswith(f"answer:{question.id}:") for each in buttons)
        return has_its_button or (arrival.chat_id, arrival.replies_to) in shown_in(question)
