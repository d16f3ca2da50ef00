"""When schedules run, on a clock that the test sets."""

from contextlib import closing
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.leader.features.schedules.runs import ScheduledRuns
from bridge.leader.features.schedules.times import next_match
from bridge.leader.prompt_queue import PromptQueue
from bridge.leader.restore import prepare_restored
from bridge.leader.store import Store
from bridge.protocol import methods
from bridge.protocol.launching import Goal
from tests.leader.in_process import NOON, Profile
from tests.leader.test_launched_agents import Machine

MINUTE, HOUR, DAY = 60, 3600, 24 * 3600
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def profile(tmp_path):
    profile = Profile(tmp_path, time_zone=BERLIN.key)
    with closing(profile.store):
        yield profile


def at(*parts, **options):
    return datetime(*parts, tzinfo=BERLIN, **options).timestamp()


def say(profile, text):
    profile.owner_says(text)
    return profile.deliver()[-1]


def tap(profile, message, label):
    [data] = (
        b["callback_data"] for row in message["reply_markup"]["inline_keyboard"] for b in row if b["text"] == label
    )
    profile.tap(data)
    return profile.deliver()[-1]


def shown_at(profile, moment, *, is_read=True):
    """What the thread gets at that time."""
    profile.clock.now = moment
    with profile.store.transaction():
        profile.wiring.get(ScheduledRuns).run_due()
        shown = profile.deliver()
        profile.wiring.get(PromptQueue).hand_over_shown()
        if is_read:
            profile.store.inbox.drop_seat(profile.seat)
    return shown


def test_one_missed_in_sleep_runs_once_and_says_that_it_is_late(profile):
    confirmed = say(profile, "/every weekday 9:00 Triage <new> issues")["text"]
    assert "Every weekday at 09:00, Europe/Berlin time" in confirmed
    assert f'<tg-time unix="{at(2027, 1, 18, 9):.0f}"' in confirmed
    assert shown_at(profile, at(2027, 1, 18, 8, 59)) == []
    assert ["Late" in each["text"] for each in shown_at(profile, at(2027, 1, 18, 9))] == [False]
    [late] = shown_at(profile, at(2027, 1, 21, 15))
    assert f'Late: it was due <tg-time unix="{at(2027, 1, 19, 9):.0f}"' in late["text"]
    assert shown_at(profile, at(2027, 1, 22, 8, 59)) == []


def test_runs_do_not_pile_up_behind_one_that_is_unread_waiting_running_or_paused(profile):
    say(profile, "/every 1h Check")
    assert len(shown_at(profile, NOON + HOUR, is_read=False)) == 1
    steps = (methods.ListTurns(), methods.QueueTurn((1,)), methods.ClaimTurn())
    for hours, step in enumerate((*steps, methods.FinishTurn(turn_id=1, paused=True, resume_with="Go on")), 2):
        profile.call(step)
        assert shown_at(profile, NOON + hours * HOUR, is_read=False) == []
    profile.call(methods.DropTurn(1))
    assert shown_at(profile, NOON + 5.5 * HOUR) == []
    assert "Skipped 4 runs" in shown_at(profile, NOON + 6 * HOUR)[0]["text"]


def test_a_run_wakes_a_parked_agent(profile):
    machine = Machine(profile)
    machine.start(profile.seat)
    say(profile, "/at 1h Check")
    assert profile.call(methods.Park())
    assert machine.record().goal == Goal.PARKED
    shown_at(profile, NOON + HOUR)
    assert machine.record().goal == Goal.RUNNING


def test_a_run_waits_for_its_cap(profile):
    say(profile, "/at 1m Check")
    say(profile, "/budget daily 0")
    shown = [*shown_at(profile, NOON + MINUTE), *shown_at(profile, NOON + HOUR)]
    assert not any("Check" in each["text"] for each in shown)
    say(profile, "/budget daily off")
    assert "Late" in shown_at(profile, NOON + HOUR)[0]["text"]
    assert profile.store.schedules.all() == []


def test_after_an_unanswered_week_it_asks_and_spends_nothing_until_the_answer(profile):
    say(profile, "/every 1d Report")
    for day in range(1, 11):
        assert "Should this go on" not in shown_at(profile, NOON + day * DAY)[0]["text"]
        if day == 3:
            profile.owner_says("thanks")
    [question] = shown_at(profile, NOON + 11 * DAY)
    assert "Should this go on" in question["text"]
    assert "disable_notification" not in question
    assert "Paused" in say(profile, "/schedules")["text"]
    assert shown_at(profile, NOON + 40 * DAY) == []
    tap(profile, question, "Go on")
    assert [len(shown_at(profile, NOON + day * DAY)) for day in (40, 40.5, 41)] == [1, 0, 1]


