"""Copilot CLI, Goose, Hermes, Kilo, Kimi Code, OpenClaw and Qwen Code. Each call has 400 fresh, 600 read and 50 out."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.follower.agents.metering.account import BillingCursor, SessionAccount
from bridge.usage.calls import LogGap
from bridge.usage.formats import reader_of
from tests.usage.following import Following, agreed
from tests.usage.machine import NOON, PLAIN, pi_line, write

try:
    from compression import zstd
except ImportError:
    from backports import zstd

CALL = 0.00096
AT = 1796904000


def calls(count, *, is_lower_bound=False):
    return pytest.approx(count * CALL), is_lower_bound


def store(path, **tables):
    """Each table is given as rows, whose keys are its columns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        for table, rows in tables.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(rows[0])})")
            db.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)
    return path


def problems(machine):
    return [each["reason"] for each in machine.report()["unreadable"]]


def copilot(machine, *events, version=1):
    start = {"type": "session.start", "data": {"version": version, "context": {"cwd": "/srv/shop"}}}
    lines = (event | {"id": str(number), "timestamp": NOON} for number, event in enumerate((start, *events)))
    return write(machine.user / ".copilot/session-state/one/events.jsonl", *lines)


def copilot_call(kind="session.usage_record", key="usage", **counts):
    usage = {"model": "plain", "inputTokens": 1000, "cacheReadTokens": 600, "cacheWriteTokens": 0, "outputTokens": 50}
    return {"type": kind, "data": {key: usage | counts}}


def kimi(machine, session, *lines, agent="main", version="1.5"):
    path = machine.user / f".kimi-code/sessions/wd_my_shop_205038d3ad51/{session}/agents/{agent}/wire.jsonl"
    start = {"type": "metadata", "protocol_version": version}
    return write(path, start, *(line | {"agentId": agent} for line in lines))


def kimi_call(second, **counts):
    usage = {"inputOther": 400, "inputCacheRead": 600, "inputCacheCreation": 0, "output": 50} | counts
    return {"type": "usage.record", "model": "plain", "usage": usage, "time": (AT + second) * 1000}


def qwen(machine, name, *events, mode="w"):
    lines = ({"cwd": "/srv/shop", "systemPayload": {"uiEvent": event}} for event in events)
    return write(machine.user / f".qwen/projects/-srv-shop/chats/{name}", *lines, mode=mode)


def qwen_call(response, **changes):
    event = {"event.name": "qwen-code.api_response", "event.timestamp": NOON, "response_id": response, "model": "plain"}
    counts = {"input_token_count": 1000, "cached_content_token_count": 600, "output_token_count": 50}
    return event | counts | {"total_token_count": 1050} | changes


def goose(machine, **tables):
    return store(machine.user / ".local/share/goose/sessions/sessions.db", **tables)


def goose_session(name, calls, parent=None):
    session = {"id": name, "parent_session_id": parent, "working_dir": "/srv/shop", "provider_name": None}
    session |= {"created_at": "2026-01-01 12:00:00", "updated_at": "2026-12-10 12:00:00", "accumulated_cost": None}
    return session | {f"accumulated_{name}": count * calls for name, count in GOOSE_COUNTS.items()}


GOOSE_COUNTS = {"input_tokens": 1000, "cache_read_tokens": 600, "cache_write_tokens": 0, "output_tokens": 50}


def goose_call(number, session="one", **changes):
    call = {"id": number, "session_id": session, "created_timestamp": AT, "model": "plain", "is_compaction": 0}
    return call | GOOSE_COUNTS | {"cost": None, "cost_source": None} | changes


def test_copilots_subagents_and_compactions_count_and_its_running_totals_do_not(machine):
    compaction = copilot_call("session.compaction_complete", "compactionTokensUsed")
    answer, totals = {"type": "assistant.message"}, copilot_call("session.shutdown")
    copilot(machine, copilot_call(), answer, copilot_call() | {"agentId": "a"}, compaction, totals)
    assert agreed(machine, "copilot", "one") == calls(3)
    assert machine.groups("activity") == {"Conversation": 1, "Delegation": 1, "Planning": 1}
    assert machine.groups("project") == {"shop": 3}


def test_an_older_copilots_answers_are_calls_of_unknown_size(machine):
    copilot(machine, {"type": "assistant.message"}, {"type": "assistant.message"})
    assert agreed(machine, "copilot", "one") == (None, True)
    assert machine.totals()["uncounted_calls"] == 2


