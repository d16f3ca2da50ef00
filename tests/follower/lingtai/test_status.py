import time

import pytest

from tests.follower.lingtai.agent import T0, line, rounds

LANE = {"running": 1, "queued": 0, "done": 1, "failed": 0}
WORK = {
    "schema": "lingtai.async_work/v1",
    "generated_at": "2027-01-15T08:00:00Z",
    "running": 2,
    "queued": 0,
    "done": 2,
    "failed": 0,
    "daemon": LANE | {"backend_counts": {"lingtai": 2}, "usage": {"input_tokens": 4400, "api_calls": 3}},
    "shell": LANE,
}


def record(**work):
    return {"schema": "lingtai.agent_record/v1", "async_work": WORK | work}


def test_an_agent_is_offline_once_its_heartbeat_stops(agent, leader):
    agent.write(".agent.heartbeat", str(T0))
    states = [leader.row("Agent", T0 + wait) for wait in (0, 9.9, 10)]
    assert states == ["idle", "idle", "offline · its heartbeat has stopped"]
    agent.write(".agent.heartbeat", str(T0 + 11))
    assert leader.row("Agent", T0 + 11) == "idle"


@pytest.mark.parametrize(("beat", "state"), [("", "idle"), ("nan", "offline"), ("soon", "offline"), ("9e9", "offline")])
def test_odd_heartbeats(agent, leader, beat, state):
    agent.write(".agent.heartbeat", beat)
    assert leader.row("Agent").split(" · ")[0] == state


def test_a_suspended_agent_is_not_called_offline(agent, leader):
    agent.describe(state="suspended")
    assert leader.row("Agent") == "suspended"


def test_an_active_agent_shows_when_it_started(agent, leader):
    agent.describe(state="active")
    agent.write(".agent.heartbeat", str(T0))
    agent.log(line("agent_state", T0 - 8, old="idle", new="active"))
    assert leader.row("Agent", T0) == "active (started 07:59:52 U+0)"


def test_an_idle_agent_reports_nothing_even_if_its_manifest_is_caught_empty(agent, leader):
    agent.describe(llm={"model": "demo"})
    agent.log(*rounds(1))
    leader.card()
    agent.write(".agent.json", "")
    assert list(leader.watcher.poll(time.time())) == []


def test_async_work_is_shown_until_its_snapshot_is_stale(agent, leader):
    agent.write("system/agent_record.json", record())
    assert leader.row("Daemon stats", T0) == "in 4.4k · api 3"
    assert [leader.row("Status", T0 + age) for age in (600, 601, -1)] == ["running 2 · done 2", None, None]


@pytest.mark.parametrize(
    "work", [{"running": 5}, {"schema": "x"}, {"shell": None}, {"done": "2"}, {"generated_at": []}]
)
def test_a_malformed_snapshot_shows_nothing(agent, leader, work):
    agent.write("system/agent_record.json", record(**work))
    assert "ASYNC WORK" not in leader.card(T0)


def test_the_authored_slot_survives_a_restart_that_finds_no_status(agent, leader):
    agent.write("taskcard/status", "active")
    agent.write("taskcard/taskcard.md", "**plan**")
    assert leader.card().endswith("FROM THE AGENT\nplan")
    (agent.folder / "taskcard" / "status").unlink()
    leader.restart_follower()
    assert leader.card().endswith("plan")
    agent.write("taskcard/status", "inactive")
    assert "plan" not in leader.card().split("🕒")[1]
