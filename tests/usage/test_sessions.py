from pathlib import Path

import pytest

from bridge.usage.sessions import open_log
from tests.usage.machine import NOON, TURN, claude_line, codex_count, codex_line, pi_line
from tools.make_logs import make_claude_logs

REAL_LOGS = Path(__file__).parents[3] / "shared/data"
LATER = "2026-12-11T12:00:00Z"


def test_totals_match_the_generator(machine):
    expected = make_claude_logs(machine.user / ".claude", 2000)
    assert expected.items() <= machine.totals().items()


@pytest.mark.skipif(not REAL_LOGS.is_dir(), reason="the logs of real agents are kept outside the repository")
def test_real_agents(machine, monkeypatch):
    for variable, name in {"CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex", "PI_CODING_AGENT_DIR": "pi"}.items():
        monkeypatch.setenv(variable, str(REAL_LOGS / "agent-logs" / name))
    monkeypatch.setenv("LINGTAI_HOME", str(REAL_LOGS / "lingtai-home"))
    report, names = machine.report("--by", "source"), ("calls", "fresh_input", "cache_read", "cache_write", "output")
    assert {group["name"]: [group[name] for name in names] for group in report["groups"]} == {
        "claude": [10, 3000, 6000, 1000, 451],
        "codex": [8, 3200, 4800, 0, 400],
        "pi": [9, 3600, 5400, 0, 450],
        "lingtai": [18, 37_200, 259_700, 0, 3600],
    }
    assert report["skipped_lines"] == 0


def test_claude_streamed_rows_count_once_even_across_reports(machine):
    machine.claude("one", claude_line("a", 2), claude_line("a", 2), claude_line("error", model="<synthetic>"))
    assert machine.totals()["output"] == 2
    machine.claude("one", claude_line("a", 150), {"type": "user", "message": "usage"}, mode="a")
    assert (machine.totals()["calls"], machine.totals()["output"]) == (1, 150)


def test_claude_resumed_files_and_subagents(machine):
    first = machine.claude("one", claude_line("a"), claude_line("b", 150))
    machine.claude("two", claude_line("a"), claude_line("b", 2), claude_line("c"))
    machine.claude("two/subagents/agent-1", claude_line("d", isSidechain=True, cwd="/home/demo/shop/"))
    assert machine.groups("activity", figure="output") == {"Conversation": 250, "Delegation": 50}
    first.unlink()
    assert machine.groups("project", figure="output") == {"shop": 152}


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({}, 0.00106),
        ({"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}}, 0.00106),
        ({"cache_creation": {"ephemeral_5m_input_tokens": 50, "ephemeral_1h_input_tokens": 50}}, 0.00116),
        ({"service_tier": "batch"}, None),
    ],
)
def test_claude_cache_lifetimes_and_tiers(machine, usage, cost):
    machine.claude("one", claude_line("a", usage=usage))
    assert (machine.totals()["cache_write"], machine.totals()["cost_usd"]) == (100, cost)


def test_codex_repeated_totals_and_model_changes(machine):
    opening = codex_line("session_meta", id="one", cwd="/shop"), codex_line("turn_context", model="plain")
    machine.codex("one", *opening, codex_line("event_msg", type="token_count", info=None), codex_count(1))
    assert machine.groups("model", figure="cost_usd") == {"plain": 0.00096}
    only_total = codex_count(3)
    del only_total["payload"]["info"]["last_token_usage"]
    machine.codex("one", codex_count(1), codex_count(2), codex_line("turn_context", model="m2"), only_total, mode="a")
    assert machine.groups("model", figure="output") == {"plain": 100, "m2": 50}


@pytest.mark.parametrize("turn_id", [TURN + "1", "1", None])
def test_codex_forks_keep_the_parents_day(machine, turn_id):
    def history(at):
        return codex_line("turn_context", at, model="plain", turn_id=turn_id), codex_count(1, at), codex_count(2, at)

    parent, fork = codex_line("session_meta", id="z"), codex_line("session_meta", id="y", forked_from_id="z")
    machine.codex("z", parent, *history(NOON))
    machine.codex("y", fork, *history(LATER), codex_count(3, LATER))
    machine.codex("x", codex_line("session_meta", id="x", forked_from_id="y"), fork, parent, *history(LATER))
    assert machine.groups("day") == {"2026-12-10": 2, "2026-12-11": 1}


def test_codex_sessions_that_only_look_alike_are_both_counted(machine):
    machine.codex("a", codex_line("session_meta", id="a"), codex_count(1))
    machine.codex("b", codex_line("session_meta", id="b", source={"subagent": "review"}), codex_count(1))
    assert machine.groups("activity") == {"Conversation": 1, "Delegation": 1}


def test_pi_forks_aborts_and_compaction(machine):
    compaction = {"type": "compaction", "id": "0a1b2c3d", "timestamp": NOON, "usage": {"input": 900, "output": 10}}
    history = pi_line("a", cacheWrite=100, cacheWrite1h=100), pi_line("b", input=0, cacheRead=0, output=0), compaction
    machine.pi("one", {"type": "session", "cwd": "/shop"}, *history)
    machine.pi("two", {"type": "session", "cwd": "/shop", "parentSession": "one"}, *history, pi_line("c"))
    assert machine.groups("activity", figure="cost_usd") == {"Conversation": 0.00232, "Planning": 0.001}
    assert machine.groups("project") == {"shop": 3}


def test_following_gives_each_call_once_with_its_final_counts(machine):
    def poll(**options):
        return [(call.id.partition(":")[0], call.output) for call in log.poll(**options)]

    log = open_log("claude", "one")
    machine.claude("other", claude_line("z"))
    assert (poll(), log.is_found) == ([], False)
    machine.claude("one", claude_line("a"), claude_line("b", 2, stop=None), b'{"type": "assi')
    assert (poll(), log.is_found) == ([("a", 50)], True)
    machine.claude("one", b'stant"}\n', claude_line("b", 150), claude_line("a"), mode="a")
    machine.claude("one/subagents/agent-1", claude_line("c", 1, stop=None))
    assert poll() == [("b", 150)]
    assert poll(turn_is_over=True) == [("c", 1)]
    machine.claude("one", claude_line("b", 150), claude_line("d"))
    assert poll() == [("d", 50)]


def test_following_finds_codex_and_pi_logs_by_session_id(machine):
    machine.codex(TURN, codex_line("turn_context", model="plain"), codex_count(1), codex_count(1))
    machine.pi("a_b", pi_line(None), pi_line(None))
    assert [call.model for call in open_log("codex", TURN).poll()] == ["plain"]
    assert len({call.id for call in open_log("pi", "a_b").poll()}) == 2


def test_a_claude_forks_copy_is_not_counted_although_its_time_is_new(machine):
    machine.claude("source", claude_line("from-a-gateway"))
    copy = claude_line("from-a-gateway", timestamp=LATER, forkedFrom={"sessionId": "source", "messageUuid": "1"})
    machine.claude("fork", copy, claude_line("its-own", timestamp=LATER))
    assert machine.totals()["calls"] == 2
