"""Work that arrives after its moment has passed. The actors are left out, so that each test sets the order itself."""

import pytest

from bridge.cards.events import Call as ModelCall
from bridge.config import ProfileConfig
from bridge.costs.prices import Prices
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.features.activity.aggregator import Aggregator
from bridge.leader.messages import Credential, Request
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.outbound.target_queue import Crew
from bridge.leader.reply import Reply
from bridge.leader.requests import RequestHandler
from bridge.leader.store import Store
from bridge.protocol import methods as c
from routing.calls import Accepted
from routing.failures import Refusal
from routing.methods import build_call
from routing.targets import Target

OWNER, THREAD = 7, 70


class Profile:
    """Keeps what would be handed to another actor, and stands in for Telegram."""

    def __init__(self, path):
        self.store, self.handed_on, self.calls = Store(path), [], []
        self.store.bot.set_owner(OWNER, "Owner")
        self.dispatcher = Dispatcher(self.store, self, Diagnostics("default"), set())
        self.desk = RequestHandler("1", ProfileConfig(), Crew(self.dispatcher), self)
        self.key = self.attach()
        self.seat = self.store.seats.named("agent").id
        self.store.seats.bind_thread(self.seat, Target(OWNER, THREAD), "agent")

    def ask(self, key, action):
        answers = []
        parts = action.render({}) if isinstance(action, c.LeaderMethod) else []
        self.desk.handle(Request(Credential(key), action, Reply(answers.append), parts))
        return answers

    def attach(self):
        return self.ask(None, c.Attach("agent", replace=True))[0]["result"]["key"]

    def wake(self, seat_id):
        pass

    def favour(self, target):
        pass

    def run_unpaced(self, errand):
        self.handed_on.append(errand)

    def fold(self, seat_id, submission, reply):
        self.handed_on.append(submission)

    def prices(self):
        return Prices()

    def save_price(self, model, price):
        raise NotImplementedError

    def call(self, call):
        self.calls.append(call.method)
        return Accepted(True)


@pytest.fixture
def profile(tmp_path):
    return Profile(tmp_path / "default.db")


def batch(update_id, text):
    message = {"message_id": update_id, "date": 1, "text": text, "message_thread_id": THREAD}
    return [{"update_id": update_id, "message": message | {"chat": {"id": OWNER}, "from": {"id": OWNER}}}]


@pytest.mark.parametrize(("is_replaced", "calls"), [(False, 2), (True, 0)])
def test_a_call_that_was_admitted_is_not_made_once_its_generation_has_ended(profile, is_replaced, calls):
    profile.store.ownership.add_tap(profile.seat, "tap")
    answers = [
        profile.ask(profile.key, build_call("answerCallbackQuery", {"callback_query_id": "tap"}, {})),
        profile.ask(profile.key, c.SendViewAction("typing")),
    ]
    if is_replaced:
        profile.attach()
    for errand in (*profile.handed_on, profile.dispatcher.statuses[profile.seat][0]):
        errand(profile)
    assert len(profile.calls) == calls and [each[0]["ok"] for each in answers] == [not is_replaced] * 2


def test_a_report_that_was_admitted_is_not_stored_once_its_generation_has_ended(profile):
    profile.ask(profile.key, c.ReportActivity([ModelCall(dollars=1)], cursor="stale"))
    profile.attach()
    with pytest.raises(Refusal, match="generation ended"):
        Aggregator(profile.dispatcher, profile.seat).fold(*profile.handed_on, Prices())
    assert profile.store.activities.cursor(profile.seat) is None


def test_a_turn_is_finished_only_by_the_generation_that_claimed_it(profile):
    profile.desk.intake.store(None, batch(1, "deploy"))
    turn_id = profile.ask(profile.key, c.QueueTurn((1,)))[0]["result"]
    finish = c.FinishTurn(turn_id=turn_id, text="done")
    assert profile.ask(profile.key, finish)[0]["reason"] == "stale-handle"
    profile.ask(profile.key, c.ClaimTurn())
    assert profile.ask(profile.attach(), finish)[0]["reason"] == "stale-handle"


def test_a_batch_that_arrives_twice_is_stored_once(profile):
    for _ in range(2):
        profile.desk.intake.store(None, batch(1, "deploy"))
    profile.desk.intake.store(2, batch(2, "next"))
    assert [each["message"]["text"] for each in profile.store.inbox.oldest(profile.seat, 9)] == ["deploy", "next"]
