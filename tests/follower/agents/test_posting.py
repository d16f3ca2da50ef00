from bridge.client.follower import Follower
from bridge.follower.agents.events import SentFile
from bridge.follower.agents.outgoing import posting
from bridge.follower.agents.outgoing.answer import Answer
from routing.failures import try_later
from tests.support import said


def test_with_a_full_queue_the_words_go_into_the_reply_and_the_rest_is_left_to_post(rig, monkeypatch):
    follower = rig.attach("coder")
    thread = follower.target.thread_id
    rig.owner.say(rig.chat, "work", thread)
    answer = Answer("Half an answer", "It failed.", True, (SentFile("a.png", "image/png", b"picture"),))

    def refuse(*_, **__):
        raise try_later(30)

    with monkeypatch.context() as full_queue:
        full_queue.setattr(Follower, "post", refuse)
        [upload] = posting.finish_turn(follower, next(follower.turns()), answer)

    assert said(rig, thread, "Half")["text"] == "It failed.\n\nHalf an answer"
    upload(follower)
    rig.sandbox.wait_for(lambda: "photo" in rig.chat.sent_by_bots(thread)[-1])
