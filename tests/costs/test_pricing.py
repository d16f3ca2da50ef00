import gzip
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.costs.litellm import KEYS, read_entry, read_list
from bridge.costs.prices import Prices, Unpriced
from bridge.costs.pricing import Rates, Terms, Tokens, price
from bridge.costs.tariff import Usage
from tests.costs.outside import outside

INPUT, OUTPUT, READ, WRITE, WRITE_1H = KEYS

rate = st.none() | st.floats(0, 1e-3)
any_rates = st.builds(Rates, rate, rate, rate, rate, rate, st.booleans(), st.booleans())
count = st.none() | st.integers(0, 6)


def shape(tokens):
    """All that `price` branches on: whether each count and remainder is unknown, negative, zero or positive."""
    missed = minus(tokens.input, tokens.cached)
    counts = (tokens.input, tokens.cached, tokens.output, tokens.cache_write, tokens.cache_write_1h)
    remainders = (missed, minus(missed, tokens.cache_write), minus(tokens.cache_write, tokens.cache_write_1h))
    return tuple(None if count is None else (count > 0) - (count < 0) for count in counts + remainders)


def minus(one, other):
    return None if one is None or other is None else one - other


@given(any_rates, st.lists(st.builds(Tokens, count, count, count, count, count), min_size=20, max_size=60))
def test_calls_of_one_shape_can_be_summed_before_they_are_priced(rates, calls):
    for kind in set(map(shape, calls)):
        alike = [call for call in calls if shape(call) == kind]
        columns = zip(*map(msgspec.structs.astuple, alike), strict=True)
        together = price(Tokens(*(None if None in column else sum(column) for column in columns)), rates)
        apart = [price(call, rates) for call in alike]
        assert {cost.is_exact for cost in apart} == {together.is_exact}
        assert (together.total or 0) == pytest.approx(sum(cost.total or 0 for cost in apart))


@given(st.tuples(*[st.floats(0, 1e-3)] * 5), st.tuples(*[st.integers(0, 1000)] * 4))
def test_a_lower_bound_is_never_above_the_price(five_rates, parts):
    rates, (fresh, cached, brief, hour) = Rates(*five_rates, True, True), parts
    total = 1 + fresh + cached + brief + hour
    exact = price(Tokens(total, cached, 1, brief + hour, hour), rates)
    floor = price(Tokens(total, cached, 1), rates)
    assert exact.is_exact and not floor.is_exact
    assert floor.missed <= exact.missed + 1e-12


def test_every_band_is_used_and_starts_above_its_threshold():
    tariff = read_entry({INPUT: 1, f"{INPUT}_above_32k_tokens": 2, f"{INPUT}_above_128k_tokens": 3, OUTPUT: 9})
    assert [tariff.rates(tokens).input for tokens in (32_000, 32_001, 128_001)] == [1, 2, 3]
    assert [tariff.rates(tokens).output for tokens in (1, 32_001, None)] == [9, None, None]


def test_tiered_pricing():
    tiers = [{"range": [0, 256000.0], INPUT: 1}, {"range": [256000.0, 1e6], INPUT: 5}, {"range": None, INPUT: 7}, 3]
    tariff = read_entry({"tiered_pricing": tiers})
    assert [tariff.rates(tokens).input for tokens in (256_000, 256_001)] == [1, 5]


def test_a_gap_in_the_priority_rates_is_never_a_cheaper_rate():
    tariff = read_entry({INPUT: 1, WRITE: 2, f"{INPUT}_above_272k_tokens": 3, f"{INPUT}_priority": 4})
    assert tariff.rates(300_000, "priority").input is None
    assert price(Tokens(100, 0, 0, 50), tariff.rates(100, "priority")).missed is None
    assert price(Tokens(100, 0, 0, 0), tariff.rates(100, "priority")).missed == 400


@pytest.mark.parametrize("invalid", [None, "0.1", -1, True, 1e300])
def test_an_invalid_rate_is_unknown_but_present(invalid):
    assert read_entry({INPUT: invalid}) is None
    assert price(Tokens(100, 0, 0, 50), read_entry({INPUT: 1, WRITE: invalid}).rates(100)).missed is None


@pytest.mark.parametrize("tokens", [Tokens(100, 60, 1, 50), Tokens(100, 0, 1, 10, 20)])
def test_incoherent_writes_are_unknown(tokens):
    assert price(tokens, Rates(1, 1, 1, 1, 2, True, True)).missed is None


def test_a_bad_entry_loses_only_itself():
    entries = {"sample_spec": {INPUT: 0}, "alias": {"alias_of": "gone"}, "odd": [1], "good": {INPUT: 1}}
    assert list(read_list(b"\xef\xbb\xbf" + json.dumps(entries).encode())) == ["good"]


def test_the_users_own_price_wins_and_needs_no_list():
    own = {"m": read_entry({INPUT: 2, OUTPUT: 2})}
    for prices in (Prices("loading", {}, own), Prices("stale", {"m": read_entry({INPUT: 9})}, own)):
        assert prices.quote("m", Usage(Tokens(1, 0, 1))).total == 4
        assert not prices.is_stale_for("m")


def test_the_real_list():
    prices = Prices("ok", read_list(gzip.decompress(outside("litellm-prices.json.gz").read_bytes())))
    assert len(prices.listed) > 5000
    assert prices.quote("gpt-5-mini", Usage(Tokens(10**6, 0, 10**6))).total == pytest.approx(2.25)
    assert prices.quote("dashscope/qwen-flash", Usage(Tokens(300_000, 0, 0, 0))).total == pytest.approx(0.075)
    assert prices.quote("gpt-5.5", Usage(Tokens(300_000, 10, 10), Terms(tier="priority"))).total is None
    assert prices.quote("sample_spec", Usage(Tokens(1, 0, 1))) == Unpriced.NOT_LISTED
    # Only models that search by themselves, or that are not for text, have a charge that cannot be worked out.
    assert [name for name, it in prices.listed.items() if it.doubt and name.startswith(("claude", "gpt-6"))] == []
