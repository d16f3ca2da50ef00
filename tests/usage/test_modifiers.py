"""A report adds calls up before it prices them, and must still give each the rates that it had."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cards.events import Call as Event
from bridge.cards.fold import Bill
from bridge.costs.litellm import read_entry
from bridge.costs.pricing import Terms, Tokens
from bridge.costs.tariff import Usage
from bridge.usage.calls import LoggedCall
from bridge.usage.sums import RateBoundaries, add_up, unpack_terms
from tests.usage.machine import PLAIN, row

START = 1_796_860_800  # 2026-12-10, a Thursday.
NIGHTS = {"windows": [{"hours_utc": "22:10-06:00", "weekdays": [4, 5]}], "input_cost_per_token": 1e-7}
CHANGING = PLAIN | {
    "off_peak_pricing": NIGHTS,
    "scheduled_pricing": [{"effective_at": "2026-12-11T03:20:00Z", "output_cost_per_token": 3e-5}],
    "search_context_cost_per_query": {"search_context_size_medium": 0.01},
    "output_cost_per_reasoning_token": 5e-5,
    "input_cost_per_request": 0.5,
}


@given(st.lists(st.tuples(st.integers(-300, 2500), st.integers(0, 2), st.sampled_from([0, 20])), max_size=40))
def test_a_sum_takes_the_rates_of_each_calls_own_time(facts):
    tariff = read_entry(CHANGING)
    calls = [
        LoggedCall(None, START + 600 * step, "m", "", 1000, 600, 50, reasoning, terms=Terms(searches=searches))
        for step, searches, reasoning in facts
    ]
    singly = [tariff.cost(Usage(it.tokens, it.terms, it.at, it.reasoning)).total for it in calls]
    summed = [
        tariff.cost(Usage(Tokens(*counts[:3]), unpack_terms(terms), moment, counts[3], calls=count)).total
        for _, moment, _, _, terms, _, _, _, count, *counts in add_up(calls, RateBoundaries().covering([tariff]))
    ]
    assert sum(summed) == pytest.approx(sum(singly))


def test_a_list_that_gains_off_peak_hours_reprices_what_is_already_indexed(machine):
    machine.ledger(row(), row(ts="2026-12-10T23:00:00Z"), row(ts=None))
    assert machine.totals()["cost_usd"] == 0.00288
    machine.list_prices(plain=PLAIN | {"off_peak_pricing": NIGHTS})
    assert machine.groups("day", figure="cost_usd") == {"2026-12-10": 0.00156, "unknown": 0.0006}
    assert machine.groups("day", figure="is_lower_bound") == {"2026-12-10": False, "unknown": True}


def test_a_ledgers_provider_is_its_lines_endpoint_or_else_its_manifests(machine):
    machine.list_prices(**{"zai/glm": PLAIN, "groq/glm": {key: 2 * rate for key, rate in PLAIN.items()}})
    machine.ledger(row(model="glm", endpoint="https://me:secret@api.groq.com/openai/v1"), agent="line")
    machine.ledger(
        row(model="glm"), agent="manifest", manifest={"llm": {"model": "glm", "base_url": "https://api.z.ai"}}
    )
    machine.ledger(row(model="glm"), agent="neither")
    assert machine.groups("agent", figure="cost_usd") == {"line": 0.00192, "manifest": 0.00096, "neither": None}
    assert '[prices.models."glm"]' in machine.report()["config_lines"]
    assert b"secret" not in (machine.state / "usage.db").read_bytes()


def test_a_reported_call_that_had_no_price_keeps_its_facts_for_when_it_has_one(machine):
    machine.list_prices(**{"zai/glm": PLAIN | {"provider_specific_entry": {"fast": 2}}, "groq/glm": PLAIN})
    bill = msgspec.json.encode(Bill(Event(provider="zai", tier="fast"), 0.0, 1))
    machine.record({"model": "glm", "cost_usd": None, "is_exact": 0, "bill": bill})
    assert (machine.totals()["cost_usd"], machine.totals()["is_lower_bound"]) == (0.00192, False)
