"""Each key of the list that changes a call's price."""

import json
from datetime import datetime

import pytest

from bridge.costs.litellm import KEYS, read_list
from bridge.costs.prices import Prices
from bridge.costs.pricing import Terms, Tokens
from bridge.costs.tariff import Usage

INPUT, OUTPUT, READ, WRITE, _ = KEYS
BASE = {INPUT: 1, OUTPUT: 10, READ: 0.5}
# At the base rates it costs 80 + 10 + 100.
TOKENS = Tokens(100, 20, 10, 0, 0)
SEARCH, SIZE = "search_context_cost_per_query", "search_context_size_"


def cost(changes, tokens=TOKENS, *, at="2026-12-10T12:00Z", reasoning=0, **terms):
    prices = Prices("ok", read_list(json.dumps({"m": BASE | changes}).encode()))
    found = prices.quote("m", Usage(tokens, Terms(**terms), datetime.fromisoformat(at).timestamp(), reasoning))
    return found.total, found.is_exact


def doubled(ending):
    return {f"{key}_{ending}": 2 * rate for key, rate in BASE.items()}


@pytest.mark.parametrize(
    ("changes", "facts", "expected"),
    [
        *((doubled(tier), {"tier": tier}, 380) for tier in ("priority", "flex", "balanced", "ultrafast")),
        (doubled("batches"), {"tier": "batch"}, 380),
        (doubled("priority"), {"tier": "fast"}, 380),
        ({"provider_specific_entry": {"fast": 2, "us": 1.5}}, {}, 190),
        ({"provider_specific_entry": {"fast": 2, "us": 1.5}}, {"tier": "fast", "region": "us"}, 570),
        ({"regional_processing_uplift_multiplier_eu": 2}, {"provider": "eu.api.openai.com"}, 380),
        ({"regional_processing_uplift_multiplier_eu": 2}, {"provider": "us.api.openai.com"}, 190),
        ({"fedramp_uplift_multiplier": 2}, {"provider": "gov.api.openai.com"}, 380),
        ({"regional_endpoint_uplift_multiplier": 2}, {"provider": "us-east5-aiplatform.googleapis.com"}, 380),
        ({"regional_endpoint_uplift_multiplier": 2}, {"provider": "aiplatform.googleapis.com"}, 190),
        ({"regional_endpoint_uplift_multiplier": 2}, {"region": "global"}, 190),
        ({SEARCH: {f"{SIZE}low": 7, f"{SIZE}high": 7}}, {"searches": 3}, 211),
        ({SEARCH: {f"{SIZE}low": 7}, "web_search_billing_unit": "per_prompt"}, {"searches": 3}, 197),
        ({"input_cost_per_request": 5}, {}, 195),
        ({"output_cost_per_reasoning_token": 20}, {"reasoning": 4}, 230),
        ({"output_cost_per_image_token": 20}, {"image_output": 4}, 230),
        ({"input_cost_per_audio_token": 9, "output_cost_per_image": 9, "input_dbu_cost_per_token": 9}, {}, 190),
        ({WRITE: 2, f"{WRITE}_above_12hr": 4}, {"tokens": Tokens(100, 20, 10, 30, 10)}, 240),
        ({WRITE: 2, f"{WRITE}_above_12hr": 4}, {"tokens": Tokens(100, 20, 10, 30)}, 220),
        ({WRITE: 1, f"explicit_{READ}": 0.25}, {"tokens": Tokens(100, 20, 10, 30)}, 185),
        (doubled("above_1k_tokens"), {"tokens": Tokens(1000, 0, 0)}, 1000),
        (doubled("above_1k_tokens") | {"litellm_provider": "xai"}, {"tokens": Tokens(1000, 0, 0)}, 2000),
    ],
)
def test_a_modifier_that_is_understood(changes, facts, expected):
    assert cost(changes, **facts) == (expected, True)


@pytest.mark.parametrize(
    ("changes", "facts", "expected"),
    [
        ({}, {"tier": "fast"}, 190),
        ({}, {"searches": 1}, 190),
        ({SEARCH: {f"{SIZE}low": 7, f"{SIZE}high": 9}}, {"searches": 1}, 197),
        *(({key: 2}, {}, 190) for key in ("citation_cost_per_token", "holiday_multiplier", f"{INPUT}_on_sundays")),
        ({"provider_specific_entry": {"fast": "twice"}}, {}, 190),
        ({"provider_specific_entry": {"peak_multiplier": 2}}, {}, 190),
        ({"scheduled_pricing": [{"effective_at": "soon", INPUT: 2}]}, {}, 190),
        ({"off_peak_pricing": {"hours_utc": "at night", INPUT: 0}}, {}, 190),
        ({"off_peak_pricing": {"hours_utc": "00:00-00:00", "months": [1], INPUT: 0}}, {}, 190),
        ({"off_peak_pricing": {"hours_utc": "00:00-00:00", "weekday_timezone": "Europe/Paris", INPUT: 0}}, {}, 190),
        ({"tiered_pricing": [{"range": [0, 1000], INPUT: 1, "setup_fee": 3}]}, {}, 190),
    ],
)
def test_one_that_is_not_makes_the_figure_inexact(changes, facts, expected):
    assert cost(changes, **facts) == (expected, False)


def test_scheduled_prices_build_on_each_other():
    changes = [
        {"effective_at": "2027-02-01T00:00:00+08:00", OUTPUT: 20},
        {"effective_at": "2027-01-01T00:00:00Z", INPUT: 2},
    ]
    moments = ("2026-12-31T23:59:59Z", "2027-01-01T00:00Z", "2027-01-31T16:00Z")
    assert [cost({"scheduled_pricing": changes}, at=at)[0] for at in moments] == [190, 270, 370]


def test_off_peak_hours_pass_midnight_and_take_their_weekday_from_their_own_zone():
    table = {"hours_utc": "23:30-01:00", "windows": [{"hours_utc": "00:00-00:00", "weekdays": [6, "Sunday"]}]}
    table |= {"weekday_timezone": "Asia/Shanghai", INPUT: 0}
    off_peak = ("09T23:30", "10T00:59", "11T16:00", "13T15:59")
    peak = ("09T23:29", "10T01:00", "11T15:59", "13T16:00")
    totals = [cost({"off_peak_pricing": table}, at=f"2026-12-{at}Z") for at in (*off_peak, *peak)]
    assert totals == [(110, True)] * 4 + [(190, True)] * 4
