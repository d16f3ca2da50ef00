"""Who goes next."""

from collections import Counter
from itertools import pairwise

from hypothesis import example, given, settings
from hypothesis import strategies as st

from routing.pacer import Priority
from routing.targets import Target
from tests.routing.simulation import ANSWER, CARD, GROUP, PRIVATE, PROGRESS, SIGN, STATUS, Run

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
    run.wait(2000)

    dropped = [demand.target.thread_id for demand in run.drops]
    assert sorted([each.name for each in run.sent] + dropped) == list(range(len(load)))
    assert {demand.priority for demand in run.drops} <= {STATUS}
    for queue in {(chat, priority) for _, chat, priority in load}:
        order = [each.name for each in run.sent if (each.chat, each.priority) == queue]
        assert order == sorted(order)


@given(loads, st.integers(0, 80), st.integers(1, 60))
def test_a_silenced_chat_gets_nothing_for_the_whole_wait(load, silenced_after, seconds):
    run = Run()
    began = sent_before = None
    for number, (gap, chat, priority) in enumerate(load):
        run.wait(gap)
        if number == silenced_after % len(load):
            began, sent_before = run.now, len(run.sent)
            run.pacer.silence(PRIVATE, seconds, run.now)
        run.submit(chat, priority, number)
    run.wait(2000)
    assert all(each.at >= began + seconds - 1e-6 for each in run.sent[sent_before:] if each.chat == PRIVATE)
    assert run.pacer.waiting(*Priority) == 0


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


@settings(max_examples=15)
@example(1, 8)
@example(8, 1)
@example(8, 8)
@given(st.integers(1, 8), st.integers(1, 8))
def test_in_a_group_that_answers_keep_full_threads_take_turns_and_cards_get_one_call_in_five(chatty, cards):
    run = Run()
    for number in range(cards):
        run.submit(GROUP, CARD, f"card {number}", repeat=True)
    for number in range(chatty):
        run.submit(GROUP, ANSWER, f"thread {number}", repeat=True)
    run.wait(900)
    kinds = [each.priority for each in run.sent]
    assert all(CARD in kinds[start : start + 5] for start in range(len(kinds) - 5))
    assert kinds.count(ANSWER) >= 0.79 * len(kinds)
    for kind in (ANSWER, CARD):
        shares = Counter(each.name for each in run.sent if each.priority == kind).values()
        assert max(shares) - min(shares) <= 2


@given(st.integers(2, 20))
def test_the_thread_that_the_owner_last_used_gets_the_most_and_no_other_starves(threads):
    run = Run()
    for thread in range(threads):
        run.submit(PRIVATE, CARD, thread, repeat=True)
    for favoured in (0, threads - 1):
        run.pacer.favour(Target(PRIVATE, favoured), run.now)
        run.sent.clear()
        run.wait(600)
        shares = Counter(each.name for each in run.sent)
        assert shares.pop(favoured) >= max(0.49 * len(run.sent), 1.5 * max(shares.values()))
        assert len(shares) == threads - 1 and max(shares.values()) - min(shares.values()) <= 1


def test_a_hurried_call_waits_two_slots_at_most_and_never_takes_more_than_half_from_a_long_line():
    run = Run()
    for thread in range(10):
        run.submit(PRIVATE, ANSWER, thread, repeat=True)
    run.submit(PRIVATE, ANSWER, "hurried", repeat=True, is_hurried=True)
    run.wait(100)
    assert max(later - at for at, later in pairwise([0, *run.times("hurried"), 100])) <= 2
    assert min(len(run.times(thread)) for thread in range(10)) >= 4


def test_a_grant_that_had_nothing_to_send_costs_nothing():
    run = Run()
    run.stalled = []
    run.submit(PRIVATE, ANSWER, "withdrawn")
    [withdrawn], run.stalled = run.stalled, None
    run.submit(PRIVATE, ANSWER, "next")
    run.pacer.settle(withdrawn, 0, run.now)
    run.advance()
    run.wait(0.1)
    assert run.times("next") and run.pacer.allowances(run.now)[0].last_minute == 1


