import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.cards import events as e
from bridge.cards.fold import Activity, Folded
from bridge.cards.layout import draw
from bridge.cards.metrics import cost_row
from bridge.cards.redaction import scrub
from bridge.costs.litellm import read_entry
from bridge.costs.prices import Prices
from tests.follower.lingtai.agent import PRICES, T0


def call(call_id, **changes):
    return e.Call(**{"id": call_id, "model": "demo", "input": 12000, "cached": 8000, "output": 500} | changes)


def folded(*events):
    activity = Activity()
    activity.fold(events, PRICES, T0)
    return activity


def total(activity):
    return cost_row(activity.session, is_stale=False).split(" · ")[0]


def card(activity, prices=PRICES):
    return draw(activity, prices, T0, groups=10).visible


names = st.sampled_from("abcde")
counts = st.none() | st.integers(0, 20000)
small = st.none() | st.integers(0, 4)
stamp = {"id": st.uuids().map(str), "at": st.floats(T0, T0 + 100)}
any_event = st.one_of(
    st.builds(
        e.Call,
        model=st.sampled_from(["demo", "other", None]),
        input=counts,
        cached=counts,
        output=counts,
        cache_write=counts,
        session=small,
        index=small,
        helper_for=st.none() | names,
        **stamp,
    ),
    st.builds(e.Text, st.text(max_size=20), names, **stamp),
    st.builds(e.Tool, names, ref=names, call=names, **stamp),
    st.builds(e.ToolDone, names, st.booleans(), **stamp),
    st.builds(e.Summary, names, **stamp),
    st.builds(e.Totals, small, small, counts, counts, counts, counts, counts, **stamp),
    st.builds(e.NewSession, small, **stamp),
    st.builds(e.State, st.sampled_from(["idle", "active"]), **stamp),
    st.builds(e.Gap, st.booleans(), **stamp),
    st.builds(e.Restart, **stamp),
).map(scrub)


@settings(max_examples=60)
@given(st.lists(any_event, max_size=30), st.randoms())
def test_replays_and_restarts_change_nothing(events, random):
    checkpoint, seen, sent = None, set(), 0
    while sent < len(events):
        start, sent = random.randint(0, sent), random.randint(sent + 1, len(events))
        activity = Activity.restore(checkpoint)
        seen |= activity.fold(events[start:sent], PRICES, T0, seen).keys
        checkpoint = activity.checkpoint()
    assert Activity.restore(checkpoint) == folded(*events)


@settings(max_examples=60)
@given(st.lists(any_event, max_size=30))
def test_prices_that_come_late_give_the_same_card(events):
    late = Activity()
    for bill in late.fold(events, Prices("loading"), T0).bills:
        late.settle(bill, PRICES, Folded())
    assert card(late) == card(folded(*events))


def test_a_call_keeps_its_first_price():
    activity = Activity()
    events = [call("a"), e.Text("hello", "a")]
    (waiting,) = activity.fold(events, Prices("loading"), T0).bills
    assert "cost loading" in card(activity, Prices("loading"))
    assert total(activity) == "total ?"
    assert activity.settle(waiting, Prices("unavailable"), Folded()) is None
    priced = activity.settle(waiting, PRICES, Folded())
    dearer = Prices("ok", {"demo": read_entry({"input_cost_per_token": 1, "output_cost_per_token": 1})})
    assert activity.settle(priced, dearer, Folded()) is None
    assert total(activity) == "total ~$0.0160"
    assert "$0.0160 · ↓" in card(activity, dearer)


def test_a_late_price_from_an_earlier_session_stays_out_of_this_one():
    activity = Activity()
    (bill,) = activity.fold([call("a"), e.NewSession()], Prices("loading"), T0).bills
    assert activity.settle(bill, PRICES, Folded()).cost.total == pytest.approx(0.016)
    assert total(activity) == "total ~$0"


def test_the_checkpoint_stops_growing():
    def size(calls):
        steps = ((call(f"{n:06}"), e.Text("x", f"{n:06}"), e.Summary(f"{n:06}")) for n in range(calls))
        return len(folded(*(event for step in steps for event in step)).checkpoint())

    assert size(3000) < size(100) + 100


