"""The leader's side of launched agents: who may reach them, parking, /restart and /close."""

from contextlib import closing
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.leader.follower_states import FollowerStates
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.launchers import Launchers, as_record
from bridge.leader.outbound.threads import Threads
from bridge.leader.restore import prepare_restored
from bridge.leader.store import Store
from bridge.leader.store.turns import TurnState
from bridge.protocol import methods
from bridge.protocol.launching import AgentRecords, Catalog, Ending, Goal, Phase, Project
from routing.calls import Accepted
from routing.methods import build_call
from tests.leader.in_process import OWNER, THREAD, Profile


class Machine:
    """A launcher's side of the protocol."""

    def __init__(self, profile, name=""):
        self.profile, self.name = profile, name
        self.key = profile.send(None, methods.AddLauncherKey(name))[0]["result"] if name else None
        self.call(methods.OfferCatalog(Catalog((Project("shop", "/code/shop"),), ("claude",))))

    def call(self, action):
        [answer] = self.profile.send(self.key, action)
        return answer.get("result", answer)

    def records(self):
        return msgspec.convert(self.call(methods.AwaitAgents(instance="one", timeout=0)), AgentRecords)

    def record(self):
        [record] = self.records().agents
        return record

    def hold(self, instance="one"):
        return self.profile.send(self.key, methods.AwaitAgents(instance=instance, unless=self.records().version))

    def start(self, seat_id, phase=Phase.READY):
        with self.profile.store.transaction():
            self.profile.wiring.get(Launchers).start(seat_id, self.name, "claude", "/code/shop", "fix")
        self.call(methods.ReportAgent(self.profile.store.agents.get(seat_id).record_id, 0, phase))

    def end(self, ending, *words):
        return self.call(methods.EndAgent(self.record().id, self.record().revision, ending, *words))


@pytest.fixture
def machine(profile):
    machine = Machine(profile)
    machine.start(profile.seat)
    return machine


def state_of(profile):
    return profile.wiring.get(FollowerStates).of([profile.seat])[profile.seat]


def button(profile, label):
    rows = (
        row for each in reversed(profile.outgoing()) for row in each.get("reply_markup", {}).get("inline_keyboard", ())
    )
    return next(each["callback_data"] for row in rows for each in row if label in each["text"])


def test_a_launchers_key_calls_nothing_but_a_launchers_methods(profile):
    key = Machine(profile, "laptop").key
    others = [each for each in methods.LEADER_METHODS.values() if not issubclass(each, methods.LauncherMethod)]
    unbuilt = [each(**{field.name: "x" for field in msgspec.structs.fields(each) if field.required}) for each in others]
    for action in (*unbuilt, build_call("getUpdates", {}, {}), build_call("sendMessage", {"text": "x"}, {})):
        assert profile.request(key, action)[0]["error_code"] == 403, action
    assert profile.send(profile.key, methods.OfferCatalog(Catalog()))[0]["error_code"] == 403
    assert profile.send("1:unknown", methods.OfferCatalog(Catalog()))[0]["error_code"] == 401


def test_a_launcher_reaches_only_the_agents_that_it_started(profile):
    laptop, server = Machine(profile, "laptop"), Machine(profile, "server")
    laptop.start(profile.seat)

    assert server.records().agents == []
    assert server.call(methods.IssueAgentKey(laptop.record().id))["error_code"] == 404
    assert not server.call(methods.ReportAgent(laptop.record().id, 0, Phase.FAILING, "It is down."))
    assert not server.call(methods.EndAgent(laptop.record().id, 0, Ending.RELEASED))
    assert not profile.outgoing() and laptop.record().goal == Goal.RUNNING


@pytest.mark.parametrize("action", [methods.RotateLauncherKey, methods.RevokeLauncherKey])
def test_ending_a_launchers_key_ends_its_agents_keys(profile, action):
    laptop = Machine(profile, "laptop")
    laptop.start(profile.seat)
    agent_key, held = laptop.call(methods.IssueAgentKey(laptop.record().id)), laptop.hold()

    profile.send(None, action("Laptop"))

    answers = [
        *held,
        laptop.call(methods.OfferCatalog(Catalog())),
        *(profile.send(key, methods.GetTarget())[0] for key in (agent_key, profile.key)),
    ]
    assert [each["error_code"] for each in answers] == [401] * 4
    assert profile.store.seats.named("agent")


