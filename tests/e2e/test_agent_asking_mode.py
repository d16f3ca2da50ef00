"""An agent that starts in a mode where it acts unasked, run by its short name."""

import pytest

from tests.follower.agents.running import AGENT, Running


@pytest.mark.parametrize(("unasked", "mode"), [([], "Default"), (["qwen"], "Auto")])
def test_its_session_is_changed_to_a_mode_that_asks_unless_the_user_says_not_to(rig, unasked, mode):
    agent = Running(rig, agent=("qwen",), settings={"commands": {"qwen": [*AGENT, "--auto"]}, "unasked": unasked})
    [greeting] = rig.sandbox.wait_for(lambda: agent.greetings)
    assert f"its mode is {mode.lower()}" in greeting["text"].lower()
