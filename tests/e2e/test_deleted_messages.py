"""The owner deletes a message, and Telegram's server misses it: the next call on it gets MESSAGE_ID_INVALID."""

import pytest

from bridge.protocol.views import View
from bridge.sandbox import ApiError, Fault
from routing.failures import Refusal
from tests.support import in_background, long_text, said, settled, texts


def test_a_card_is_posted_anew_and_pinned_again(rig):
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    follower.put_card("card", View("one"))
    rig.owner.delete(rig.chat, said(rig, thread, "one")["message_id"])
    follower.put_card("card", View("two"))
    anew = said(rig, thread, "two", timeout=5)
    rig.sandbox.wait_for(lambda: anew["message_id"] in rig.chat.pinned)
    assert rig.call("getStatus")["failures"] == []


def test_a_view_s_handle_loses_the_message_so_that_the_next_edit_works(rig):
    follower = rig.attach("agent")
    handle = follower.call("sendView", text=long_text("a", "b"))
    first, second = handle["message_ids"]
    rig.owner.delete(rig.chat, first)
    with pytest.raises(Refusal) as refused:
        follower.call("editView", handle=handle, text="short")
    assert refused.value.partial["message_ids"] == [second]
    follower.call("editView", handle=refused.value.partial, text="short")
    assert texts(rig, follower.target.thread_id) == ["short"]


def test_deleting_a_view_that_is_gone_succeeds(rig):
    follower = rig.attach("agent")
    handle = follower.call("sendView", text=long_text("a", "b"))
    rig.owner.delete(rig.chat, handle["message_ids"][0])
    rig.bot.inject(Fault("deleteMessage", ApiError(400, "Bad Request: MESSAGE_ID_INVALID")))
    follower.call("deleteView", handle=handle)
    assert texts(rig, follower.target.thread_id) == []


def test_a_question_that_is_gone_needs_no_outcome(rig):
    follower = rig.attach("agent")
    asking = in_background(follower.call, "askQuestion", id="q", text="Deploy?", options=["yes", "no"])
    rig.owner.delete(rig.chat, said(rig, follower.target.thread_id, "Deploy?")["message_id"])
    settled(rig)
    follower.call("withdrawQuestion", id="q")
    asking.result(15)
    rig.sandbox.wait_for(lambda: rig.bot.calls_to("editMessageReplyMarkup"))
    settled(rig)
    assert rig.call("getStatus")["failures"] == []
