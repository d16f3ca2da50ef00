"""Work that arrives after its moment has passed. The actors are left out, so that each test sets the order itself."""

import pytest

from bridge.cards.events import Call as ModelCall
from bridge.costs.prices import Prices
from bridge.leader.messages import DirectCall, ShowStatus
from bridge.leader.outbound.sender import Sender
from bridge.protocol import methods as c
from routing.calls import Accepted
from routing.failures import Refusal
from routing.methods import build_call


class Telegram:
    def __init__(self):
        self.calls = []

    def call(self, call):
        self.calls.append(call.method)
        return Accepted(True)


@pytest.mark.parametrize(("is_replaced", "calls"), [(False, 2), (True, 0)])
def test_a_call_that_was_admitted_is_not_made_once_its_generation_has_ended(profile, is_replaced, calls):
    profile.store.ownership.add_tap(profile.seat, "tap")
    answers = [
        profile.send(profile.key, build_call("answerCallbackQuery", {"callback_query_id": "tap"}, {})),
        profile.send(profile.key, c.SendViewAction("typing")),
    ]
    if is_replaced:
        profile.attach()
    telegram = Telegram()
    for signal in profile.signals:
        if isinstance(work := signal.status if isinstance(signal, ShowStatus) else signal, DirectCall):
            profile.wiring.get(Sender).run_direct(work, telegram)
    assert len(telegram.calls) == calls and [each[0]["ok"] for each in answers] == [not is_replaced] * 2


def test_a_report_that_was_admitted_is_not_stored_once_its_generation_has_ended(profile):
    profile.send(profile.key, c.ReportActivity([ModelCall(dollars=1)], cursor="stale"))
    report = profile.signals.pop()
    profile.attach()
    with pytest.raises(Refusal, match="generation ended"):
        profile.aggregator().fold(report, Prices())
    assert profile.store.activities.cursor(profile.seat) is None


def test_a_turn_is_finished_only_by_the_generation_that_claimed_it(profile):
    profile.receive(None, 1, "deploy")
    turn_id = profile.send(profile.key, c.QueueTurn((1,)))[0]["result"]
    finish = c.FinishTurn(turn_id=turn_id, text="done")
    assert profile.send(profile.key, finish)[0]["reason"] == "stale-handle"
    profile.send(profile.key, c.ClaimTurn())
    assert profile.send(profile.attach(), finish)[0]["reason"] == "stale-handle"


def test_a_batch_that_arrives_twice_is_stored_once(profile):
    for _ in range(2):
        profile.receive(None, 1, "deploy")
    profile.receive(2, 2, "next")
    assert [each["message"]["text"] for each in profile.store.inbox.oldest(profile.seat, 9)] == ["deploy", "next"]
