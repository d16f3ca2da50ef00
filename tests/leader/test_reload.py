"""Callers that are waiting when a changed config replaces a profile's actors. Telegram is out of reach throughout."""

import socket
import threading
from queue import SimpleQueue
from unittest.mock import Mock

import pytest

from actors.leader.leader import JobDone
from actors.leader.profile_runtime import ProfileRuntime
from actors.leader.supervisor import Directory
from actors.leader.target_queue import TargetQueue
from actors.timers import Timers
from bridge.config import ProfileConfig
from bridge.home import Home
from bridge.leader.messages import Credential, GiveUp, Reply, Request, Wake
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.outbound.waiters import Waiters
from bridge.leader.store import Store
from bridge.leader.ticks import Ticks
from bridge.protocol import methods
from routing.calls import Rejected

TOKEN = "1:secret"
PATIENCE = 5


@pytest.fixture
def api_url():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{refusing.getsockname()[1]}"


@pytest.fixture
def runtime(tmp_path, api_url):
    """No Supervisor runs, so an actor that crashes stays down."""
    runtime = ProfileRuntime("default", Directory(Home.at(tmp_path)).shared)
    runtime.start(ProfileConfig(api_url=api_url), TOKEN)
    runtime.wiring.get(Store).bot.set_owner(7, "Owner")
    yield runtime
    runtime.stop()


def send(running, action):
    answers = SimpleQueue()
    reply = Reply(answers.put)
    assert running.tell(Request(Credential(None), action, reply, action.render({})))
    return reply, answers


def status_of(running):
    """It is answered after all that was sent before it."""
    return send(running, methods.GetStatus())[1].get(timeout=PATIENCE)["result"]


def queue_of(profile, submit):
    """A TargetQueue that is never started, so the test hands it its messages."""
    return TargetQueue(Mock(), profile.seat, Mock(), profile.wiring.extended({Timers: Mock()}), submit)


def test_a_request_whose_body_was_arriving_during_a_reload_is_served(runtime, api_url):
    running = runtime.running
    runtime.start(ProfileConfig(api_url=api_url, chat_rate=2), TOKEN)
    assert status_of(running)["owner"] == "Owner"


def test_a_post_s_timeout_holds_across_a_reload(runtime, api_url):
    running = runtime.running
    reply, answers = send(running, methods.SendPost(text="done"))
    assert status_of(running)["outbox"] == 1
    runtime.start(ProfileConfig(api_url=api_url, chat_rate=2), TOKEN)
    running.tell(GiveUp(reply))
    assert answers.get(timeout=PATIENCE)["result"] == {"delivered": False, "problem": None}


def test_callers_are_released_if_the_profile_is_stopped_while_its_actor_is_down(runtime):
    _, answers = send(runtime.running, methods.SendView(text="working"))
    assert status_of(runtime.running)["outbox"] == 1
    address = runtime.addresses()[0]
    address.tell("a message that crashes it")
    for thread in threading.enumerate():
        if thread.ident == address.thread_id:
            thread.join(PATIENCE)
    assert address.restarts == 1
    runtime.stop()
    assert answers.get(timeout=PATIENCE)["error_code"] == 503


def test_every_caller_is_released_even_if_nothing_can_be_stored(profile):
    answers = [profile.send(profile.key, methods.SendView(text=text)) for text in ("one", "two")]
    profile.store.run("PRAGMA query_only = ON")
    profile.wiring.get(Ticks).run(profile.wiring.get(Outbox).release_callers)
    assert [[answer["error_code"] for answer in each] for each in answers] == [[503], [503]]


def test_a_tick_of_the_new_actor_does_not_lose_a_caller_that_the_old_one_is_admitting(profile):
    tick = threading.Thread(target=profile.wiring.get(Ticks).tick)
    with profile.store.transaction():
        profile.send(profile.key, methods.SendPost(text="done"))
        tick.start()
        tick.join(0.1)
    tick.join()
    assert len(profile.wiring.get(Waiters).unanswered()) == 1


def test_a_status_counts_as_shown_if_the_leader_actor_has_stopped(profile):
    answers = profile.send(profile.key, methods.SendViewAction("typing"))
    queue_of(profile, submit=lambda _: False).handle(profile.signals.pop())
    assert answers == [{"ok": True, "result": True}]


def test_a_status_cuts_a_back_off_short_as_other_new_work_does(profile):
    submit = Mock()
    queue = queue_of(profile, submit)
    profile.send(profile.key, methods.SendPost(text="done"))
    queue.handle(Wake(profile.seat))
    for _ in range(5):
        queue.handle(JobDone(submit.call_args.args[0].job, Rejected(403, "Forbidden: bot was blocked by the user")))
    assert submit.call_count == 1
    profile.clock.now += 1
    profile.send(profile.key, methods.SendViewAction("typing"))
    queue.handle(profile.signals.pop())
    assert submit.call_count > 1
