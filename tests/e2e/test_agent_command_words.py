"""Words after a command that takes none."""

import json

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running, labels


def heard(agent, prompt):
    return json.loads(agent.reply_to(prompt)["text"])[0]["text"]


def test_a_sentence_that_begins_with_a_command_reaches_the_agent(rig):
    agent = Running(rig, agent=(*AGENT, "--echo"))
    for typed, prompt in {
        "/start the server": "start the server",
        "/help me fix\nthis": "help me fix\nthis",
        "/status of the deploy?": "status of the deploy?",
        "/stop the server": "stop the server",
        "/queue run the tests": "run the tests",
        "/queue /clear": "[Message]\n/clear",
    }.items():
        assert heard(agent, agent.send(typed)) == prompt
    for name in ("model", "mode", "sessions"):
        agent.command(f"/{name} the orders table", "“the orders table” was not sent to the agent")
    agent.command("/start ABCDEFGH2345", "Whatever you send here")


def test_stop_with_words_still_stops(rig, tmp_path):
    agent = Running(rig)
    running = agent.start(f"!wait {tmp_path / 'never'}")
    assert "“stop and use tabs”" in agent.ask("/stop and use tabs")
    assert agent.reply_to(running)["text"] == "⏹ Stopped."


def test_new_with_words_asks_which_session_they_are_for(rig):
    agent = Running(rig)
    first = agent.session()["id"]

    prompt = agent.send("/new endpoint for orders please")
    agent.tap(agent.says("Do you want a new session", after=prompt), "this session")
    assert "“new endpoint for orders please”" in agent.reply_to(prompt)["text"]
    assert agent.session()["id"] == first

    prompt = agent.send("/new fix the login")
    question = agent.says("Do you want a new session", after=prompt)
    agent.send("/stop")
    assert agent.reply_to(prompt)["text"] == "⏹ Stopped." and agent.session()["id"] == first
    eventually(lambda: "Stopped" in str(labels(rig.chat.messages[question["message_id"]])))

    prompt = agent.send("/new !session")
    agent.tap(agent.says("Do you want a new session", after=prompt), "new session")
    assert json.loads(agent.reply_to(prompt)["text"])["id"] != first
