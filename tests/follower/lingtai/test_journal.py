import json
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.follower.lingtai import journal
from bridge.usage import tail
from tests.follower.lingtai.agent import (
    BILLING,
    T0,
    USAGE,
    Agent,
    Leader,
    encode,
    line,
    receipt,
    round_of,
    rounds,
    session_usage,
)

MOLT = line("psyche_molt", molt_count=1)
SUMMARISED_TOOL = [
    line("tool_call", tool_name="file", tool_call_id="t", api_call_id="api_1", tool_args={"action": "read"}),
    line("tool_result", tool_call_id="t", status="ok", elapsed_ms=31),
    line("apriori_summary_generated", T0 + 0.4, tool_call_id="t", api_call_id="api_1"),
]


def numbered(index, molts=0, **changes):
    return round_of(index, usage_billing=BILLING, session_usage=session_usage(index, molts, **changes))


def test_older_journals_are_priced_by_the_configured_model(agent, leader):
    agent.log(*rounds(1, 2, 3), MOLT, *rounds(4, 5))
    assert "$0.0160 · ↓$0.0040 ↑$0.0080 | $0.0040 configured-model est.\n• step 5" in leader.card()
    assert leader.row("Cost") == "total ~$0.0320 · in ? · write ? · read $0.0080 · out $0.0080"
    assert leader.row("Cache") == "cache 66.7% · miss 8.0k · calls 2"


@pytest.mark.parametrize(
    ("llm", "output"), [({"provider": "gemini"}, "↓$0.0048"), ({"provider": "openai"}, "↓$0.0040")]
)
def test_thinking_is_billed_exactly_once(agent, leader, llm, output):
    agent.describe(llm=llm)
    agent.log(*rounds(1))
    assert output in leader.card()


def test_private_things_never_leave_the_follower(agent, leader):
    agent.describe(llm={"base_url": "https://me:PRIVATE@api.example.com/PRIVATE?key=PRIVATE", "api_key": "PRIVATE"})
    arguments = {"action": "run", "_reasoning": "log in with password=PRIVATE", "input": {"command": "PRIVATE"}}
    agent.log(
        line("thinking", text="PRIVATE"),
        line("diary", text="PRIVATE", hidden=True),
        line("diary", text="PRIVATE", visibility="internal"),
        line("tool_reasoning", text="PRIVATE"),
        line("tool_call", tool_name="shell", tool_call_id="t", tool_args=arguments),
    )
    assert "• shell.run: log in with password=<redacted> (0ms, foreground)" in leader.card()
    agent.log(line("tool_result", tool_call_id="t", status="error", elapsed_ms=2300, result="PRIVATE"))
    assert "• shell.run: log in with password=<redacted> (2.3s, error)" in leader.card()
    assert b"PRIVATE" not in leader.wire and leader.row("Agent").endswith("@api.example.com")


def test_a_summary_without_a_receipt_leaves_the_totals_unknown(agent, leader):
    row = {"source": "summarize_apriori", "tool_call_id": "t", "input": 1500, "output": 200}
    agent.write("logs/token_ledger.jsonl", json.dumps(row) + "\n")
    agent.log(*numbered(1), *SUMMARISED_TOOL)
    assert "✓ file.read (31ms, success)\n (summary, 0.4s, 1.5k in, 200 out)" in leader.card()
    assert (leader.total(), leader.row("Cache"), leader.row("Context")) == ("≥$0.0160", None, "ctx 12.0k")


@pytest.mark.parametrize("receipt_first", [True, False])
def test_a_receipt_adds_to_the_session_and_not_to_the_context(agent, leader, receipt_first):
    paid = receipt("helper", tool_call_id="t", usage_billing=BILLING, **USAGE | {"input_tokens": 13000})
    strays = [paid | {"api_call_id": "x", "em_id": "e"}, paid | {"api_call_id": "y", "molt_count": 7}]
    lines = [*SUMMARISED_TOOL[:2], paid, SUMMARISED_TOOL[2]] if receipt_first else [*SUMMARISED_TOOL, paid]
    agent.log(*numbered(1), *lines, paid, *strays, *numbered(2))
    assert leader.total() == "~$0.0500"
    assert leader.row("Context") == "ctx 12.0k · tokens 37.0k · out 1.5k"
    assert leader.row("Cache").endswith("calls 3") and "Δ +0" in leader.card()


def test_a_receipt_with_bad_counts_keeps_only_the_number_of_calls(agent, leader):
    agent.log(*numbered(1), receipt("helper", usage_billing=BILLING, **USAGE, estimated=True))
    assert (leader.total(), leader.row("Cache")) == ("≥$0.0160", "calls 2")


@pytest.mark.parametrize(
    "changes", [{"api_calls": 9}, {"session_cache_rate": 0.5}, {"schema": "x"}, {"molt_count": "0"}]
)
def test_incoherent_session_figures_are_not_shown(agent, leader, changes):
    agent.log(*numbered(1), *numbered(2, **changes))
    assert leader.row("Cache") is leader.row("Context") is None
    agent.log(*numbered(3))
    assert (leader.total(), leader.row("Cache")) == ("≥$0.0480", "cache 66.7% · miss 12.0k/1.0M · calls 3")


@pytest.mark.parametrize("bad", [-1, 10**12, 10**400, "500", 1.5, True, None, [], float("nan")])
def test_a_bad_count_is_unknown_and_never_zero(agent, leader, bad):
    agent.log(*round_of(1, input_tokens=bad, output_tokens=bad, cached_tokens=0))
    assert "cost ? · ↓? ↑? | ?" in leader.card() and "$0" not in leader.card()


