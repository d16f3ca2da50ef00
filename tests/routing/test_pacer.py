import math
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.sandbox.flood import FloodControl, FloodLimits
from routing.pacer import QUIET_SECONDS, Pacer, Priority, Rates

PRIVATE, GROUP = 1, -1
ANSWER, CARD, STATUS = Priority


class Run:
    """Drives a pacer on a simulated clock, waking it only when it asks to be woken."""

    def __init__(self):
        self.now = 0.0
        self.pacer = Pacer(Rates(chat=1, group=0.33, bot=30), self.now)
        self.grants, self.drops = [], []
        self.repeating = set()
        self.wake_at = math.inf

    def submit(self, chat, priority, name, *, repeat=False):
        ticket = (chat, priority, name)
        if repeat:
            self.repeating.add(ticket)
        self.pacer.submit(chat, priority, ticket, self.now, is_hurried=name == "hurried")
        self.advance()

    def advance(self):
        plan = self.pacer.advance(self.now)
        assert plan.wake_at > self.now
        self.wake_at = plan.wake_at
        self.grants += [(self.now, *ticket) for ticket in plan.granted]
        self.drops += plan.dropped
        for ticket in self.repeating.intersection(plan.granted):
            self.submit(*ticket)

    def wait(self, seconds):
        until = self.now + seconds
        while self.wake_at <= until:
            self.now = self.wake_at
            self.advance()
        self.now = until

    def times(self, name):
        return [at for at, *_, granted in self.grants if granted == name]


loads = st.lists(
    st.tuples(st.sampled_from([0, 0, 0.01, 0.4, 1, 7]), st.sampled_from([PRIVATE, GROUP]), st.sampled_from(Priority)),
    max_size=80,
)


@given(loads)
def test_no_load_trips_the_flood_limits_and_only_statuses_are_dropped(load):
    run = Run()
    for number, (gap, chat, priority) in enumerate(load):
        run.wait(gap)
        run.submit(chat, priority, number)
    run.wait(1000)

    telegram = FloodControl(FloodLimits())
    for at, chat, *_ in run.grants:
        telegram.charge(chat, at)
    assert sorted(name for *_, name in run.grants + run.drops) == list(range(len(load)))
    assert {priority for _, priority, _ in run.drops} <= {STATUS}
    for queue in {(chat, priority) for _, chat, priority in load}:
        order = [name for _, chat, priority, name in run.grants if (chat, priority) == queue]
        assert order == sorted(order)


@given(loads, st.integers(0, 80), st.integers(1, 60))
def test_a_silenced_chat_gets_nothing_for_the_whole_wait(load, silenced_after, seconds):
    run = Run()
    began = granted_before = None
    for number, (gap, chat, priority) in enumerate(load):
        run.wait(gap)
        if number == silenced_after % len(load):
            began, granted_before = run.now, len(run.grants)
            run.pacer.silence(PRIVATE, seconds, run.now)
        run.submit(chat, priority, number)
    run.wait(1000)
    assert all(at >= began + seconds - 1e-6 for at, chat, *_ in run.grants[granted_before:] if chat == PRIVATE)
    assert run.pacer.waiting == 0


@given(st.integers(1, 30), st.lists(st.floats(2, 9), min_size=1, max_size=20))
def test_an_occasional_answer_never_waits_for_cards(cards, gaps):
    run = Run()
    for number in range(cards):
        run.submit(PRIVATE, CARD, f"card {number}", repeat=True)
    for number, gap in enumerate(gaps):
        run.wait(gap)
        run.submit(PRIVATE, ANSWER, number)
        run.wait(1 / 30)
        assert run.times(number)
    assert len(run.grants) >= int(run.now) - 1, "and the whole budget is used"


@given(st.integers(1, 8), st.integers(1, 8))
def test_threads_take_turns_and_cards_get_one_call_in_five(chatty, cards):
    run = Run()
    for number in range(cards):
        run.submit(PRIVATE, CARD, f"card {number}", repeat=True)
    for number in range(chatty):
        run.submit(PRIVATE, ANSWER, f"thread {number}", repeat=True)
    run.wait(300)
    kinds = [priority for _, _, priority, _ in run.grants]
    assert all(CARD in kinds[start : start + 5] for start in range(len(kinds) - 5))
    assert kinds.count(ANSWER) >= 0.79 * len(kinds)
    for kind in (ANSWER, CARD):
        shares = Counter(name for _, _, priority, name in run.grants if priority == kind).values()
        assert max(shares) - min(shares) <= 2


def test_a_status_goes_only_when_there_is_room():
    run = Run()
    run.submit(PRIVATE, ANSWER, "answer")
    run.submit(PRIVATE, STATUS, "crowded out")
    run.wait(5)
    run.submit(PRIVATE, STATUS, "shown")
    assert [name for *_, name in run.drops] == ["crowded out"] and run.times("shown") == [5]


def test_a_hurried_call_waits_three_slots_at_most_and_never_takes_more_than_half_from_a_long_line():
    run = Run()
    for thread in range(10):
        run.submit(PRIVATE, ANSWER, thread, repeat=True)
    run.submit(PRIVATE, CARD, "card", repeat=True)
    run.submit(PRIVATE, ANSWER, "hurried", repeat=True)
    run.wait(100)
    hurried = [at for at, _, _, name in run.grants if name == "hurried"]
    assert max(later - at for at, later in pairwise([0, *hurried, 100])) <= 3
    assert min(Counter(name for *_, name in run.grants)[thread] for thread in range(10)) >= 3


def test_a_429_halves_the_rate_until_a_minute_has_been_quiet():
    run = Run()
    run.submit(PRIVATE, ANSWER, "chatty", repeat=True)
    for _ in range(3):
        run.pacer.silence(PRIVATE, 5, run.now)
    run.wait(200)
    gaps = {at: later - at for at, later in pairwise(run.times("chatty")[1:])}
    assert min(gaps) == 5
    assert all(gap == pytest.approx(2 if at < 5 + QUIET_SECONDS else 1) for at, gap in gaps.items())


def test_a_refund_lets_the_next_ticket_have_the_unused_call():
    run = Run()
    run.submit(PRIVATE, ANSWER, "withdrawn")
    run.submit(PRIVATE, ANSWER, "next")
    run.pacer.correct(PRIVATE, 0, run.now)
    run.advance()
    run.wait(0.1)
    assert run.times("next")


def test_an_album_costs_a_call_for_each_of_its_messages():
    run = Run()
    run.submit(PRIVATE, ANSWER, "album")
    run.pacer.correct(PRIVATE, 10, run.now)
    run.submit(PRIVATE, ANSWER, "next")
    run.wait(20)
    assert run.times("next") == [10]
