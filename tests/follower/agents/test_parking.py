"""When a follower asks to park, and what it makes sure of first."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from actors.follower import parking
from actors.follower.console import Leaving
from actors.follower.parking import NotParked, ParkAsked, Parking


@pytest.fixture
def follower(monkeypatch):
    """The actor's surroundings, with a clock that a test sets. Its `parking` has been idle for ten seconds."""
    around = MagicMock(now=100.0)
    around.calls.console.park_after = 60
    around.reviewer.ask.return_value = False
    monkeypatch.setattr(parking, "time", SimpleNamespace(monotonic=lambda: around.now))
    around.parking = Parking(around.address, around.reviewer, around.calls, around.metering, around.timers)
    around.parking.review(is_idle=True)
    around.now += 10
    return around


def try_to_park(follower):
    follower.parking.take(ParkAsked())
    follower.parking.review(is_idle=True)
    follower.calls.in_order.put.call_args.args[0]()


def test_only_unbroken_idleness_counts_and_a_request_to_a_busy_agent_lapses(follower):
    follower.parking.take(ParkAsked())
    follower.parking.review(is_idle=False)
    for seconds, tries in ((0, 0), (59, 0), (1, 1), (1, 1)):
        follower.now += seconds
        follower.parking.review(is_idle=True)
        assert follower.calls.in_order.put.call_count == tries


def test_the_spend_is_stored_before_the_attachment_ends(follower):
    try_to_park(follower)
    steps = ["metering.report_all", "calls.client.call_patiently", "calls.console.leave"]
    assert [name for name, *_ in follower.mock_calls if name in steps] == steps
    follower.calls.console.leave.assert_called_once_with(Leaving.PARKED)


@pytest.mark.parametrize("hindrance", ["a late command", "a review command", "an unsent report", "the leader"])
def test_it_stays_and_goes_on_metering(follower, hindrance):
    follower.address.ask.side_effect = lambda _: follower.parking.review(is_idle=hindrance != "a late command")
    follower.reviewer.ask.return_value = hindrance == "a review command"
    follower.metering.report_all.return_value = hindrance != "an unsent report"
    follower.calls.client.call_patiently.return_value = hindrance != "the leader"
    try_to_park(follower)
    assert follower.metering.go_on.called and not follower.calls.console.leave.called
    follower.address.tell.assert_called_once_with(NotParked())
