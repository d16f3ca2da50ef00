"""The thread's first message, the choices that it and the commands offer, and a subscription that is used up."""

import json

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running, labels


def test_the_first_message_makes_the_agent_ask_in_later_sessions_too(rig):
    agent = Running(rig, agent=(*AGENT, "--auto"))
    [greeting] = eventually(lambda: agent.greetings)
    assert labels(greeting) == ["Default"] and greeting["message_id"] in rig.chat.silent_ids
    agent.tap(greeting, "Default")
    agent.says("Later sessions start in it too", after=greeting)
    agent.command("/effort high", "effort is now High")
    agent.command("/speed on", "speed is now On")
    assert agent.session()["speed"] is True
    assert "Effort: High\nSpeed: On" in agent.command("/status", "Session: ")["text"]

    agent.command("/new", "new session")
    session = agent.session()
    assert (session["mode"], session["thought_level"], session["speed"]) == ("default", "high", False)
    briefing = json.loads(agent.ask("!briefing"))
    assert briefing["mode"] == "append" and "on a phone" in briefing["content"][0]["text"]


def test_at_the_limit_there_is_one_notice_and_the_queue_goes_on_with_a_model_that_has_room(rig):
    agent = Running(rig)
    agent.ask("!quota 100 3600")
    first = agent.send("!work 1")
    notice = agent.reply_to(first)
    assert "5-hour limit reached" in notice["text"] and "date_time" in [each["type"] for each in notice["entities"]]
    others = [agent.send("!work 2"), agent.send("!work 3")]
    agent.says("3. !work 3", after=first)
    assert "Waiting: 3" in agent.command("/status", "5-hour limit reached")["text"]
    assert not any(map(agent.replies_to, others))

    agent.send("/model large")
    answers = [agent.says(f"All {steps} steps", after=notice)["message_id"] for steps in (1, 2, 3)]
    assert answers == sorted(answers) and "hit your" not in str(agent.sent)
