"""The agent gets the owner's latest words, however long they wait and whatever interrupts it."""

import pytest

from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.inbox import Edited, SteeringOffered
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.state.machine import TOO_LATE
from bridge.follower.agents.state.ports import Answered, PromptRead
from bridge.follower.agents.state.running_turn import GO_ON
from routing.answers import AnswerMark, with_answer_mark
from tests.follower.agents.test_state import AT_QUOTA, OPTIONS, FakeWorld


def working_on(message, read_as):
    world = FakeWorld()
    world.open()
    world.agent.prompt = lambda prompt: world.prompts.append(prompt.text)
    world.settle_steering = lambda turn, outcome: None
    world.turn = Turn(1, "running", [{"message_id": 1, **message}], None)
    world.tell(world.turn)
    world.pending = [PromptRead(world.turn, Prompt(read_as))]
    world.drain()
    world.tell(events.ToolChanged(events.ToolCall("call"), is_new=True))
    return world


def send(world, message_id, text, replying_to=None):
    message = {"message_id": message_id, "text": text}
    message = with_answer_mark(message, AnswerMark(replying_to, ())) if replying_to else message
    world.tell(SteeringOffered(Turn(message_id, "steering", [message], None)))
    world.drain()


def edit(world, message_id, text):
    world.tell(Edited({"message_id": message_id, "text": text}))


QUEUED = {"text": "/queue Migrate", "entities": [{"type": "bot_command", "offset": 0, "length": 6}]}


@pytest.mark.parametrize(("message", "read_as"), [(QUEUED, "/queue Migrate"), ({"voice": {}}, "Migrate")])
def test_a_task_that_had_begun_goes_on_with_the_words_that_the_agent_was_given(message, read_as):
    world = working_on(message, read_as)
    world.end_turn(AT_QUOTA)
    assert world.prompts == ["Migrate"] and world.answers[0].resume_with == GO_ON + "Migrate"


def test_a_long_task_goes_on_with_its_correction():
    world = working_on({"text": (task := "Use MySQL. " * 400)}, task)
    send(world, 2, "No, use Postgres")
    world.answer_steering(True)
    world.end_turn(AT_QUOTA)
    words = world.answers[0].resume_with
    assert words.startswith(GO_ON + "Use MySQL.") and words.endswith("No, use Postgres") and len(words) <= 4096


def test_an_edit_changes_a_message_that_waits_behind_a_request():
    world = working_on({"text": "Migrate"}, "Migrate")
    world.tell(events.PermissionAsked("request", events.ToolCall("call"), OPTIONS))
    send(world, 2, "Use MySQL")
    edit(world, 2, "Use Postgres")
    world.tell(Answered("request", None))
    world.tell(events.ToolChanged(events.ToolCall("call", status="failed"), is_new=False))
    world.drain()
    assert world.steered == ["Use Postgres"] and TOO_LATE not in world.notices


def test_an_edit_changes_a_reply_that_waits_for_the_agent_to_end():
    world = working_on({"text": "Migrate"}, "Migrate")
    world.tell(events.PermissionAsked("request", events.ToolCall("call", kind="switch_mode"), OPTIONS))
    send(world, 2, "Use MySQL", replying_to="request")
    edit(world, 2, "Use Postgres")
    world.end_turn(events.TurnEnded("cancelled"))
    world.drain()
    assert world.prompts == ["Migrate", "Use Postgres"] and TOO_LATE not in world.notices


def test_an_edit_is_too_late_only_for_the_message_that_the_agent_is_being_given():
    world = working_on({"text": "Migrate"}, "Migrate")
    send(world, 2, "Use MySQL")
    send(world, 3, "On port 1")
    edit(world, 3, "On port 2")
    assert TOO_LATE not in world.notices
    edit(world, 2, "Use Postgres")
    world.answer_steering(True)
    world.drain()
    assert world.steered == ["Use MySQL", "On port 2"] and world.notices.count(TOO_LATE) == 1
