"""Copies of a question, its last line, and which messages answer it. The test plays Telegram."""

from itertools import count

import pytest

from bridge.leader.inbound.router import Router
from bridge.leader.inbound.typed_answers import TypedAnswers
from bridge.leader.outbound.operations import OperationSender
from bridge.protocol.methods import AskQuestion, RepostQuestions, SendView, SteerTurn, WithdrawQuestion
from routing.answers import answer_mark
from routing.calls import Accepted, Rejected
from routing.inbound import read_update
from tests.leader.in_process import OWNER, THREAD


class Thread:
    def __init__(self, profile):
        self.profile, self.messages, self.calls, self.ids = profile, {}, [], count(1)
        self.refuses = False

    def call(self, call):
        self.calls.append(call.method)
        if call.method == "deleteMessage":
            del self.messages[call.params["message_id"]]
            return Accepted(True)
        if self.refuses:
            return Rejected(400, "Bad Request: no")
        message_id = call.params.get("message_id") or next(self.ids)
        self.messages[message_id] = self.messages.get(message_id, {}) | call.params
        return Accepted({"message_id": message_id, "chat": {"id": OWNER}, "message_thread_id": THREAD})

    def deliver(self):
        """Returns the texts in the thread."""
        sender = self.profile.wiring.get(OperationSender)
        for is_background in (False, True):
            while sender.advance(self.profile.seat, self, is_background=is_background):
                self.profile.wait(0)
        return [each["text"] for each in self.messages.values()]

    def ask(self, text="Deploy?", **params):
        return self.profile.send(self.profile.key, AskQuestion(id="q", text=text, options=("Yes", "No"), **params))

    def is_answered_by(self, text, message_id=None, **fields):
        store, message_id = self.profile.store, message_id or next(self.ids)
        message = {"message_id": message_id, "date": 0, "text": text, "message_thread_id": THREAD}
        message |= {"chat": {"id": OWNER}, "from": {"id": OWNER}} | fields
        update = {"update_id": next(self.ids), "message": message}
        self.profile.wiring.get(Router).store_batch(store.bot.poll_position()[0], [update])
        return answer_mark([store.inbox.oldest(self.profile.seat, 100)[-1]["message"]]) is not None


@pytest.fixture
def thread(profile):
    return Thread(profile)


def test_a_new_copy_is_silent_and_replaces_the_old_one_only_once_it_has_arrived(profile, thread):
    verdicts = thread.ask()
    thread.deliver()
    thread.refuses = True
    profile.call(RepostQuestions())
    assert thread.deliver() == ["Deploy?"] and not verdicts
    thread.refuses = False
    profile.owner_says("/status")
    profile.call(RepostQuestions())
    assert thread.deliver() == ["Deploy?"] and thread.messages[2]["disable_notification"]
    profile.tap("answer:1:1")
    profile.tap("answer:1:0")
    assert [each["result"] for each in verdicts] == [{"state": "answered", "option": 1}]


def test_status_brings_a_question_back_where_no_follower_takes_turns(profile, thread):
    thread.ask()
    thread.deliver()
    profile.owner_says("/status")
    assert thread.deliver() == ["Deploy?"] and [*thread.messages] == [2]


def test_a_question_that_closes_before_its_new_copy_leaves_shows_that_on_the_old(profile, thread):
    thread.ask(summary="deploy")
    thread.deliver()
    profile.call(RepostQuestions())
    profile.call(WithdrawQuestion("q", "Stopped"))
    assert thread.deliver() == ["✖ Stopped · deploy"] and thread.calls == ["sendMessage", "editMessageText"]


def test_a_long_question_shrinks_to_one_line_when_it_expires(profile, thread):
    thread.ask("A long line\n" * 800, summary="deploy", expires_in=1)
    assert len(thread.deliver()) == 3
    profile.wait(2)
    assert thread.deliver() == ["✖ Expired · deploy"]


def test_a_menu_is_silent_and_stays_where_it_is(profile, thread):
    thread.ask(is_optional=True)
    thread.deliver()
    profile.call(RepostQuestions())
    thread.deliver()
    assert thread.calls == ["sendMessage"] and thread.messages[1]["disable_notification"]


def test_only_words_that_follow_a_question_answer_it(thread):
    thread.ask(typed_answer="any")
    assert not thread.is_answered_by("Before it was sent")
    typed_before = next(thread.ids)
    thread.deliver()
    assert not thread.is_answered_by("Late to arrive", typed_before)
    assert not any(map(thread.is_answered_by, ("/stop", "/queue later", "/code-review", "//status")))
    assert thread.is_answered_by("Postgres") and thread.is_answered_by("/srv/data")


def test_only_a_reply_answers_a_request(thread):
    thread.ask(typed_answer="reply")
    thread.deliver()
    assert not thread.is_answered_by("And the docs too")
    assert thread.is_answered_by("Use Postgres", reply_to_message={"message_id": 1})


def test_a_listed_user_does_not_answer(profile, thread):
    thread.ask(typed_answer="any")
    thread.deliver()
    message = {"message_id": 9, "date": 0, "text": "Postgres", "chat": {"id": OWNER}}
    marks = []
    for sender in (OWNER, OWNER + 1):
        arrival = read_update({"message": message | {"from": {"id": sender}}})
        marks.append(answer_mark([profile.wiring.get(TypedAnswers).marked(arrival, profile.seat)]))
    assert marks[0] and not marks[1]


def test_a_reply_to_a_message_that_imitates_its_buttons_does_not_answer(profile, thread):
    thread.ask(typed_answer="reply")
    thread.deliver()
    buttons = thread.messages[1]["reply_markup"]
    profile.send(profile.key, SendView(text="Any other wishes?", reply_markup=buttons))
    thread.deliver()
    assert not thread.is_answered_by("More tests", reply_to_message={"message_id": 2, "reply_markup": buttons})
    assert thread.is_answered_by("To a copy in doubt", reply_to_message={"message_id": 99, "reply_markup": buttons})


@pytest.mark.parametrize("is_turn_made_first", [False, True])
def test_an_answer_that_is_edited_is_still_an_answer(profile, thread, is_turn_made_first):
    thread.ask(typed_answer="any")
    thread.deliver()
    assert thread.is_answered_by("Postgers")
    [update] = profile.store.inbox.oldest(profile.seat, 100)
    steer = SteerTurn((update["update_id"],))
    if is_turn_made_first:
        profile.call(steer)
    edited = {key: update["message"][key] for key in ("message_id", "date", "message_thread_id", "chat", "from")}
    edit = {"update_id": next(thread.ids), "edited_message": edited | {"text": "Postgres"}}
    profile.wiring.get(Router).store_batch(profile.store.bot.poll_position()[0], [edit])
    messages = profile.call(steer)["messages"]
    assert messages[0]["text"] == "Postgres" and answer_mark(messages)
