from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents.metering.idle_times import IdleTimes
from bridge.usage.calls import CONVERSATION, DELEGATION, LoggedCall


def call(at, activity=CONVERSATION):
    return LoggedCall(str(at), at, "m", activity, 1, 0, 1, 0)


@given(st.lists(st.integers(1, 1000), min_size=2, max_size=20))
def test_a_call_is_ours_exactly_when_it_was_made_during_a_turn_however_late_it_is_read(lengths):
    times, calls, moments = IdleTimes(None), [], list(accumulate(lengths))
    for index, moment in enumerate(moments):
        (times.begin_turn if index % 2 else times.end_turn)(moment)
        calls.append(call(moment + 0.5))
    assert times.made_elsewhere([*calls, *map(call, moments), call(None)]) == calls[::2]


def test_what_our_agent_does_between_turns_is_ours():
    times = IdleTimes(0)
    times.note_unprompted_work(100)
    assert not times.made_elsewhere([call(50, DELEGATION), call(99), call(101)])
    theirs = [call(200, DELEGATION), call(201)]
    assert times.made_elsewhere(theirs) == theirs
