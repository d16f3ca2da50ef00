"""When a prompt may go, and when an answer may."""

import queue
import threading
import time
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from actors.base import Address
from actors.follower import review, turn_snapshots
from actors.follower.leader_calls import LeaderCalls
from actors.follower.turn_snapshots import PendingLine
from actors.timers import Timers
from bridge.client.turns import Turn
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.review import recorder
from bridge.follower.review.history import History
from bridge.sandbox.rig import eventually
from tests.follower.review.scratch_repository import ENVIRONMENT, Scratch

TURN = Turn(1, "running", [{"text": "Fix it"}], None)
SECONDS = 30


@pytest.fixture
def starting(tmp_path):
    shop, told, posts = Scratch.create(tmp_path / "shop", {}), queue.SimpleQueue(), []
    client = SimpleNamespace(name="coder", post=lambda view, **_: posts.append(view.text))
    setup = SimpleNamespace(program=shop, environment=ENVIRONMENT, secrets=Secrets())
    calls = LeaderCalls(client, SimpleNamespace(fail=posts.append))
    actor = Address(review.ReviewActor, "coder", calls, setup, Timers(), "default", on_crash=posts.append).launch()
    actor.tell(review.AgentStarted(SimpleNamespace(tell=told.put)))
    yield SimpleNamespace(shop=shop, actor=actor, told=told, posts=posts)
    actor.close()


@pytest.fixture
def served(starting):
    eventually(lambda: not starting.actor.ask(review.IsBusy()))
    return starting


def end_turn(actor, *, was_sent=True):
    line = PendingLine(180, Future())
    line.cost.set_result("~$0.31")
    actor.tell(review.TurnOver(TURN, line, was_sent))
    return line


def test_turns_and_commands_wait_for_each_other_and_an_unsent_turn_changes_nothing(served):
    actor = served.actor
    assert actor.ask(review.HoldTurns("undo")) == ""
    actor.tell(review.PromptDue(TURN, has_begun=False))
    assert "/undo is still running" in actor.ask(review.HoldTurns("commit"))
    with pytest.raises(queue.Empty):
        served.told.get(timeout=recorder.PROMPT_WAIT_SECONDS + 0.1)
    actor.tell(review.ReleaseTurns())
    assert served.told.get(timeout=SECONDS) == review.PromptMayGo(TURN)
    assert "A turn is running" in actor.ask(review.HoldTurns("undo"))
    served.shop.write({"mine.py": "x\n"})
    assert end_turn(actor, was_sent=False).changes.result(SECONDS) is None


@pytest.fixture
def slow_to_recover(monkeypatch):
    monkeypatch.setattr(review.Undo, "finish_interrupted", lambda _: time.sleep(0.2))


@pytest.mark.usefixtures("slow_to_recover")
def test_a_command_that_woke_the_follower_waits_for_what_the_last_one_left(starting):
    starting.actor.tell(review.CommandTyped("commit"))

    assert eventually(lambda: starting.posts) == ["There is nothing to commit."]


def test_a_slow_disk_holds_up_neither_the_prompt_nor_the_answer(served, monkeypatch):
    is_free, write = threading.Event(), History.write
    is_stuck = threading.Event()
    monkeypatch.setattr(History, "write", lambda *words: (is_stuck.set(), is_free.wait(SECONDS * 2), write(*words)))
    monkeypatch.setattr(turn_snapshots, "ANSWER_WAIT_SECONDS", 0.01)
    served.actor.tell(review.PromptDue(TURN, has_begun=False))
    assert served.told.get(timeout=SECONDS) == review.PromptMayGo(TURN) and is_stuck.wait(SECONDS)
    served.shop.write({"tax.py": "x\n"})
    assert end_turn(served.actor).wait() is None
    is_free.set()
    assert eventually(lambda: served.posts) == ["1 file +1 · 3 min · ~$0.31"]


@pytest.fixture
def steps(monkeypatch):
    steps = []
    monkeypatch.setattr(recorder.TurnRecorder, "recover", lambda _: time.sleep(0.2) or steps.append("recorded"))
    monkeypatch.setattr(History, "turns", lambda _: steps.append("chosen") or [])
    return steps


def test_undo_chooses_its_turn_only_once_an_interrupted_one_is_recorded(steps, starting):
    starting.actor.tell(review.CommandTyped("undo"))

    eventually(lambda: len(steps) == 2)
    assert steps == ["recorded", "chosen"]
