import psutil
import pytest

from tests.follower.agents.running import Running
from tests.support import settled

AGENT_FOLDERS = ("CLAUDE_", "CODEX_", "PI_", "LINGTAI_", "GEMINI_", "XDG_")
PRICE = {"input": 1, "output": 10, "cache_read": 0.1, "cache_write": 2}


@pytest.fixture
def start(make_rig, tmp_path):
    def start(**settings):
        rig = make_rig(**settings)
        rig.environment = {key: value for key, value in rig.environment.items() if not key.startswith(AGENT_FOLDERS)}
        rig.environment["HOME"] = str(tmp_path)
        rig.config["prices"]["models"] = {"scripted-model": PRICE}
        rig.write_config()
        rig.start_leader()
        rig.pair()
        return rig

    return start


def test_each_call_counts_once_across_kills_and_sessions(start, tmp_path):
    rig = start()
    agent = Running(rig, cwd=tmp_path)
    agent.card("Cost · total ?")
    agent.ask("add a cart")
    card = agent.card("calls 3")["text"]
    assert "ctx 10% · 19.2k/200.0k · tokens 49.1k · out 570" in card
    assert "total ≥$0.0457" in card and "✓ read: Read README.md" in card

    settled(rig)
    psutil.Process(rig.leader.pid).kill()
    agent.ask("!cost 0.04")  # It has given larger counts, so its own total is no second charge.
    agent.card("has cost $0.04")
    agent.process.kill()
    agent.process.wait()
    agent = Running(rig, cwd=tmp_path)
    agent.ask("add a cart")
    assert "total ≥$0.091" in agent.card("calls 6")["text"]

    agent.send("/new")
    assert "tokens" not in agent.card("Cost · total ?")["text"]
    for total in (0.25, 0.25, 0.75):
        agent.ask(f"!cost {total}")
    assert "agent's est." in agent.card("Cost · total ≥$0.7500")["text"]
    agent.ask("!crash")
    agent.ask("!cost 1")  # The new process has started again from zero.
    agent.card("Cost · total ≥$1.75")

    agent.tap(agent.command("/sessions", "Which session?"), "add a cart")
    agent.said("Resumed")
    agent.card("Cost · total ≥$0.091")
    agent.ask("!cost 7")
    agent.card("Cost · total ≥$7.09")
    [group] = rig.run_json("usage", "--by", "project")["groups"]
    assert (group["calls"], group["cost_usd"]) == (6, pytest.approx(0.0915 + 1.75 + 7, abs=1e-4))
    assert tmp_path.name in group.values()


def test_a_spend_cap_stops_the_running_turn_and_adding_lets_the_next_one_run(start):
    rig = start(budget={"followers": {"coder": {"daily": 1}}})
    agent = Running(rig)

    costly = agent.send("!spend 110000")
    assert agent.reply_to(costly)["text"].startswith("⏸ Paused, since the daily cap of coder is reached")
    notice = agent.said("is reached: $1.13 of $1.00")
    behind = agent.send("carry on")
    agent.tap(agent.said("2. carry on"), "Drop 1")
    assert not agent.replies_to(behind)

    agent.tap(notice, "Add")
    assert "carry on" in agent.reply_to(behind)["text"]