def test_junk_between_lines_changes_nothing(agent, leader):
    junk = [b"\n", b"[1]\n", b"\xff\x00{\n", b"[" * 50_000 + b"\n", {"type": ["diary"]}, line("unheard_of")]
    huge = line("tool_result", result="x" * (tail.MAX_LINE_BYTES + 1))
    decoy = line("tool_result_model_visible", result={"type": "psyche_molt"})
    agent.log(*rounds(1), *junk, huge, decoy, *rounds(2))
    assert leader.total() == "~$0.0320"


def test_a_response_that_cannot_be_read_makes_the_total_partial(agent, leader):
    agent.log(*rounds(1), encode(round_of(2)[1:2])[:60] + b"\n", *rounds(3))
    assert leader.total() == "≥$0.0320"


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["model", "action"]), inner),
    max_leaves=3,
)
SAMPLES = [*numbered(2), *SUMMARISED_TOOL, MOLT, receipt("h", **USAGE), line("agent_state", old="idle", new="active")]


@settings(max_examples=60)
@given(st.data())
def test_no_value_in_any_field_stops_the_card(data):
    spoilt = [each | {data.draw(st.sampled_from(sorted(each))): data.draw(json_values)} for each in SAMPLES]
    with tempfile.TemporaryDirectory() as home:
        agent = Agent(Path(home), llm=data.draw(json_values), state=data.draw(json_values))
        agent.log(*spoilt, line("diary", text="still here"))
        assert "• still here" in Leader(agent.folder).card()


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\n\n"),
        lambda text: text.replace(b'": ', b'":').rstrip(),
    ],
)
def test_other_spellings_give_the_same_card(agent, leader, respell):
    agent.describe(llm={"model": "demo", "context_limit": 24000})
    agent.log(*rounds(1, 2))
    clean = leader.card(groups=10)
    for path in (agent.journal, agent.folder / ".agent.json"):
        path.write_bytes(respell(path.read_bytes()))
    assert Leader(agent.folder).card(groups=10) == leader.card(groups=10) == clean


def test_truncation_and_replacement_keep_the_session(agent, leader):
    agent.log(MOLT, *rounds(1, 2))
    assert leader.total() == "~$0.0320"
    agent.journal.write_bytes(encode(rounds(3)))
    assert leader.total() == "~$0.0480"
    agent.journal.unlink()
    assert leader.total() == "~$0.0480"
    agent.log(MOLT, *rounds(1, 2, 3, 4))
    assert leader.total() == "~$0.0640" and leader.card(groups=10).count("• step") == 4


def test_a_journal_that_starts_after_the_molt_is_partial(agent, leader):
    agent.describe(molt_count=2)
    agent.log(*rounds(8))
    assert leader.total() == "≥$0.0160"


def test_the_agents_own_count_shows_what_the_journal_lacks(agent, leader):
    agent.log(*rounds(1), line("agent_session_rebuilt", molt_count=0, api_calls=3, input_tokens=9000, cached_tokens=0))
    assert (leader.total(), leader.row("Cache")) == ("≥$0.0160", "cache 0.0% · miss 9.0k · calls 3")


def test_a_new_agent_in_the_same_folder_starts_a_new_session(agent, leader):
    agent.log(*numbered(1, molts=3), *numbered(2, molts=3))
    assert leader.total() == "~$0.0320"
    agent.describe(agent_id="a2")
    agent.journal.write_bytes(encode(round_of(9, usage_billing=BILLING, session_usage=session_usage(1))))
    assert leader.total() == "~$0.0160"


@pytest.fixture
def short_reach(monkeypatch):
    monkeypatch.setattr(tail, "BLOCK_BYTES", 512)
    monkeypatch.setattr(journal, "RECENT_ROWS", 3)
    monkeypatch.setattr(journal, "BATCH_EVENTS", 2)


def test_attaching_reads_back_to_the_molt_and_no_further(agent, leader, short_reach):
    agent.log(*rounds(*range(100)), MOLT, *rounds(*range(100, 150)))
    assert leader.total() == "~$0.8000"
    assert len(leader.bills) < 55 and leader.wire.count(b'"text":') < 10


def test_old_calls_count_wherever_their_type_is_written(agent, leader, short_reach):
    agent.log(*(dict(sorted(each.items())) for each in rounds(*range(25))), *rounds(*range(25, 50)))
    assert leader.total() == "~$0.8000"


def test_a_history_beyond_the_bound_is_partial(agent, leader, short_reach, monkeypatch):
    monkeypatch.setattr(journal, "MAX_HISTORY_CALLS", 10)
    agent.log(*rounds(*range(50)))
    assert leader.total().startswith("≥$0.1")


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_killing_either_side_at_any_point_leaves_the_same_total(short_reach, random):
    content = encode([*rounds(1, 2), MOLT, *rounds(*range(3, 13))])
    with tempfile.TemporaryDirectory() as home:
        agent, written = Agent(Path(home)), 0
        leader = Leader(agent.folder)
        while written < len(content):
            agent.log(content[written : (written := written + random.randint(1, 1500))])
            for report in leader.watcher.poll(time.time()):
                # Lost on the way, stored, or stored and then sent again because the answer was lost.
                for _ in range(times := random.choice([0, 1, 1, 2])):
                    leader.store(report)
                if not times or random.random() < 0.3:
                    leader.restart_follower()
                    break
        assert leader.total() == "~$0.1600" and leader.row("Cache").endswith("calls 10")
        assert len({bill.call.id for bill in leader.bills}) == len(leader.bills)
