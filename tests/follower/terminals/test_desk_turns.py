"""A terminal's state machines among fakes, with the desk, the phone and the leader each acting at any time."""

from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.inbox import CapReached, CommandTyped
from bridge.follower.agents.program import Program
from bridge.follower.agents.state import ports
from bridge.follower.agents.state.memory import SessionMemory
from bridge.follower.terminals import desk_events as desk
from bridge.follower.terminals.late_news import MAX_TURNS
from bridge.follower.terminals.live_terminal import NO_SESSION_YET
from bridge.follower.terminals.naming import choose_name
from bridge.follower.terminals.ports import RingDue
from bridge.follower.terminals.state import TerminalState
from bridge.protocol.results import NameRecord
from routing.desk_turns import FROM_DESK, is_from_desk
from tests.follower.agents.test_state import AT_QUOTA, OPTIONS, PROGRAM, FakeAgent, FakeWorld

RING_AFTER = 60
DONE = events.TurnEnded("end_turn")


class FakeTerminal(FakeAgent):
    cancels = 0

    def end(self):
        raise AssertionError("a terminal is not ours to end")

    def prompt(self, prompt):
        assert not (is_from_desk(self.world.turn.messages) and prompt.text == self.world.turn.text)
        assert prompt.text not in self.world.prompts
        self.world.prompts.append(prompt.text)
        self.working_on = prompt.text

    def cancel(self):
        self.cancels += 1


class TerminalWorld(FakeWorld):
    def __init__(self):
        super().__init__()
        self.agent, self.warnings, self.desk_prompts, self.unshown = None, [], [], None
        self.machine = TerminalState(self, PROGRAM, SessionMemory("agent", "'shop'"), 5, RING_AFTER)
        self.tell = self.machine.handle
        self.machine.handover.start()
        self.open()

    def connect(self, wanted):
        self.agent = FakeTerminal(self, wanted)
        return self.agent

    def begin_desk_turn(self, text):
        assert self.turn is None and self.unshown is None
        self.unshown = Turn(1, "running", [{"text": text, FROM_DESK: True}], None)

    def warn_desk(self, text):
        self.warnings.append(text)

    def show_answered_at_desk(self, question_id):
        """The question stays, as if a tap were already on its way."""

    def ring_later(self, seconds):
        self.pending.append(RingDue())

    def finish(self, turn, answer, steps):
        assert turn is self.turn
        if is_from_desk(turn.messages) and answer.is_paused:
            assert answer.resume_with, "only the phone's own correction may wait for another turn"
        self.turn = None
        self.answers.append(self.machine.ringing.applied_to(answer))

    def type_at_desk(self):
        self.agent.working_on = text = next(self.ids)
        self.tell(desk.DeskPrompted(text))

    def show_desk_turn(self):
        self.turn, self.unshown = self.unshown, None
        self.desk_prompts.append(self.turn.text)
        self.tell(self.turn)

    def answer(self):
        self.tell(events.TextChunk("Done."))
        self.end_turn(DONE)

    def drain(self):
        while self.pending or self.unshown:
            if self.unshown:
                self.show_desk_turn()
                continue
            self.clock += {RingDue: RING_AFTER, ports.QuotaDue: 3600}.get(type(self.pending[0]), 0)
            self.tell(self.pending.pop(0))


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = TerminalWorld()

    @rule()
    def type_at_desk(self):
        self.world.type_at_desk()

    @precondition(lambda self: self.world.unshown)
    @rule(is_after_claim=st.booleans())
    def show_desk_turn(self, is_after_claim):
        if is_after_claim:
            self.world.tell(Turn(3, "running", [{"text": "gone back to the queue"}], None))
        self.world.show_desk_turn()

    @precondition(lambda self: self.world.machine.takes_turns and not self.world.turn)
    @rule()
    def claim(self):
        self.world.claim()

    @precondition(lambda self: self.world.pending)
    @rule(index=st.integers(0, 9))
    def deliver(self, index):
        self.world.tell(self.world.pending.pop(index % len(self.world.pending)))

    @rule(
        message=st.sampled_from(
            [
                *map(CommandTyped, ("stop", "restart", "close", "model", "status")),
                *map(desk.DialogChanged, (True, False)),
                *(desk.SeenAtDesk(), ports.Busy(True), CapReached(None, "cap")),
            ]
        )
    )
    def interrupt(self, message):
        self.world.tell(message)

    @precondition(lambda self: self.world.agent.working_on)
    @rule(ending=st.sampled_from([DONE, events.TurnEnded("cancelled"), events.TurnFailed("no"), AT_QUOTA]))
    def end_turn(self, ending):
        self.world.end_turn(ending)

    @precondition(lambda self: self.world.agent.working_on)
    @rule(is_answered_at_desk=st.booleans())
    def request(self, is_answered_at_desk):
        self.world.tell(events.PermissionAsked(request_id := next(self.world.ids), events.ToolCall("1"), OPTIONS))
        if is_answered_at_desk:
            self.world.tell(desk.AnsweredAtDesk(request_id))

    @precondition(lambda self: self.world.questions)
    @rule()
    def tap(self):
        question_id, options = self.world.questions.popitem()
        self.world.tapped[question_id] = options[0]
        self.world.tell(ports.Answered(question_id, 0))

    @precondition(lambda self: self.world.questions)
    @rule()
    def type_answer(self):
        self.world.type_answer([*self.world.questions][-1])

    @rule()
    def offer_steering(self):
        self.world.offer_steering()

    def teardown(self):
        """Whatever happened, every turn ends, and every message is settled."""
        world = self.world
        world.tell(desk.DialogChanged(is_open=False))
        for _ in range(12):
            world.drain()
            if world.agent.is_being_steered:
                world.answer_steering(False)
            elif world.agent.working_on:
                world.answer()
        assert world.turn is None and world.machine.takes_turns and not world.is_closed
        assert world.settled.keys() == set(world.offered)
        assert world.desk_prompts == sorted(set(world.desk_prompts), key=int)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=40, stateful_step_count=30)


