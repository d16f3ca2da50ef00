from unittest.mock import Mock

import pytest

from actors.base import Tick
from actors.leader import session_aggregator
from actors.price_cache import PriceService
from actors.timers import Timers
from bridge.cards import events as e
from bridge.costs.prices import Prices
from bridge.leader.features.activity.aggregator import TASK_CARD
from bridge.protocol.methods import ReportActivity
from routing.callers import Author
from tests.leader.in_process import Profile


def aggregator_of(profile):
    wiring = profile.wiring.extended({PriceService: Mock(board=Mock(prices=Prices())), Timers: Mock()})
    return session_aggregator.SessionAggregator(Mock(), profile.seat, Mock(), wiring, Mock())


def test_the_first_card_waits_for_an_agent_that_has_only_opened_its_session(tmp_path):
    profile = Profile(tmp_path)
    actor = aggregator_of(profile)

    def card_after(*events):
        profile.send(profile.key, ReportActivity([*events]))
        actor.handle(profile.signals.pop())
        return profile.store.cards.wanted(profile.seat, Author.LEADER, TASK_CARD)

    assert card_after(e.NewSession(name="first")) is None
    assert "/taskcard full" in card_after(e.Agent(is_brief=True), e.State("idle"))["text"]


@pytest.mark.parametrize(("is_brief", "edited_at"), [(True, [8.5]), (False, [1.0, 5.0, 6.0])])
def test_a_quick_turn_edits_a_brief_card_once_and_a_full_one_at_each_change(tmp_path, monkeypatch, is_brief, edited_at):
    profile = Profile(tmp_path)
    monkeypatch.setattr(session_aggregator, "time", profile.clock)
    actor = aggregator_of(profile)
    reports = {
        0: [e.Agent(is_brief=is_brief), e.State("idle")],
        1: [e.State("active")],
        5: [e.State("idle")],
        6: [e.Call(dollars=1.0)],
    }
    first_drawn_at = {}

    while (now := profile.clock.monotonic()) < 60:
        if now in reports:
            profile.send(profile.key, ReportActivity(reports[now]))
        actor.handle(profile.signals.pop() if now in reports else Tick())
        card = profile.store.cards.wanted(profile.seat, Author.LEADER, TASK_CARD)
        first_drawn_at.setdefault(card["text"], now)
        profile.clock.now += 0.5

    assert [*first_drawn_at.values()] == [0.0, *edited_at] and "Idle</b> · ~$1.00" in card["text"]