def test_an_album_holds_up_the_next_album_and_nothing_else():
    run = Run()
    run.submit(PRIVATE, ANSWER, "album", is_album=True)
    run.pacer.count_album(PRIVATE, 10, run.now)
    run.submit(PRIVATE, ANSWER, "next album", is_album=True)
    run.submit(PRIVATE, ANSWER, "approval")
    run.wait(20)
    assert (run.times("approval"), run.times("next album")) == ([1], [10])
    assert run.pacer.allowances(run.now)[0].last_minute == 12


def test_an_album_in_a_group_counts_each_message_towards_the_minute():
    run = Run()
    run.submit(GROUP, ANSWER, "album", is_album=True)
    run.pacer.count_album(GROUP, 10, run.now)
    run.submit(GROUP, ANSWER, "answers", repeat=True)
    run.wait(59)
    assert run.times("answers")[0] < 4 and len(run.times("answers")) == 10


@given(st.integers(1, 20), st.lists(st.floats(25, 60), max_size=15))
def test_the_progress_that_the_owner_is_watching_is_never_ten_seconds_old_and_others_get_the_rest(threads, gaps):
    run = Run()
    run.pacer.favour(Target(PRIVATE, "watched"), run.now)
    for thread in ("watched", *range(threads)):
        run.submit(PRIVATE, PROGRESS, thread, repeat=True)
        run.submit(PRIVATE, CARD, thread, repeat=True)
    for gap in (*gaps, 900):
        run.submit(PRIVATE, ANSWER, "answer")
        run.submit(PRIVATE, SIGN, "last line")
        run.wait(gap)
    assert max(later - at for at, later in pairwise(run.times("watched", PROGRESS))) < 10
    background = sorted(run.times(priority=PROGRESS) + run.times(priority=CARD))
    assert all(later - at >= 60 - 1e-6 for at, later in zip(background, background[12:], strict=False))
    assert all(run.times(thread, PROGRESS) and run.times(thread, CARD) for thread in range(threads))


def test_a_sign_of_a_prompt_goes_before_any_card_and_after_any_answer():
    run = Run()
    run.submit(PRIVATE, ANSWER, "first")
    for priority in (CARD, PROGRESS, SIGN, ANSWER):
        run.submit(PRIVATE, priority, "later")
    run.wait(2)
    assert [each.priority for each in run.sent] == [ANSWER, ANSWER, SIGN]


def test_progress_changes_lanes_with_the_thread_that_the_owner_uses():
    run = Run()
    for thread in range(8):
        run.submit(PRIVATE, PROGRESS, thread, repeat=True)
    for watched in (3, 7):
        run.pacer.favour(Target(PRIVATE, watched), run.now)
        run.advance()
        run.wait(60)
        run.sent.clear()
        run.wait(150)
        assert len(run.times(watched)) == 20


def test_five_turns_that_end_together_do_not_stall_the_progress_that_is_watched():
    run = Run()
    run.pacer.favour(Target(PRIVATE, "watched"), run.now)
    for thread in ("watched", *range(4)):
        run.submit(PRIVATE, PROGRESS, thread, repeat=True)
    run.wait(120)
    for priority in [ANSWER, SIGN, SIGN] * 5:
        run.submit(PRIVATE, priority, "ending")
        run.wait(1.5)
    run.wait(120)
    assert max(later - at for at, later in pairwise(run.times("watched"))) < 10


def test_the_watched_progress_does_not_wait_for_the_burst_to_fill_after_an_answer():
    run = Run()
    run.pacer.favour(Target(PRIVATE, "watched"), run.now)
    run.submit(PRIVATE, PROGRESS, "watched", repeat=True)
    run.wait(7.4)
    run.submit(PRIVATE, ANSWER, "ending")
    run.submit(PRIVATE, SIGN, "ending")
    run.wait(1.1)
    assert len(run.times("watched")) == 2


@given(st.floats(0, 90))
def test_progress_that_begins_to_be_watched_does_not_wait_for_the_share_that_cards_have_used(seconds):
    run = Run()
    for thread in range(5):
        run.submit(PRIVATE, CARD, thread, repeat=True)
    run.wait(seconds)
    run.pacer.favour(Target(PRIVATE, "watched"), began := run.now)
    run.submit(PRIVATE, PROGRESS, "watched", repeat=True)
    run.wait(180)
    assert max(later - at for at, later in pairwise([began, *run.times("watched")])) < 9
    assert sum(run.now - each.at < 60 - 1e-6 for each in run.sent) <= 12
