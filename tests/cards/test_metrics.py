import json
from datetime import timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cards import formats
from bridge.cards.events import Call
from bridge.cards.metrics import price_line, time_line, token_line
from bridge.costs.litellm import read_list
from bridge.costs.prices import Prices
from bridge.telegram.html import parse_html
from bridge.usage.formats.lingtai_billing import read_call
from tests.follower.lingtai.agent import PRICES, Agent, Leader, line, receipt, session_usage

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def cases(kind):
    chosen = [pytest.param(case["input"], case["expected"], id=case["id"]) for case in CASES if case["kind"] == kind]
    return pytest.mark.parametrize(("facts", "expected"), chosen)


def call_from(response):
    return read_call(response, None, thinking_apart=False)


def prices_from(facts):
    return Prices(facts["catalogue_status"], read_list(json.dumps(facts["catalogue"]).encode()))


@cases("price_line")
def test_price_line(facts, expected):
    assert price_line(call_from(facts["event"]), prices_from(facts)) == expected


@cases("token_line")
def test_token_line(facts, expected):
    call, previous = call_from(facts["event"]), facts["previous_input_tokens"]
    assert token_line(call, previous and call.input - previous) == expected


@cases("time_line")
def test_time_line(facts, expected):
    assert time_line(facts["gap_s"], facts["idle_s"], call_from(facts)) == expected


@cases("session_cost")
def test_cost_row_from_a_journal(facts, expected, tmp_path):
    agent = Agent(tmp_path)
    agent.log(line("psyche_molt", molt_count=1))
    for response in facts["responses"]:
        usage = session_usage(response["api_call_index"], molts=1)
        agent.log(line("llm_response", session_usage=usage, **response))
    for each in facts.get("receipts", []):
        agent.log(receipt(each["api_call_id"], molt_count=1, **each))
    assert Leader(agent.folder, prices_from(facts)).row("Cost") == expected


def test_the_examples_in_the_legend():
    timed = Call(first_token_seconds=1.2, generation_seconds=4.0, generation_tokens=180)
    assert time_line(12.4, None, timed) == "↻12.4s · ⏱7.2s · ⚡1.2s · 35 tok/s"
    assert time_line(109.5, None, timed).startswith("↻109.5s · ⏱104.3s · ⚡")
    assert time_line(109.5, 102.8, timed).startswith("↻109.5s · ⏱1.5s · ☕102.8s · ⚡")
    small = Call("m", input=1000, cached=100, output=200, thinking=20)
    assert token_line(small, None) == "↓200 (20) ↑900 ◌ 1.0k | 10.0%"
    large = Call(input=157_504, cached=153_600, output=625, thinking=0)
    assert token_line(large, 1300) == "↓625 (0) Δ +1.3k ↑3.9k ◌ 157.5k | 97.5%"
    rates = {"input_cost_per_token": 5e-6, "output_cost_per_token": 5e-6, "cache_read_input_token_cost": 4e-6}
    prices = Prices("ok", read_list(json.dumps({"m": rates}).encode()))
    assert price_line(Call("m", 1500, 100, 200), prices) == "$0.0084 · ↓$0.0010 ↑$0.0070 | $0.0004"


def test_an_alias_is_named_with_the_model_that_answered():
    facts = {"model": "demo", "requested_model": "opus", "billable_output_tokens": 500}
    call = call_from({"input_tokens": 12000, "cached_tokens": 8000, "usage_billing": facts})
    assert price_line(call, PRICES) == "$0.0160 · ↓$0.0040 ↑$0.0080 | $0.0040 model demo"


@pytest.mark.parametrize("tier", [None, 3, "", "a b", "auto"])
def test_a_tier_that_is_there_but_not_understood_is_not_the_standard_one(tier):
    facts = {"model": "demo", "billable_output_tokens": 500, "service_tier": tier}
    call = call_from({"input_tokens": 12000, "cached_tokens": 8000, "usage_billing": facts})
    assert price_line(call, PRICES) == "cost ? · ↓? ↑? | ?"


def test_estimated_tokens_have_no_speed():
    call = Call(first_token_seconds=1.0, generation_seconds=1.0, generation_tokens=100, estimated=True)
    assert time_line(2.0, None, call) == "↻2.0s · ⏱0.0s · ⚡1.0s"


def test_number_formats():
    counts = {999: "999", 1000: "1.0k", 1250: "1.3k", 999_949: "999.9k", 999_950: "1.0M", 2 * 10**15: "2000.0T"}
    assert {number: formats.count(number) for number in counts} == counts
    sums = {0: "$0", 1e-15: "<$0.0001", 0.00008: "<$0.0001", 0.0001: "$0.0001", 1: "$1.00", 1302.2: "$1,302.20"}
    assert {dollars: formats.money(dollars) for dollars in sums} == sums
    assert [formats.tool_time(each) for each in (0, 0.031, 0.1, 0.44)] == ["0ms", "31ms", "0.1s", "0.4s"]
    assert [formats.age(each) for each in (8, 125, 7500)] == ["8s", "2m", "2h 5m"]
    zones = [timezone(timedelta(hours=hours)) for hours in (5.5, -3.5)]
    shown = [parse_html(formats.clock(0, zone)).text for zone in zones]
    assert shown == ["05:30:00 U+5", "20:30:00 U-3"]


@given(st.lists(st.integers(1, 10**4), min_size=2, max_size=20), st.randoms())
def test_money_does_not_depend_on_the_order_of_a_sum(counts, random):
    parts = [count * 5e-5 for count in counts]
    assert formats.money(sum(parts)) == formats.money(sum(random.sample(parts, len(parts))))
