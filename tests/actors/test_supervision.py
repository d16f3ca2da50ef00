import signal
import sys
from pathlib import Path

import pytest

from bridge.protocol.views import View
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import first_words, holding, in_background, long_text, said

CRASHING_LEADER = str(Path(__file__).parents[1] / "programs" / "crashing_leader.py")


@pytest.mark.parametrize("kind", ["Supervisor", "Profile", "Leader", "TargetQueue"])
def test_a_crashed_actor_is_restarted_from_stored_state_and_takes_no_neighbour_down(make_rig, kind):
    rig = make_rig()
    rig.configure("neighbour", rig.sandbox.add_bot("neighbour_bot"))
    leader = rig.spawn(sys.executable, CRASHING_LEADER, kind, "leader")
    eventually(lambda: rig.leader)
    rig.pair()
    follower = rig.attach("agent")
    thread, updates = follower.target.thread_id, follower.updates()
    heard = in_background(next, updates)
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("B ")))
    view = in_background(follower.call, "sendView", text=long_text("A", "B", "C"))
    rig.sandbox.wait_for(lambda: slow.struck)

    def restarted(times):
        return [actor for actor in rig.inspect()["actors"] if actor["restarts"] == times and actor["alive"]]

    for times in (1, 2):
        leader.send_signal(signal.SIGUSR1)
        crashed = eventually(lambda times=times: restarted(times))
    assert {actor["kind"] for actor in crashed} == {kind} and "poison" in crashed[0]["last_error"]
    assert all(actor["kind"] == kind for actor in rig.inspect()["actors"] if actor["restarts"])

    slow.clear()
    assert len(view.result(15)["message_ids"]) == 3
    assert first_words(rig, thread) == ["A", "B", "C"]
    rig.owner.say(rig.chat, "still heard", thread)
    assert heard.result(15)["message"]["text"] == "still heard"
    follower.put_card("card", View("still shown"))
    said(rig, thread, "still shown")
    assert rig.leader.pid == leader.pid
