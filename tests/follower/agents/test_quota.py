"""The subscription's quota: reading it, the warning near a limit, and the wait at one."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bridge.follower.agents import events
from bridge.follower.agents.acp import quota_json
from bridge.follower.agents.events import Option, QuotaRead, RateLimit
from bridge.follower.agents.incoming.inbox import CommandTyped
from bridge.follower.agents.state import ports, quota
from bridge.follower.agents.state.memory import SessionMemory
from bridge.follower.agents.state.running_turn import GO_ON
from tests.follower.agents.test_state import AT_QUOTA, PROGRAM, FakeWorld, working_world

HOUR = 3600
PASSING = events.TurnFailed("API Error: 429 Too many requests", rate_limit=RateLimit())


def meter(world, used, resets_in, pool="plan"):
    resets_at = resets_in and world.clock + resets_in
    return events.Meter(f"{pool}/five_hour", pool, "5-hour limit", used, resets_at, used >= 100)


def restarted(world):
    again = FakeWorld(**msgspec.structs.asdict(SessionMemory.read(json.loads(json.dumps(world.note)), PROGRAM)))
    again.clock = world.clock
    again.open()
    return again


def is_waiting_after(world, seconds):
    """The timers know nothing of these seconds, as after a laptop's sleep."""
    world.clock += seconds
    for due in [each for each in world.pending if isinstance(each, ports.QuotaDue)]:
        world.pending.remove(due)
        world.tell(due)
    return world.machine.turns.state == "waiting for its quota"


def try_again(world, ending):
    world.claim()
    world.drain()
    world.end_turn(ending)
    return world.answers[-1]


def waiting_world(resets_in=HOUR):
    """As Claude tells of it: a meter, the error as words, and a rate limit that might be any."""
    world = working_world()
    world.tell(QuotaRead((meter(world, 100, resets_in),)))
    world.tell(events.TextChunk("You've hit your limit"))
    world.end_turn(events.TurnFailed("Internal error: You've hit your limit", rate_limit=RateLimit()))
    return world


def test_each_window_has_one_warning_across_restarts():
    world = working_world()
    for used in (89, 90, 95):
        world.tell(QuotaRead((meter(world, used, HOUR),)))
    [warning] = world.notices
    assert "5-hour limit: 90% used" in warning and f'<tg-time unix="{int(world.clock + HOUR)}"' in warning

    world = restarted(world)
    world.tell(QuotaRead((meter(world, 96, HOUR + 1),)))
    assert not world.notices
    world.clock += 5 * HOUR
    world.tell(QuotaRead((meter(world, 96, -HOUR),)))
    world.tell(QuotaRead((meter(world, 91, HOUR),)))
    assert ["91% used" in each for each in world.notices] == [True]


def test_a_meter_with_no_reset_is_warned_of_again_only_after_it_has_fallen():
    world = working_world()
    for used in (92, 88, 93, 2, 94):
        world.tell(QuotaRead((meter(world, used, None),)))
    assert len(world.notices) == 2


def test_the_wait_has_one_notice_and_ends_at_the_reset_through_a_restart_and_a_sleep():
    world = waiting_world()
    [answer] = world.answers
    assert (answer.is_paused, answer.rings, answer.markdown, answer.resume_with) == (True, True, "", None)
    assert f'<tg-time unix="{int(world.clock + HOUR)}"' in answer.problem and not world.notices

    world = restarted(world)
    world.tell(CommandTyped("status"))
    assert "5-hour limit reached" in world.notices.pop() and is_waiting_after(world, HOUR - 1)
    assert not is_waiting_after(world, 1 + quota.MARGIN_SECONDS)
    assert max(world.delays) <= quota.LOOK_SECONDS and not world.notices


def test_a_task_that_had_begun_is_told_to_go_on():
    world = working_world()
    world.tell(events.TextChunk("Half of it. "))
    world.tell(events.TextChunk(f"{AT_QUOTA.error}\n\n"))
    world.end_turn(AT_QUOTA)
    [answer] = world.answers
    assert (answer.markdown.strip(), answer.resume_with) == ("Half of it.", GO_ON + world.prompts[0])