def test_a_second_launcher_with_the_same_key_is_refused(machine):
    first = machine.hold()
    assert machine.hold("another")[0]["error_code"] == 409 and not first


def test_a_parked_agent_is_woken_by_a_message_without_a_word(profile, machine):
    assert profile.call(methods.Park())
    held = machine.hold()
    assert state_of(profile) == "parked" and not held

    profile.owner_says("Go on")
    profile.wait(60)

    assert held[0]["result"]["agents"][0]["goal"] == Goal.RUNNING
    machine.hold()
    assert state_of(profile) == "starting"


def test_a_parked_agents_card_says_so(profile, machine):
    with profile.store.transaction():
        profile.store.activities.save(profile.seat, b"{}")
    profile.call(methods.Park())
    profile.wait(2)
    assert profile.store.activities.settings(profile.seat).held_by == "parked"


def test_the_thread_is_told_when_no_launcher_is_there_to_wake_its_agent(profile, machine):
    profile.call(methods.Park())
    held = machine.hold()
    profile.owner_says("Go on")
    profile.wait(1)
    assert held and not profile.outgoing()

    profile.wait(60)

    assert profile.has_said("threadline launcher") and state_of(profile) == "away"


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["write", "queue", "claim", "finish", "park", "attach", "restart"]), max_size=14))
def test_no_work_is_ever_left_with_a_parked_agent(tmp_path_factory, steps):
    profile = Profile(tmp_path_factory.mktemp("profile"))
    machine, store, seat = Machine(profile), profile.store, profile.seat
    machine.start(seat)

    def attempt(action):
        return profile.send(profile.key, action)[0].get("result")

    with closing(store):
        for step in steps:
            if step in ("write", "restart"):
                profile.owner_says("Go on" if step == "write" else "/restart")
            elif step == "queue" and (waiting := store.inbox.oldest(seat, 1)):
                attempt(methods.QueueTurn((waiting[0]["update_id"],)))
            elif step in ("claim", "finish") and (turn := attempt(methods.ClaimTurn())) and step == "finish":
                attempt(methods.FinishTurn(turn_id=turn["id"], text="Done"))
            elif step == "park":
                attempt(methods.Park())
            elif step == "attach" and machine.record().goal == Goal.RUNNING:
                profile.key = profile.attach()
            has_work = store.inbox.depth(seat) or store.turns.all_in(seat, TurnState.QUEUED, TurnState.RUNNING)
            assert not (has_work and machine.record().goal == Goal.PARKED)


def test_an_open_question_keeps_an_agent_from_parking_but_a_menu_does_not(profile, machine):
    profile.send(profile.key, methods.AskQuestion(id="menu", text="Which?", options=("a",), is_optional=True))
    profile.send(profile.key, methods.AskQuestion(id="ask", text="May I?", options=("Yes",)))
    assert not profile.call(methods.Park())
    profile.call(methods.WithdrawQuestion("ask"))
    assert profile.call(methods.Park())


def test_restart_outdates_what_the_launcher_was_doing(profile, machine):
    profile.owner_says("/restart")
    assert machine.record().revision == 1
    assert not machine.call(methods.ReportAgent(machine.record().id, 0, Phase.FAILING, "Old news."))


def test_a_sentence_that_begins_with_close_closes_nothing(profile, machine):
    profile.owner_says("/close the issue")
    assert machine.record().goal == Goal.RUNNING and profile.has_said("nothing was done")


def test_a_follower_that_no_launcher_runs_gets_the_commands_itself(profile):
    profile.owner_says("/close")
    assert profile.store.inbox.depth(profile.seat) == 1 and not profile.outgoing()


