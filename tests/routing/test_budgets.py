import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from routing.budgets import SHARED, Cap, MissingPrice, Standing, read_dollars
from routing.failures import Refusal

amounts = st.floats(0, 1000)
caps = st.builds(Cap, st.sampled_from([SHARED, 2, 3]), st.just("daily"), amounts, amounts, amounts)


@given(caps, st.floats(0.01, 100))
def test_adding_always_leaves_at_least_that_much_to_spend(cap, room):
    raised = replace(cap, added=cap.added_for(room))
    assert raised.limit - raised.spent >= room - 1e-6 and raised.limit > cap.limit and not raised.is_reached


@given(st.lists(caps, max_size=4), st.booleans())
def test_a_seat_is_paused_when_nothing_is_left_under_its_own_cap_or_the_shared_one(found, lacks_price):
    by_key = {(cap.seat_id, cap.period): cap for cap in found}
    missing = {2: MissingPrice(1, 2, "mystery")} if lacks_price else {}
    standing, on_it = Standing(by_key, set(), missing), [cap for cap in by_key.values() if cap.seat_id != 3]
    assert bool(standing.pause_of(2)) == any(cap.is_reached or lacks_price for cap in on_it) == (standing.left(2) == 0)
    assert all(standing.left(2, sharers=3) <= standing.left(2) <= cap.room for cap in on_it)
    exempt = replace(standing, exempt={2})
    assert (exempt.pause_of(2), exempt.left(2)) == (None, None)


def test_ten_dimes_reach_a_dollar():
    assert Cap(SHARED, "daily", 1, 0, sum([0.1] * 10)).is_reached


@pytest.mark.parametrize(("written", "amount"), [("5", 5), (" $12.50", 12.5), (".5$", 0.5), ("0", 0), ("OFF", None)])
def test_amounts(written, amount):
    assert read_dollars(written) == amount


@pytest.mark.parametrize("written", ["1,5", "-1", "nan", "1e9", "5 eur", "", "99999999"])
def test_an_amount_that_would_be_a_guess_is_refused(written):
    with pytest.raises(Refusal, match="not an amount"):
        read_dollars(written)