def test_a_lost_checkpoint_makes_the_total_partial():
    activity = Activity.restore(b"{broken")
    activity.fold([call("a")], PRICES, T0)
    assert total(activity) == "total ≥$0.0160"


def test_nothing_reported_is_not_a_total_of_zero():
    assert "Cost" not in card(folded(e.Text("hello")))
    assert total(folded(call("a", input=0, cached=0, output=0))) == "total ?"


def test_events_without_an_id_each_count():
    assert total(folded(call(None), call(None))) == "total ~$0.0320"


def test_a_gap_is_settled_by_the_agents_own_count():
    assert total(folded(call("a"), e.Gap())) == "total ≥$0.0160"
    assert total(folded(call("a"), e.Gap(), e.Totals(calls=1))) == "total ~$0.0160"
    assert total(folded(call("a"), e.Gap(), e.Totals(calls=2))) == "total ≥$0.0160"
    assert total(folded(call("a"), e.Gap(lasting=True), e.Totals(calls=1))) == "total ≥$0.0160"


def test_numbered_sessions():
    first = call("a", session=1, index=1)
    assert total(folded(first, call("b", session=1, index=1))) == "total ~$0.0160"
    assert total(folded(first, call("b", session=0, index=2))) == "total ~$0.0160"
    assert total(folded(first, call("b", session=1, index=2), call("c", session=2, index=1))) == "total ~$0.0160"
    assert total(folded(first, e.NewSession(1))) == "total ~$0.0160"
    assert total(folded(call("x"), call("y"), first)) == "total ~$0.0160"


@pytest.mark.parametrize("between", [e.Restart(), e.NewSession(), e.Gap(), call("x", input=None)])
def test_the_change_in_context_needs_a_reliable_previous_call(between):
    assert "Δ +0" in card(folded(call("a"), call("b"), e.Text("x", "b")))
    assert "Δ" not in card(folded(call("a"), between, call("b"), e.Text("x", "b")))


def state(new, at, old=None):
    return e.State(new, old, at=T0 + at)


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ([state("idle", 1), state("active", 3), state("idle", 4), state("active", 5)], "↻10.0s · ☕3.0s"),
        ([state("idle", 1), state("active", 1)], "↻10.0s · ☕0.0s"),
        ([state("idle", 1), state("asleep", 2), state("active", 9)], "↻10.0s · ☕1.0s"),
        ([], "↻10.0s"),
        ([state("idle", 1)], "↻10.0s"),
        ([state("active", 1, "idle"), state("idle", 2), state("active", 3)], "↻10.0s"),
        ([state("idle", 1), state("active", 5, "asleep")], "↻10.0s"),
        ([state("idle", 1), e.Restart(), state("active", 5, "idle")], "↻10.0s"),
    ],
)
def test_idle_time_is_shown_only_when_all_of_it_was_seen(between, expected):
    assert expected in card(folded(e.Text("a", at=T0), *between, e.Text("b", at=T0 + 10))).splitlines()


def test_a_snapshot_that_says_nothing_new_leaves_the_card_alone():
    events = [e.Agent(state="idle"), e.Jobs(), e.Note("plan")]
    activity = folded(*events)
    activity.fold(events, PRICES, T0 + 500)
    assert activity == folded(*events)


def test_events_as_a_person_would_write_them():
    events, problems = e.read_events(
        json.loads("""[
            {"type": "tool", "id": "t1", "name": "make", "action": "test", "reason": "check the fix"},
            {"type": "tool_done", "id": "t1", "seconds": 2},
            {"type": "call", "id": "c1", "model": "demo", "input": 12000, "cached": 8000, "output": 500},
            {"type": "call", "id": "c2", "model": "demo", "input": -1},
            {"type": "text", "txt": "misspelt"}, {"type": "dance"}, 7
        ]""")
    )
    assert [problem.split(":")[0] for problem in problems] == ["event 3", "event 4", "event 5", "event 6"]
    assert "✓ make.test: check the fix (2.0s, success)" in card(folded(*events))
    assert total(folded(*events)) == "total ≥$0.0160"
    assert e.read_events(msgspec.to_builtins(events)) == (events, [])
