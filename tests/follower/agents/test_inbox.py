import threading

import pytest

from bridge.cards.events import Call
from bridge.follower.agents.incoming.inbox import Backlog, CapReached, InboxReader


class Heard(Exception):
    pass


@pytest.mark.parametrize("is_cap_lifted", [False, True])
def test_a_stop_counts_only_while_its_cap_is_reached_since_retry_repeats_a_turns_id(start_rig, is_cap_lifted):
    rig = start_rig(budget={"daily": 1})
    follower = rig.attach("coder")
    rig.owner.say(rig.chat, "work", follower.target.thread_id)
    turn = next(follower.turns())
    assert follower.report([Call(dollars=2)])
    if is_cap_lifted:
        rig.call("setBudget", daily=10)
    rig.owner.say(rig.chat, "/help", follower.target.thread_id)

    def hear(news):
        raise Heard(news)

    with pytest.raises(Heard) as heard:
        InboxReader(follower, ["help"], hear, Backlog()).read_until(threading.Event(), threading.Lock())
    assert (heard.value.args[0] == CapReached(turn.id, "the shared daily cap is reached")) != is_cap_lifted
