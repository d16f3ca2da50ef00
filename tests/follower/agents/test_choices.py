"""What of the model, effort, speed and mode goes on to another session, and the first message's offer."""

import msgspec

from bridge.follower.agents import events
from bridge.follower.agents.acp.client import WantedSession
from bridge.follower.agents.events import Option, Selector
from bridge.follower.agents.state.memory import SessionMemory
from tests.follower.agents.test_state import PROGRAM, FakeWorld, working_world

MODES = tuple(Option(each, each.title(), "", f"About {each}.") for each in ("default", "plan", "auto", "yolo"))


def opened_in(mode, **remembered):
    world = FakeWorld(**remembered)
    world.tell(events.Configured({"mode": Selector(mode, MODES)}))
    world.tell(events.Opened("1", is_new=True, own_mode=mode))
    return world


def choose(world, **choices):
    for category, value in choices.items():
        world.tell(events.Chosen(category, Option(value, value)))
    return SessionMemory.read(world.note, PROGRAM)


def test_the_first_message_offers_only_the_modes_that_ask_more_and_comes_once():
    world = opened_in("auto")
    [(_, text, labels)] = world.greetings
    assert labels == ["Default"] and "agent works here, in shop" in text and "Auto: “About auto”" in text
    assert not opened_in("auto", **msgspec.structs.asdict(SessionMemory.read(world.note, PROGRAM))).greetings
    assert [labels for mode in ("default", "its own") for _, _, labels in opened_in(mode).greetings] == [[], []]


def test_a_mode_that_asks_more_holds_until_the_agents_own_is_chosen():
    world = opened_in("auto")
    chosen = ("yolo", "default", "plan", "yolo", "auto")
    next_modes = [choose(world, mode=mode).wanted(None).choice("mode", "auto") for mode in chosen]
    assert next_modes == ["auto", "default", "default", "default", "auto"]


def test_a_mode_that_holds_never_loosens_a_session_and_its_refusal_is_told():
    assert WantedSession(careful_mode="acceptEdits").choice("mode", "default") == "default"
    assert "would not take the mode" in opened_in("auto", careful_mode="default").notices[0]


def test_effort_goes_to_another_session_and_speed_does_not():
    memory = choose(working_world(), effort="high", speed="on")
    assert memory.wanted(memory.session_id).choices == {"effort": "high", "speed": "on"}
    assert memory.wanted(None).choices == memory.wanted("other").choices == {"effort": "high"}


def test_a_speed_that_a_change_of_model_ended_is_not_brought_back():
    world = working_world()
    choose(world, speed="on")
    world.tell(events.Configured({}))
    assert world.note["choices"] == {}
