"""A message is steered, queued or held, whatever happens in between."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from bridge.protocol import methods
from tests.leader.in_process import Profile


def offer(profile, text):
    profile.owner_says(text)
    update = profile.store.inbox.oldest(profile.seat, 100)[-1]
    return profile.call(methods.SteerTurn((update["update_id"],)))


def claim(profile):
    return profile.call(methods.ClaimTurn())


def words(turn):
    return [message["text"] for message in turn["messages"]]


def waiting(profile):
    return [(turn["state"], *words(turn)) for turn in profile.call(methods.ListTurns())]


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.profile = Profile(Path(self.folder.name))
        self.sent, self.given, self.running, self.steering = [], [], None, []

    @rule(is_command=st.booleans())
    def say(self, is_command):
        self.sent.append(text := f"{'/queue ' if is_command else ''}{len(self.sent)}")
        turn = offer(self.profile, text)
        assert (turn["state"] == "steering") == bool(self.running and not is_command)
        self.steering += [turn] if turn["state"] == "steering" else []

    @precondition(lambda self: not self.running)
    @rule()
    def claim(self):
        if turn := claim(self.profile):
            assert not self.steering
            self.running = turn
            self.given += words(turn)

    @precondition(lambda self: self.steering)
    @rule(outcome=st.sampled_from(["steered", "queued", "held"]))
    def settle(self, outcome):
        turn = self.steering.pop(0)
        assert self.profile.call(methods.SettleSteering(turn["id"], outcome))
        assert not self.profile.call(methods.SettleSteering(turn["id"], "queued"))
        self.given += words(turn) if outcome == "steered" else []

    @precondition(lambda self: self.running)
    @rule()
    def finish(self):
        self.profile.call(methods.FinishTurn(turn_id=self.running["id"], text="Done"))
        self.running = None

    @rule()
    def stop(self):
        self.profile.call(methods.HoldTurns())

    @rule()
    def release(self):
        self.profile.call(methods.ReleaseTurns(10**6))

    @rule()
    def kill(self):
        self.profile.key, self.running, self.steering = self.profile.attach(), None, []

    @invariant()
    def each_message_is_in_one_place(self):
        kept = [text for state, *texts in waiting(self.profile) if state != "running" for text in texts]
        assert sorted(self.given + kept) == sorted(self.sent)

    def teardown(self):
        self.profile.store.close()
        self.folder.cleanup()


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=20, stateful_step_count=25)


def test_retry_keeps_a_correction_and_a_message_in_doubt_waits_for_the_owner(profile):
    first = offer(profile, "use MySQL")
    claim(profile)
    profile.call(methods.SettleSteering(offer(profile, "NO, use Postgres")["id"], "steered"))
    offer(profile, "and add an index")
    offer(profile, "/queue then deploy")
    profile.key = profile.attach()
    assert profile.call(methods.HoldTurns(behind_interrupted=True)) == 1
    assert waiting(profile) == [("held", "and add an index"), ("held", "/queue then deploy")]
    assert claim(profile) is None

    profile.tap(f"retry:{first['id']}")
    assert words(claim(profile)) == ["use MySQL", "NO, use Postgres"]


def test_what_the_owner_has_released_or_sent_since_is_not_held_at_the_next_start(profile):
    offer(profile, "work")
    claim(profile)
    behind = offer(profile, "/queue behind")
    profile.key = profile.attach()
    profile.call(methods.HoldTurns(behind_interrupted=True))
    profile.wait(1)
    profile.call(methods.ReleaseTurns(behind["id"]))
    offer(profile, "later")
    profile.key = profile.attach()
    assert profile.call(methods.HoldTurns(behind_interrupted=True)) == 0


def test_a_stop_holds_only_what_came_before_it_and_a_tap_only_what_it_listed(profile):
    listed = offer(profile, "before")
    stop_id = profile.store.inbox.next_id(profile.seat)
    offer(profile, "after")
    profile.call(methods.HoldTurns(before_update_id=stop_id))
    assert waiting(profile) == [("held", "before"), ("queued", "after")]

    profile.call(methods.HoldTurns())
    profile.call(methods.ReleaseTurns(listed["id"], drop=True))
    assert waiting(profile) == [("held", "after")]