def test_the_list_removes_and_the_limit_holds(profile):
    for number in range(1, 16):
        say(profile, f"/at {number}h job {number} {'🙂' * 80}")
    assert "which is the limit" in say(profile, "/at 1h more")["text"]
    listed = say(profile, "/schedules")
    left = tap(profile, listed, "Remove 2")
    assert (left["parse_mode"], left["text"].count("Next run"), "Removed “job 2 " in left["text"]) == ("HTML", 14, True)
    assert "already" in tap(profile, listed, "Remove 2")["text"]


def test_schedules_follow_a_rename_and_go_with_the_name(profile):
    say(profile, "/every 1h Check")
    profile.send(None, methods.RenameFollower("agent", "shop"))
    assert [each["name"] for each in profile.send(None, methods.ListSchedules())[0]["result"]] == ["shop"]
    profile.call(methods.Detach())
    profile.send(None, methods.RemoveFollower("shop"))
    assert profile.has_said("shop was removed, and 1 schedule with it:\n“Check”")
    assert profile.store.schedules.all() == []


def test_a_follower_keeps_its_own_command_of_the_same_name(profile):
    profile.store.seats.set_commands(profile.seat, [{"command": "at", "description": "Its own"}])
    profile.owner_says("/at 1h Check")
    assert (profile.store.inbox.depth(profile.seat), profile.store.schedules.all()) == (1, [])


@pytest.mark.parametrize("is_replaced_readable", [True, False])
def test_a_restore_runs_nothing_again_and_loses_nothing_newer(profile, tmp_path, is_replaced_readable):
    say(profile, "/at 1h once")
    say(profile, "/every 1h hourly")
    profile.store.run("VACUUM INTO ?", str(tmp_path / "backup.db"))
    assert len(shown_at(profile, NOON + HOUR)) == 2
    say(profile, "/at 3h newer")
    profile.call(methods.QueuePrompt("unshown"))
    profile.store.run("VACUUM INTO ?", str(tmp_path / "replaced.db"))
    prepare_restored(tmp_path / "backup.db", tmp_path / "replaced.db" if is_replaced_readable else None)
    with closing(Store(tmp_path / "backup.db")) as store:
        running = {each.text: each.due_at - NOON for each in store.schedules.all() if not each.is_paused}
        assert running == ({"hourly": 2 * HOUR, "newer": 4 * HOUR} if is_replaced_readable else {})
        assert len(store.prompts.names_at(profile.seat)) == is_replaced_readable
        asked = store.operations.part(store.operations.all()[-1].id, 0).params
        assert "Go on with 1" in str(asked["reply_markup"])


@given(st.sampled_from([at(2027, 3, 27), at(2027, 10, 30)]), st.integers(0, 4), st.sampled_from([0, 30]))
def test_a_daily_rule_runs_once_a_day_across_daylight_saving(start, hour, minute):
    polled = (next_match(f"{minute} {hour} * * *", BERLIN, start - 1 + step * 20 * MINUTE) for step in range(3 * 70))
    days = [datetime.fromtimestamp(each, BERLIN).toordinal() for each in sorted(set(polled))]
    assert {later - earlier for earlier, later in pairwise(days)} == {1}


def test_a_repeated_hour_never_gives_a_time_in_the_past():
    assert next_match("30 2 * * *", BERLIN, at(2027, 10, 31, 2, 10, fold=1)) == at(2027, 11, 1, 2, 30)


@settings(max_examples=15)
@given(st.sampled_from(["0 * * * *", "1h"]), st.lists(st.integers(-90, 200), min_size=5, max_size=15), st.booleans())
def test_however_the_clock_is_set_no_run_repeats_and_the_schedule_goes_on(tmp_path_factory, when, jumps, was_wrong):
    folder = tmp_path_factory.mktemp("profile")
    profile = Profile(folder, time_zone=BERLIN.key)
    with closing(profile.store):
        say(profile, f"/every {when} Check")
        now, served, forward = NOON, [], 0
        for minutes in jumps:
            [before] = profile.store.schedules.all()
            now, forward = now + minutes * MINUTE, forward + max(minutes, 0)
            shown = shown_at(profile, now)
            assert len(shown) <= 1
            assert shown_at(profile, now) == []
            served += [before.due_at for _ in shown]
        assert len(served) <= forward / 60 + (when != "1h") * sum(minutes < 0 for minutes in jumps)
        assert when == "1h" or served == sorted(set(served))
        if was_wrong:
            for hours in (1, 2):
                say(profile, "/schedules")
                assert len(shown_at(profile, now + 365 * DAY + hours * HOUR)) == 1
            assert shown_at(profile, now) == []
        latest = now if was_wrong else max([now, *served])
        assert len(shown_at(profile, latest + HOUR)) == 1