def test_only_the_owner_closes_an_agent_that_has_worked(machine):
    assert not any(machine.end(each) for each in (Ending.CLOSED, Ending.NOT_CLOSED, Ending.FAILED_TO_START))


def test_closing_asks_about_unfinished_work_and_then_about_what_would_be_lost(profile, machine):
    profile.owner_says("Fix the tax")
    profile.owner_says("/close")
    assert machine.record().goal == Goal.RUNNING
    with profile.store.transaction():
        profile.wiring.get(Inbox).drop_pending(profile.seat)

    profile.tap(first_tap := button(profile, "anyway"))
    assert (machine.record().goal, machine.record().agreed_losses) == (Goal.CLOSED, "")
    machine.end(Ending.NOT_CLOSED, "notes.txt would be lost.", "digest")
    profile.tap(first_tap)
    assert machine.record().goal == Goal.PARKED

    profile.tap(button(profile, "lose these"))
    assert (machine.record().goal, machine.record().agreed_losses) == (Goal.CLOSED, "digest")


def test_a_closed_agents_name_goes_after_its_last_answer_and_its_thread_stays(profile, machine):
    profile.send(profile.key, methods.SendPost(text="The last answer"))
    profile.owner_says("/close")
    profile.owner_says("One more thing")
    machine.end(Ending.CLOSED, "Its worktree is removed.")
    profile.wait(1)
    assert profile.store.seats.named("agent") and machine.records().agents == []

    assert profile.deliver()[0]["text"] == "The last answer"
    profile.wait(1)

    [notice] = profile.outgoing()
    assert profile.store.seats.named("agent") is None and notice["message_thread_id"] == THREAD
    assert "Its worktree is removed." in notice["text"] and "One more thing" in notice["text"]


def test_a_thread_that_has_a_new_agent_is_not_deleted_by_an_old_button(profile):
    profile.tap(f"delete_thread:{THREAD}")
    assert not profile.outgoing()
    profile.tap(f"delete_thread:{THREAD + 1}")
    assert profile.outgoing() == [{"chat_id": OWNER, "message_thread_id": THREAD + 1}]


@pytest.mark.parametrize("use", [None, "message", "key", "earlier run"])
def test_a_failed_first_start_takes_only_an_unused_name_and_thread_with_it(profile, use):
    if use == "message":
        profile.owner_says("Hello?")
    elif use == "key":
        profile.send(None, methods.AddKey("agent"))
    elif use:
        profile.key = profile.attach()

    profile.call(methods.Detach(failed_to_start=True))

    deletions = [] if use else [{"chat_id": OWNER, "message_thread_id": THREAD}]
    assert profile.outgoing() == deletions and bool(profile.store.seats.named("agent")) == bool(use)


def test_a_thread_that_was_still_being_made_goes_with_its_name(profile):
    key = profile.send(None, methods.Attach("newcomer"))[0]["result"]["key"]

    def create_topic(_):
        profile.send(key, methods.Detach(failed_to_start=True))
        return Accepted({"message_thread_id": 99})

    profile.wiring.get(Threads).open(profile.store.seats.named("newcomer").id, SimpleNamespace(call=create_topic))

    assert profile.outgoing() == [{"chat_id": OWNER, "message_thread_id": 99}]


def test_a_restore_keeps_each_records_id_and_brings_back_no_closed_agent_or_revoked_launcher(profile, tmp_path):
    Machine(profile, "laptop").start(profile.seat)
    profile.store.run("VACUUM INTO ?", str(backup := tmp_path / "backup.db"))
    profile.send(None, methods.RevokeLauncherKey("laptop"))
    profile.store.run("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'seats'")  # A name has come and gone.
    (machine := Machine(profile)).start(profile.store.seats.add("newer", "private").id)
    profile.store.run("VACUUM INTO ?", str(present := tmp_path / "present.db"))

    prepare_restored(backup, present)

    with closing(Store(backup)) as restored:
        assert [as_record(each) for each in restored.agents.all()] == [machine.record()]
        assert restored.launchers.keys_created_at() == {}