def test_kimis_fork_counts_once_and_a_new_subagent_is_followed(machine):
    history = kimi_call(0), {"type": "full_compaction.begin"}, kimi_call(1), {"type": "full_compaction.complete"}
    kimi(machine, "one", *history)
    following = Following(machine, "kimi", "one")
    assert following.totals() == calls(2)
    kimi(machine, "one", kimi_call(0), agent="agent-0")
    assert following.totals() == calls(3)
    kimi(machine, "fork", *history, kimi_call(2))
    assert machine.groups("activity") == {"Conversation": 2, "Delegation": 1, "Planning": 1}
    assert machine.groups("project") == {"my_shop": 4}


def test_qwens_events_count_once_in_either_file_and_are_followed_as_they_come(machine):
    qwen(machine, "one.jsonl", qwen_call("old"), {"event.name": "qwen-code.api_error"})
    following = Following(machine, "qwen", "one")
    assert following.totals() == calls(1)
    for count, event in enumerate((qwen_call("a", prompt_id="compress-1"), qwen_call("b", subagent_name="helper")), 2):
        qwen(machine, "one.telemetry.json", event, mode="a")
        assert following.totals() == agreed(machine, "qwen", "one") == calls(count)
    qwen(machine, "fork.telemetry.json", qwen_call("old"))
    assert machine.groups("activity") == {"Conversation": 1, "Delegation": 1, "Planning": 1}


@pytest.mark.parametrize("output", [50, 30], ids=["within the output", "on top"])
def test_qwens_thoughts_are_billed_once(machine, output):
    qwen(machine, "one.jsonl", qwen_call("a", output_token_count=output, thoughts_token_count=20))
    assert agreed(machine, "qwen", "one") == calls(1)


def test_goose_is_read_while_it_writes_and_is_left_as_it_was(machine):
    sessions = [goose_session("one", 2), goose_session("child", 1, parent="one")]
    path = goose(machine, sessions=sessions, usage_ledger=[goose_call(1), goose_call(2, is_compaction=1)])
    goose(machine, usage_ledger=[goose_call(3, "child")])
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("DELETE FROM usage_ledger")
        before = path.read_bytes()
        assert agreed(machine, "goose", "one") == calls(3)
        assert path.read_bytes() == before
    assert machine.groups("activity") == {"Conversation": 1, "Delegation": 1, "Planning": 1}


def test_a_call_of_gooses_in_the_second_that_its_turn_began_is_charged(machine):
    """Its times are rounded down, to before the session opened or into the rest between two turns."""
    goose(machine, sessions=[goose_session("one", 0)])
    account = SessionAccount(BillingCursor("goose", "one", AT + 0.5))
    for number, second in enumerate((AT, AT + 10), 1):
        account.begin_turn(second + 0.8)
        goose(machine, usage_ledger=[goose_call(number, created_timestamp=second)])
        assert [call.is_history for call in account.take(is_quiet=False)] == [False]
        account.idle_times.end_turn(second + 2)


def test_what_goose_spent_before_it_had_a_ledger_counts_once_with_no_price(machine):
    goose(machine, sessions=[goose_session("one", 3)], usage_ledger=[goose_call(1)])
    before = machine.totals()
    goose(machine, usage_ledger=[goose_call(2, model=None, input_tokens=2000, cost_source="carried_forward")])
    assert machine.totals() == before
    assert (before["cache_read"], before["cost_usd"], before["is_lower_bound"]) == (
        1800,
        *calls(1, is_lower_bound=True),
    )


def test_a_fork_of_kilos_copies_its_subagents_too(machine):
    data = {"modelID": "plain", "tokens": {"input": 400, "output": 50, "cache": {"read": 600}}, "time": {"created": 1}}
    parents = {"one": None, "child": "one", "fork": None, "copy": "fork"}
    row = {"time_created": 1, "time_updated": 1, "data": json.dumps(data)}
    store(
        machine.user / ".local/share/kilo/kilo.db",
        session=[{"id": name, "parent_id": parent} for name, parent in parents.items()],
        message=[{"id": name, "session_id": name} | row for name in ("child", "copy")],
    )
    assert agreed(machine, "kilo", "one") == calls(1)