def desk_world():
    world = TerminalWorld()
    world.type_at_desk()
    world.drain()
    return world


def test_a_desk_turns_answer_rings_only_if_nobody_comes_to_the_desk():
    left, stayed = desk_world(), desk_world()
    for world in (left, stayed):
        world.answer()
    stayed.tell(desk.SeenAtDesk())
    for world in (left, stayed):
        world.drain()
        assert not world.answers[0].rings
    assert (left.rung, stayed.rung) == (["🔔 Done."], [])


def test_a_cap_warns_a_desk_turn_once_and_lets_nothing_steer_it():
    world = desk_world()
    for _ in range(2):
        world.tell(CapReached(1, "the cap is reached"))
    world.offer_steering()
    assert (len(world.warnings), world.agent.cancels, [*world.settled.values()]) == (1, 0, ["queued"])


def test_a_subagents_request_outlasts_the_turn_and_a_stop_refuses_it():
    world, decided = desk_world(), []
    world.agent.decide = lambda _, option: decided.append(option.kind)
    world.tell(events.PermissionAsked("asked", events.ToolCall("1"), OPTIONS, outlasts_turn=True))
    world.answer()
    assert world.turn is None and "asked" in world.questions and not decided
    world.tell(CommandTyped("stop"))
    assert decided == ["reject_once"]


def test_a_dialog_holds_the_phones_prompt_until_it_closes():
    world = TerminalWorld()
    world.tell(desk.DialogChanged(is_open=True))
    world.claim()
    world.drain()
    assert not world.prompts and "open at the desk" in world.notices[-1]
    world.tell(desk.DialogChanged(is_open=False))
    assert world.prompts == [world.turn.text]


def test_a_terminal_with_no_session_opens_one_for_the_phones_prompt():
    world = TerminalWorld()
    world.tell(events.Opened(NO_SESSION_YET, is_new=True))
    world.claim()
    world.drain()
    assert not world.prompts and world.machine.lifecycle.session_id is None
    world.tell(events.Opened("made", is_new=True))
    assert world.prompts == [world.turn.text] and world.machine.lifecycle.memory.session_id == "made"


def test_after_a_long_outage_the_first_and_the_latest_turns_are_shown():
    world = TerminalWorld()
    for _ in range(20):
        world.type_at_desk()
        world.answer()
    world.drain()
    assert world.desk_prompts == ["1", "18", "19", "20"] and len(world.answers) == MAX_TURNS


def test_a_terminal_takes_no_name_that_is_live_or_another_folders():
    program = Program(("claude",), Path("/code/shop"), "claude")
    ours = SessionMemory.read({}, program).note()
    records = [
        NameRecord("Shop-Claude", True, ours | {"folder": "'/old/shop'"}),
        NameRecord("shop-claude-2", False, ours),
    ]
    records += [NameRecord("shop-claude-3", True, ours), NameRecord("mine", True, ours | {"session_id": "resumed"})]
    assert [choose_name(program, each, records) for each in ("new", "resumed")] == ["shop-claude-3", "mine"]
