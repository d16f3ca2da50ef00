"""An edit of a long view spends the chat's calls only on the messages that change."""

from itertools import count

import msgspec
import pytest

from bridge.leader.outbound.operations import OperationSender
from bridge.protocol import methods as m
from routing.calls import Accepted, Unknown
from routing.methods import build_call
from tests.leader.in_process import OWNER, THREAD
from tests.support import long_text


class LongView:
    """It is its own transport, and starts as three messages."""

    def __init__(self, profile):
        self.profile, self.ids, self.outcomes = profile, count(100), []
        self.handle = self.run(m.SendView(text=long_text("A", "B", "C")))["result"]

    def call(self, call):
        self.calls.append(call.params.get("text", "-")[0])
        message = {"message_id": call.params.get("message_id") or next(self.ids), "chat": {"id": OWNER}}
        return self.outcomes.pop() if self.outcomes else Accepted(message | {"message_thread_id": THREAD})

    def run(self, action):
        self.calls, answers = [], self.profile.send(self.profile.key, action)
        while self.profile.wiring.get(OperationSender).advance(self.profile.seat, self):
            pass
        return answers[0]

    def edit(self, marks):
        """The first letter of each text that went to Telegram, and a dash for each deletion."""
        edit = msgspec.convert({"handle": self.handle, "text": long_text(*marks)}, m.EditView)
        self.handle = self.run(edit)["result"]
        assert len(self.handle["message_ids"]) == len(marks)
        return "".join(self.calls)


@pytest.mark.parametrize(
    ("marks", "calls"), [("ABX", "X"), ("ABCDE", "CDE"), ("AY", "Y-"), ("XBC", "XC"), ("ABC", "C")]
)
def test_unchanged_messages_are_passed_over_but_for_the_last_step(profile, marks, calls):
    assert LongView(profile).edit(marks) == calls


def test_an_edit_in_doubt_is_repeated_and_can_be_undone(profile):
    view = LongView(profile)
    view.outcomes.append(Unknown("timed out"))
    assert [view.edit("XBC"), view.edit("XBY"), view.edit("ABY")] == ["XXC", "Y", "AY"]


def test_a_message_that_a_plain_call_changed_is_edited_again(profile):
    view = LongView(profile)
    params = {"chat_id": OWNER, "message_id": view.handle["message_ids"][0], "text": "other"}
    assert view.run(build_call("editMessageText", params, {}))["ok"]
    assert view.edit("ABX") == "AX"