def test_hermes_sums_are_exact_and_take_the_rates_of_an_average_call(machine):
    machine.list_prices(plain=PLAIN | {"input_cost_per_token_above_200k_tokens": 1.0})
    row = {"session_id": "one", "model": "plain", "billing_provider": "", "billing_base_url": "", "task": ""}
    row |= {"api_call_count": 300, "input_tokens": 120_007, "cache_read_tokens": 180_000, "cache_write_tokens": 0}
    store(
        machine.user / ".hermes/profiles/work/state.db",
        sessions=[{"id": "one", "source": "cli", "cwd": None, "model_config": '{"cwd": "/srv/shop"}'}],
        session_model_usage=[row | {"output_tokens": 15_000, "reasoning_tokens": 0, "last_seen": AT}],
    )
    assert machine.groups("project") == {"shop": 300}
    assert machine.totals()["cost_usd"] == pytest.approx(300 * CALL + 7e-6)


def test_openclaws_rows_are_pis_lines_and_cold_storage_is_named(machine):
    plain, packed = (json.dumps(pi_line(response)) for response in "ab")
    mirror = {"role": "assistant", "provider": "openclaw", "model": "delivery-mirror", "stopReason": "stop"}
    events = [("one", plain, None), ("one", None, zstd.compress(packed.encode())), ("fork", plain, None)]
    events.append(("one", json.dumps({"type": "message", "message": mirror}), None))
    store(
        machine.user / ".openclaw/agents/main/agent/openclaw-agent.sqlite",
        transcript_events=[
            {"session_id": session, "seq": seq, "event_json": text, "event_zstd": blob, "created_at": AT * 1000}
            for seq, (session, text, blob) in enumerate(events)
        ],
        session_transcript_cold_archives=[{"session_id": "old", "archived_at": AT * 1000}],
    )
    totals = machine.totals()
    assert (totals["cost_usd"], totals["is_lower_bound"]) == calls(2, is_lower_bound=True)
    assert totals["calls"] == 2
    assert problems(machine) == ["It is in cold storage, which is not read"]


@pytest.mark.parametrize("source", ["copilot", "goose", "kimi", "qwen"])
def test_a_missing_count_is_unknown(machine, source):
    {
        "copilot": lambda: copilot(machine, copilot_call(outputTokens=None)),
        "goose": lambda: goose(
            machine, sessions=[goose_session("one", 1)], usage_ledger=[goose_call(1, output_tokens=None)]
        ),
        "kimi": lambda: kimi(machine, "one", kimi_call(0, output=None)),
        "qwen": lambda: qwen(machine, "one.jsonl", qwen_call("a", output_token_count=None, total_token_count=None)),
    }[source]()
    assert agreed(machine, source, "one") == (pytest.approx(CALL - 50e-5), True)
    assert [each["reason"] for each in machine.report()["unpriced"]] == [LogGap.COUNTS]


ANYTHING = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.lists(st.integers(), max_size=1)


def altered(value):
    """One of its values, at any depth, is something else."""
    if not isinstance(value, dict):
        return ANYTHING
    return st.one_of(altered(inner).map(lambda new, key=key: value | {key: new}) for key, inner in value.items())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    copilot=altered(copilot_call()),
    kimi=altered(kimi_call(0)),
    qwen=altered({"systemPayload": {"uiEvent": qwen_call("a")}}),
)
def test_no_value_breaks_a_reader_or_makes_counts_that_cannot_be(**lines):
    for source, line in lines.items():
        for call in reader_of(source)().read(json.dumps(line).encode()):
            assert 0 <= call.cached + (call.cache_write or 0) <= call.input and call.output >= 0


def test_damaged_and_newer_logs_are_named_and_the_rest_counts(machine):
    copilot(machine, copilot_call(), version=2)
    kimi(machine, "one", kimi_call(0), version="2.0")
    qwen(machine, "one.telemetry.json", qwen_call("a"), qwen_call("b", input_token_count=-1))
    goose(machine, sessions=[goose_session("one", 0)], usage_ledger=[goose_call(1), goose_call(2, input_tokens="many")])
    store(machine.user / ".hermes/state.db", renamed=[{"id": 1}])
    (machine.user / ".local/share/kilo").mkdir()
    os.mkfifo(machine.user / ".local/share/kilo/kilo.db")
    totals = machine.totals()
    assert (totals["cost_usd"], totals["is_lower_bound"]) == calls(4, is_lower_bound=True)
    assert problems(machine) == [
        "It is from a newer version of its agent, and may hold more calls",
        "It is from an older or a newer version of its agent (no such table: session_model_usage)",
        "It is from a newer version of its agent, and may hold more calls",
        "1 line could not be read",
        "It is not a regular file",
        "1 line could not be read",
    ]