@pytest.mark.parametrize("resets_in", [None, -HOUR, 1], ids=["unknown", "past", "always just ahead"])
def test_a_reset_that_is_no_use_means_a_back_off_with_no_new_notice(resets_in):
    world, waits = working_world(), []

    def refusal():
        return replace(AT_QUOTA, rate_limit=RateLimit(True, "", resets_in and world.clock + resets_in))

    world.end_turn(refusal())
    for _ in range(8):
        waits.append(world.note["quota_wait"]["try_at"] - world.clock)
        assert is_waiting_after(world, waits[-1] - 1) and not is_waiting_after(world, 1)
        assert try_again(world, refusal()).problem == ""
    assert waits[1:] == [120, 240, 480, 960, 1920, HOUR, HOUR] and world.answers[0].problem and not world.notices


def test_a_reset_that_is_far_off_is_checked_sooner_and_a_reading_with_room_ends_the_wait():
    assert not is_waiting_after(waiting_world(resets_in=100 * HOUR), quota.LONGEST_WAIT)
    world = waiting_world()
    reads = world.quota_reads
    assert is_waiting_after(world, quota.READ_SECONDS) and world.quota_reads == reads + 1
    world.tell(QuotaRead(()))
    assert is_waiting_after(world, 0)
    world.tell(QuotaRead((meter(world, 0, HOUR),)))
    assert not is_waiting_after(world, 0)


def test_a_pool_has_room_at_its_last_reset_and_another_pools_does_not_count():
    world = working_world()
    week = replace(meter(world, 100, 3 * HOUR), key="plan/week", label="Weekly limit")
    world.tell(QuotaRead((meter(world, 100, HOUR), week, meter(world, 100, 50 * HOUR, "opus"))))
    world.end_turn(AT_QUOTA)
    assert is_waiting_after(world, 2 * HOUR) and not is_waiting_after(world, 2 * HOUR)


def test_another_model_is_tried_at_once_and_the_owner_hears_if_it_has_no_room():
    world = waiting_world()
    world.tell(events.Chosen("model", Option("large", "Large")))
    assert not is_waiting_after(world, 0)
    answer = try_again(world, AT_QUOTA)
    assert "5-hour limit reached" in answer.problem and not answer.rings and is_waiting_after(world, 0)


def test_a_wait_after_work_was_done_is_news_again():
    world = waiting_world()
    is_waiting_after(world, 2 * HOUR)
    world.claim()
    world.drain()
    world.tell(events.ToolChanged(events.ToolCall("1"), is_new=True))
    world.end_turn(AT_QUOTA)
    assert [answer.rings for answer in world.answers] == [True, True]


def test_a_passing_rate_limit_is_an_ordinary_error():
    world = working_world()
    world.tell(QuotaRead((meter(world, 40, HOUR), meter(world, 100, -1, "opus"))))
    world.tell(events.TextChunk(PASSING.error))
    world.end_turn(PASSING)
    [answer] = world.answers
    assert (answer.retryable, answer.is_paused, answer.markdown) == (True, False, "") and not is_waiting_after(world, 0)


def test_meters_are_named_and_credits_are_none():
    pools = [
        {"poolId": "codex", "meters": [{"usedPercent": 100, "window": "PT5H"}, {"usedPercent": 7, "window": "P7D"}]},
        {"poolId": "opus", "label": "Opus weekly", "meters": [{"usedPercent": 100, "window": "P7D", "status": "ok"}]},
        {"poolId": "credits", "state": "exhausted", "meters": [{"remaining": 0, "status": "exceeded"}]},
    ]
    read = quota_json.read_quota({"pools": pools}, None)
    assert [(each.label, each.used_percent, each.is_exhausted) for each in read.meters] == [
        ("5-hour limit", 100, True),
        ("Weekly limit", 7, False),
        ("Opus weekly", None, False),
    ]


FIELDS = st.sampled_from(["usedPercent", "used", "limit", "window", "resetsAt", "status", "label"])
VALUES = st.none() | st.floats() | st.integers() | st.text(max_size=5) | st.sampled_from(["PT5H", "9999-01-01"])


@given(st.lists(st.dictionaries(FIELDS, VALUES), max_size=12))
def test_whatever_an_agent_says_of_its_quota_the_leader_takes(meters):
    world = working_world()
    world.tell(quota_json.read_quota({"pools": [{"meters": meters}]}, None))
    if shown := world.machine.turns.quota.for_card:
        assert msgspec.convert(msgspec.to_builtins(shown), type(shown)) == shown
