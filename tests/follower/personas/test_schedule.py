from types import SimpleNamespace

import pytest

from bridge.follower.personas.messages import Member, Said
from bridge.follower.personas.schedule import Schedule
from bridge.follower.personas.settings import Conduct

SAID = Said(1, 0, Member(5, "Member"))


@pytest.fixture
def schedule():
    return Schedule(SimpleNamespace(conduct=Conduct(burst=1, cooldown=30), keeps_warm=True))


def test_a_turn_waits_for_the_end_of_its_senders_burst_but_not_for_ever(schedule):
    schedule.address(5, 100)
    schedule.hear(6, 100.9)
    assert schedule.starts_at() == 101
    schedule.hear(5, 100.5)
    assert schedule.starts_at() == 101.5
    schedule.address(6, 104.8)
    assert schedule.starts_at() == 105


def test_addresses_during_a_turn_become_one_more(schedule):
    schedule.address(5, 0)
    schedule.start(0)
    for now in (2, 3):
        schedule.address(5, now)
    assert schedule.starts_at() is None
    schedule.finish(9, is_due=True)
    assert schedule.starts_at() == 4
    schedule.start(0)
    schedule.finish(10, is_due=False)
    assert schedule.starts_at() is None


def test_a_busy_or_cooling_persona_drops_a_chance_but_never_an_address(schedule):
    schedule.sample(SAID, 0)
    schedule.sample(Said(2, 0, SAID.author), 0.5)
    assert schedule.start(0) == SAID
    schedule.sample(SAID, 2)
    schedule.finish(10, is_due=False)
    schedule.sample(SAID, 39)
    assert schedule.starts_at() is None
    schedule.address(5, 20)
    assert (schedule.starts_at(), schedule.start(0)) == (21, None)
    schedule.finish(39, is_due=False)
    schedule.sample(SAID, 40)
    assert schedule.start(0) == SAID


def test_failures_back_off_and_the_providers_own_wait_is_obeyed(schedule):
    waits = []
    for asked in (0, 0, 0, 90, *[0] * 2000):
        schedule.start(0)
        schedule.finish(0, is_due=True, retry_after=asked)
        waits.append(schedule.starts_at())
    assert (waits[:4], waits[-1]) == ([1, 2, 4, 90], 60)


def test_a_cache_is_refreshed_once_after_the_latest_turn(schedule):
    assert schedule.refreshes_at() is None
    for now in (0, 600):
        schedule.start(now)
        schedule.finish(now + 5, is_due=False)
    assert schedule.refreshes_at() == 600 + 55 * 60
    schedule.start_refresh()
    schedule.finish(4000, is_due=False)
    assert (schedule.refreshes_at(), schedule.starts_at()) == (None, None)
