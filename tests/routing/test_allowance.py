"""How much a chat is sent, over simulated hours. Every call is charged to the sandbox's flood control."""

import random
from bisect import bisect_left, bisect_right
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routing.targets import Target
from tests.routing.simulation import ANSWER, CARD, GROUP, PRIVATE, STATUS, Run

HOUR = 3600
ALMOST_A_MINUTE = 60 - 1e-6


def in_minute_to(moment, times):
    return bisect_right(times, moment) - bisect_left(times, moment - ALMOST_A_MINUTE)


def busiest_minute(times):
    return max((in_minute_to(at, times) for at in times), default=0)


def busy_agents(count, chat=PRIVATE):
    run = Run()
    for agent in range(count):
        run.submit(chat, CARD, agent, repeat=True)
    return run


@settings(max_examples=10)
@given(st.integers(3, 20), st.sampled_from([PRIVATE, GROUP]), st.sampled_from([30, 120, 600]), st.integers())
def test_busy_agents_never_meet_a_limit_through_hours_of_stalls_and_restarts(agents, chat, seconds_a_turn, seed):
    run, chance = busy_agents(agents, chat), random.Random(seed)
    has_edits = chance.random() < 0.5
    while run.now < 2 * HOUR:
        agent = chance.randrange(agents)
        run.wait(chance.expovariate(agents / seconds_a_turn))
        run.pacer.favour(Target(chat, agent), run.now)
        run.submit(chat, STATUS, agent)
        if run.pacer.waiting(ANSWER) < agents:
            for _ in range(chance.choice([1, 1, 1, 4])):
                run.submit(chat, ANSWER, agent, is_edit=has_edits and chance.random() < 0.5)
        if chance.random() < 0.01:
            run.stall(chance.uniform(1, 20))
        if chance.random() < 0.01:
            run.restart()
    cards, messages = run.times(priority=CARD), [each.at for each in run.sent if each.priority != STATUS]
    # Only in a private chat, and only if answers alone fill it, may cards go without.
    if chat == GROUP or agents * 60 / seconds_a_turn < 5:
        assert len(cards) > 3 * 120
    assert busiest_minute(cards) <= (12 if chat == PRIVATE else 4)
    if not has_edits:
        assert all(in_minute_to(at, messages) <= 21 for at in cards), "a stall can let an answer leave beside a card"


def test_cards_alone_get_twelve_calls_a_minute_evenly_after_the_first_few():
    run = busy_agents(3)
    run.wait(HOUR)
    times = run.times()
    assert times[:5] == [1, 2, 3, 4, 9] and busiest_minute(times) == 12 and len(times) == pytest.approx(720, abs=1)
    assert {round(later - at) for at, later in pairwise(times[12:])} == {5}


def test_cards_wait_while_the_last_minute_holds_twenty_calls():
    run = Run()
    for number in range(20):
        run.submit(PRIVATE, ANSWER, number)
    run.submit(PRIVATE, CARD, "card")
    run.wait(30)
    assert run.pacer.allowances(run.now)[0].is_busy
    run.wait(60)
    assert run.times(priority=ANSWER) == list(range(20)) and run.times("card") == [60]


def test_answers_that_never_stop_go_at_one_a_second_for_three_minutes_and_then_at_twenty_a_minute():
    run = Run()
    run.submit(PRIVATE, ANSWER, "chatty", repeat=True)
    run.wait(3 * HOUR)
    assert run.times()[:175] == list(range(175))
    assert in_minute_to(run.now, run.times()) == 20


def test_a_follower_that_never_stops_editing_leaves_room_for_answers_and_cards():
    run = busy_agents(1)
    run.submit(PRIVATE, ANSWER, "streaming", repeat=True, is_edit=True)
    while run.now < 900:
        run.stall(0.23)  # Real calls leave a little after their turn.
    assert max(later - at for at, later in pairwise([*run.times(priority=CARD), run.now])) <= 16
    assert in_minute_to(run.now, run.times("streaming")) >= 7
    for _ in range(30):
        run.submit(PRIVATE, ANSWER, "long answer")
    run.wait(31)
    assert len(run.times("long answer")) == 30


def test_a_leader_that_keeps_restarting_sends_no_more_than_one_that_does_not():
    run = busy_agents(3)
    for _ in range(100):
        run.wait(5)
        run.restart()
    assert busiest_minute(run.times()) == 12
    run.submit(PRIVATE, ANSWER, "chatty", repeat=True)
    for _ in range(100):
        run.wait(30)
        run.restart()
    assert in_minute_to(run.now, run.times()) <= 21


def test_two_restarts_in_a_row_earn_no_call():
    run = Run()
    run.submit(GROUP, ANSWER, "chatty", repeat=True)
    for _ in range(5):
        run.restart()
    run.wait(2)
    assert run.times() == [0, pytest.approx(1 / 0.33)]


def test_a_clock_that_was_set_back_costs_a_minute_at_most():
    before = busy_agents(1)
    before.wait(HOUR)
    run = Run()
    run.pacer.restore(before.pacer.usage(), run.now)
    run.submit(PRIVATE, CARD, "card")
    run.wait(60)
    assert run.times("card")


def test_calls_that_were_granted_during_a_stall_do_not_leave_in_a_bunch():
    run = Run()
    run.wait(5)
    run.stalled = []
    for thread in range(10):
        run.submit(PRIVATE, ANSWER, thread)
    granted = run.stalled
    run.wait(10)
    assert len(granted) == 2


def test_a_429_halves_the_rate_for_three_hours_and_another_halves_it_again():
    run = busy_agents(3)

    def cards_a_minute_after(seconds):
        run.wait(seconds)
        run.restart()
        return in_minute_to(run.now, run.times())

    for _ in range(3):
        run.pacer.silence(PRIVATE, 5, run.now)
    run.advance()
    assert cards_a_minute_after(2.9 * HOUR) == 6
    allowance = run.pacer.allowances(run.now)[0]
    assert (allowance.rate, allowance.full_rate, round(allowance.slowed_for)) == (0.5, 1, 365)
    run.pacer.silence(PRIVATE, 5, run.now)
    assert [cards_a_minute_after(hours * HOUR) for hours in (2.9, 3, 3)] == [3, 6, 12]


def test_typing_takes_nothing_from_messages_and_stays_within_its_own_limits():
    run = Run()
    run.pacer.favour(Target(PRIVATE, 0), run.now)
    run.submit(PRIVATE, ANSWER, "chatty", repeat=True)
    for _ in range(100):
        for thread in reversed(range(5)):
            run.submit(PRIVATE, STATUS, thread)
        run.wait(1)
    assert run.times("chatty") == list(range(101))
    assert len(run.times(0)) == 100 < len(run.times(priority=STATUS))


def test_a_429_on_typing_slows_only_typing_and_only_for_a_minute():
    run = Run()
    run.pacer.favour(Target(PRIVATE, "typing"), run.now)
    run.pacer.silence(PRIVATE, 3, run.now, statuses_only=True)
    run.submit(PRIVATE, ANSWER, "chatty", repeat=True)
    for _ in range(130):
        run.submit(PRIVATE, STATUS, "typing")
        run.wait(1)
    typing = run.times("typing")
    assert run.times("chatty") == list(range(131))
    assert (typing[0], in_minute_to(62, typing), in_minute_to(129, typing)) == (3, pytest.approx(33, abs=1), 60)
