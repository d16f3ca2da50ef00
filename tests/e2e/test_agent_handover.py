"""Handing over, /restart and /close, for an agent that was started in a terminal."""

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running


def test_a_stand_in_takes_the_waiting_prompt_and_is_run_only_while_this_machine_has_it(rig):
    agent = Running(rig, settings={"commands": {"echo": [*AGENT, "--echo"]}})
    session = agent.session()["id"]
    agent.ask("!quota 100 3600")
    paused = agent.send("Fix the rounding")
    agent.tap(agent.says("Another agent can go on", after=paused), "Continue with echo")
    told = agent.says("taking over", after=paused)["text"]
    assert told.count("Fix the rounding") == 1 and "!quota 100 3600" in told

    [before] = agent.descendants
    agent.command("/restart", "Restarting echo")
    assert "taking over" not in agent.ask("Go on") and agent.descendants != [before]
    question = agent.command("/close", "Close echo?")
    agent.tap(question, "Close it")
    assert agent.process.wait(15) == 0
    agent.says("echo is closed", after=question)

    agent = Running(rig, settings={"commands": {}})
    agent.says("echo cannot be run: it is not installed", after=question)
    assert eventually(lambda: session in agent.command("/status", "Session: ")["text"])
