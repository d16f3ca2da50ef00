"""The state machines in a world of fakes, where anything may happen in any order."""

import itertools
from functools import partial
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.events import Option
from bridge.follower.agents.forms import Choice, Field, Form
from bridge.follower.agents.incoming.inbox import CapReached, CommandTyped, SteeringOffered
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.program import Program
from bridge.follower.agents.state import listener, ports
from bridge.follower.agents.state.machine import AgentState
from bridge.follower.agents.state.memory import SessionMemory
from bridge.follower.agents.state.running_turn import GO_ON
from routing.answers import AnswerMark, with_answer_mark

PROGRAM = Program(("agent",), Path("shop"))
REJECT = Option("no", "No", "reject_once")
OPTIONS = (Option("always", "Always", "allow_always"), Option("once", "Once", "allow_once"), REJECT)
FORM = Form("Set up", (Field("db", "choice", choices=(Choice("pg", "Postgres"),)), Field("port", "integer", least=5)))

OVER_LIMIT = events.TurnFailed("Reached maximum budget", is_over_limit=True)
AT_QUOTA = events.TurnFailed("You have hit your limit", rate_limit=events.RateLimit(is_quota=True))
ENDINGS = (events.TurnEnded("end_turn"), events.TurnEnded("cancelled"), events.TurnFailed(""), OVER_LIMIT, AT_QUOTA)


class FakeAgent:
    """One run: the link, and the ACP client that its jobs are given."""

    def __init__(self, world, wanted):
        self.world = world
        self.opening = wanted
        self.session_id = self.working_on = None
        self.is_ending = False
        self.requests = set()
        self.is_being_steered = False

    def submit(self, job):
        job(self)

    def end(self):
        self.is_ending = True

    def switch(self, wanted):
        assert not (self.working_on or self.opening)
        self.opening = wanted

    reopen = switch

    def prompt(self, prompt):
        assert self.session_id and not (self.working_on or self.opening or self.is_ending)
        first_line = prompt.text.removeprefix(GO_ON).partition("\n")[0]
        assert first_line == self.world.turn.text or first_line in self.world.typed - set(self.world.steered)
        assert prompt.text not in self.world.prompts or self.world.was_over_limit
        self.world.prompts.append(prompt.text)
        self.working_on = prompt.text

    def steer(self, prompt):
        assert not self.is_being_steered and prompt.text not in self.world.steered
        self.is_being_steered = True
        self.world.steered.append(prompt.text)

    def decide(self, request_id, option):
        self.requests.discard(request_id)
        assert option in (None, REJECT) or option == self.world.tapped.pop(request_id)

    def answer_form(self, request_id, action, content):
        assert request_id not in self.world.filled_in and (action == "accept" or not content)
        self.requests.discard(request_id)
        self.world.filled_in[request_id] = action, content

    def cancel(self):
        assert self.working_on or self.world.machine.turns.background.is_running

    def read_quota(self):
        self.world.quota_reads += 1

    def list_sessions(self):
        self.world.pending.append(events.SessionsListed(()))


class FakeWorld:
    def __init__(self, **remembered):
        self.ids = map(str, itertools.count())
        self.agent = self.turn = self.gave_up = None
        self.pending, self.delays, self.prompts, self.answers, self.notices = [], [], [], [], []
        self.questions, self.tapped, self.note = {}, {}, {}
        self.show_status = lambda text, html_lines: self.notices.append("\n".join([text, *html_lines]))
        # Messages sent during a turn: all, those that the agent was given, those that it took, and how each ended.
        self.offered, self.steered, self.taken, self.settled = [], [], set(), {}
        self.holds, self.rung = [], []
        self.is_used_elsewhere = self.needs_new_limit = self.was_over_limit = False
        self.pause_reason = ""
        self.greetings, self.installed, self.is_closed = [], [], False
        self.clock, self.quota_reads = 1_800_000_000.0, 0
        # The messages that were marked as answers, and what each form was answered with.
        self.typed, self.filled_in = set(), {}
        self.machine = AgentState(
            self, PROGRAM, SessionMemory(**{"agent": "agent", "folder": "'shop'", **remembered}), 5
        )
        self.tell = self.machine.handle
        self.machine.handover.start()

    def connect(self, wanted):
        assert self.agent is None
        self.agent = FakeAgent(self, wanted)
        return self.agent

    def installed_agents(self):
        return self.installed

    def prepare_agent(self, name):
        program = Program((name,), PROGRAM.folder, name) if name else PROGRAM
        self.pending.append(ports.AgentPrepared(name, program, changes=["## main", " M tax.py"]))

    def close(self):
        self.is_closed = True

    def now(self):
        return self.clock

    def notify_html(self, html):
        self.notices.append(html)

    def remind(self, seconds, reminder):
        self.delays.append(seconds)
        self.pending.append(reminder)

    def remember(self, note):
        self.note = note

    def give_up(self, problem):
        self.gave_up = problem

    def read(self, turn):
        self.pending.append(ports.PromptRead(turn, Prompt(turn.text)))

    def list_waiting(self):
        pass

    def stop_reading(self):
        pass

    def check_session(self, turn):
        self.pending.append(ports.SessionChecked(turn, self.is_used_elsewhere, self.needs_new_limit, self.pause_reason))

    def notify(self, text, *, rings=False):
        self.notices.append(text)
        self.rung += [text] if rings else []

    def relay(self, aside):
        self.notify(aside.markdown, rings=aside.rings)

    def settle_steering(self, turn, outcome):
        is_answer = turn.text in self.typed - set(self.steered)
        assert turn.text not in self.settled and (is_answer or (outcome == "steered") == (turn.text in self.taken))
        self.settled[turn.text] = outcome

    def hold_queue(self, before_update_id):
        self.holds.append(before_update_id)

    def offer_steering(self):
        self.offered.append(text := next(self.ids))
        self.tell(SteeringOffered(Turn(2, "steering", [{"text": text}], None)))

    def type_answer(self, question_id, picked=()):
        self.offered.append(text := next(self.ids))
        self.typed.add(text)
        message = with_answer_mark({"text": text}, AnswerMark(question_id, picked))
        self.tell(SteeringOffered(Turn(2, "steering", [message], None)))
        return text

    def answer_steering(self, is_taken):
        self.agent.is_being_steered = False
        self.taken |= {self.steered[-1]} if is_taken else set()
        self.tell(events.Steered(is_taken))

    def finish(self, turn, answer, steps):
        assert turn is self.turn and (answer.markdown or answer.problem or answer.is_at_quota)
        assert not (self.agent and self.agent.working_on), "the thread was told before the agent stopped"
        self.turn = None
        self.answers.append(answer)

    def ask_permission(self, request):
        self.questions[request.id] = request.options

    def ask_question(self, question_id, step):
        self.questions[question_id] = step.labels(str)

    def offer(self, question_id, text, labels, *, is_optional):
        self.questions[question_id] = labels

    def greet(self, question_id, text, labels):
        self.greetings.append((question_id, text, labels))

    def withdraw(self, question_id, note, *, is_answered=False):
        """The question stays, as if a tap were already on its way."""

    def open(self):
        agent = self.agent
        agent.session_id, agent.opening = agent.opening.session_id or next(self.ids), None
        self.tell(events.Opened(agent.session_id, can_steer=True))

    def find_open_elsewhere(self):
        self.agent.session_id = self.agent.opening = None
        self.tell(events.OpenElsewhere())

    def claim(self):
        self.turn = Turn(1, "running", [{"text": next(self.ids)}], None)
        self.tell(self.turn)

    def end_turn(self, ending):
        self.agent.working_on, self.was_over_limit = None, ending == OVER_LIMIT
        self.tell(ending)

    def die(self):
        self.agent = None
        self.tell(events.Exited("exited with status 1"))

    def drain(self):
        while self.pending:
            if isinstance(self.pending[0], ports.QuotaDue):
                self.clock += 3600
            self.tell(self.pending.pop(0))


COMMANDS = [CommandTyped(each.name) for each in FakeWorld().machine.commands.declarations]


def working_world():
    world = FakeWorld()
    world.open()
    world.claim()
    world.drain()
    return world


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = working_world()

    @precondition(lambda self: not self.world.turn and len(self.world.settled) == len(self.world.offered))
    @rule()
    def claim(self):
        self.world.claim()

    @rule(message=st.sampled_from([CapReached(1, "cap"), *COMMANDS]))
    def command(self, message):
        self.world.tell(message)

    @precondition(lambda self: self.world.pending)
    @rule(index=st.integers(0, 9))
    def deliver(self, index):
        self.world.tell(self.world.pending.pop(index % len(self.world.pending)))

    @precondition(lambda self: self.world.agent and self.world.agent.opening)
    @rule(is_refused=st.booleans())
    def open(self, is_refused):
        if is_refused:
            self.world.tell(events.NotOpened("not found"))
            self.world.agent.opening = type(self.world.agent.opening)(self.world.agent.session_id)
        self.world.open()

    @rule(is_used=st.booleans(), needs_new_limit=st.booleans(), pause_reason=st.sampled_from(["", "", "cap"]))
    def change_what_a_check_finds(self, is_used, needs_new_limit, pause_reason):
        world = self.world
        world.is_used_elsewhere, world.needs_new_limit, world.pause_reason = is_used, needs_new_limit, pause_reason

    @rule(
        message=st.sampled_from([ports.Busy(True), ports.Busy(False), events.TasksListed(1), CapReached(None, "cap")])
    )
    def background(self, message):
        self.world.tell(message)

    @precondition(lambda self: self.world.agent and self.world.agent.opening and self.world.agent.opening.session_id)
    @rule()
    def find_open_elsewhere(self):
        self.world.find_open_elsewhere()

    @precondition(lambda self: self.world.agent and self.world.agent.working_on)
    @rule(ending=st.sampled_from(ENDINGS))
    def end_turn(self, ending):
        self.world.end_turn(ending)

    @precondition(lambda self: self.world.agent)
    @rule(kind=st.sampled_from(["execute", "switch_mode"]))
    def request(self, kind):
        self.world.agent.requests.add(request_id := next(self.world.ids))
        self.world.tell(events.TextChunk("May I?"))
        self.world.tell(events.PermissionAsked(request_id, events.ToolCall("1", kind=kind), OPTIONS))

    @precondition(lambda self: self.world.agent)
    @rule()
    def ask_form(self):
        self.world.agent.requests.add(request_id := next(self.world.ids))
        self.world.tell(events.FormAsked(request_id, FORM))

    @precondition(lambda self: self.world.agent)
    @rule()
    def fail_tool(self):
        self.world.tell(events.ToolChanged(events.ToolCall("1", status="failed"), is_new=False))

    @precondition(lambda self: self.world.questions)
    @rule()
    def type_answer(self):
        self.world.type_answer([*self.world.questions][-1])

    @rule()
    def offer_steering(self):
        self.world.offer_steering()

    @precondition(lambda self: self.world.agent and self.world.agent.is_being_steered)
    @rule(is_taken=st.sampled_from([True, False, None]))
    def answer_steering(self, is_taken):
        self.world.answer_steering(is_taken)

    @precondition(lambda self: self.world.questions)
    @rule(index=st.sampled_from([None, 0, -1]))
    def tap(self, index):
        question_id, options = self.world.questions.popitem()
        index = index and index % len(options)
        self.world.tapped[question_id] = None if index is None else options[index]
        self.world.tell(ports.Answered(question_id, index))

    @precondition(lambda self: self.world.agent)
    @rule()
    def die(self):
        self.world.die()

    @invariant()
    def every_request_has_a_question(self):
        world = self.world
        forms = {form.request.id for key, form in world.machine.turns.questions.open.items() if key in world.questions}
        assert not world.agent or world.agent.requests <= world.questions.keys() | forms

    def teardown(self):
        """Whatever happened, an agent that behaves from now on finishes the turn and takes the next."""
        world = self.world
        for _ in range(12):
            world.drain()
            if world.agent.is_ending:
                world.die()
            elif world.agent.is_being_steered:
                world.answer_steering(False)
            elif world.agent.opening:
                world.open()
            elif world.agent.working_on:
                world.end_turn(events.TurnEnded("end_turn"))
        assert world.turn is None and world.machine.lifecycle.is_ready and not world.machine.turns.quota.is_waiting
        assert world.settled.keys() == set(world.offered)
        given = [*world.steered, *(content.get("port") for _, content in world.filled_in.values())]
        assert all(given.count(text) + given.count(int(text)) <= 1 for text in world.typed)
        plain = [text for text in world.steered if text not in world.typed]
        assert plain == sorted(plain, key=int)
        assert SessionMemory.read(world.note, PROGRAM).session_id in (None, world.agent.session_id)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=60, stateful_step_count=40)


def test_help_lists_each_declared_command_and_escapes_the_agents_own_of_the_same_name():
    world = FakeWorld()
    world.tell(events.CommandsOffered({"model": "Its own", "usage": "Its own", "code-review": "Its own"}))
    world.tell(CommandTyped("help"))
    listed = [line.split()[0] for line in world.notices[0].splitlines() if line.startswith("/")]
    assert listed[:9] == ["/stop", "/new", "/sessions", "/model", "/mode", "/effort", "/speed", "/queue", "/output"]
    assert listed[-3:] == ["//model", "//usage", "/code_review"]


def test_a_crash_loop_backs_off_and_is_mentioned_twice():
    world = FakeWorld()
    world.open()
    for _ in range(14):
        world.die()
        world.drain()
    assert world.delays == sorted(world.delays) and world.delays[0] < 1 and world.delays[-1] == 30
    assert len(world.notices) == 2 and all("status 1" in each for each in world.notices)

    world.die()
    world.tell(CommandTyped("new"))
    assert world.agent.opening.session_id is None


def test_a_session_that_kills_its_agent_is_left_behind_once():
    world = FakeWorld(session_id="poisoned")
    world.die()
    assert world.agent.opening.session_id is None and not world.gave_up
    world.die()
    assert "check that `agent` starts" in world.gave_up


def test_another_agent_or_folder_does_not_inherit_the_session():
    note = working_world().note
    read = partial(SessionMemory.read, note)
    assert read(PROGRAM).session_id == "0"
    assert not read(Program(("other",), Path("shop"))).session_id and not read(Program(("agent",), Path())).session_id


def paused_world():
    world = working_world()
    world.tell(events.TextChunk("Half of it."))
    world.tell(CapReached(1, "the daily cap is reached"))
    return world


def test_a_turn_that_a_cap_stops_is_to_go_on_with_its_task():
    world = paused_world()
    world.end_turn(events.TurnEnded("cancelled"))
    [answer] = world.answers
    assert answer.problem.startswith("⏸ Paused, since the daily cap is reached. This goes on by itself")
    assert (answer.markdown, answer.is_paused, answer.resume_with) == ("Half of it.", True, GO_ON + world.prompts[0])


def test_a_turn_that_the_cap_caught_at_its_end_or_that_the_owner_stops_too_does_not_go_on():
    finished, stopped = paused_world(), paused_world()
    finished.end_turn(events.TurnEnded("end_turn"))
    stopped.tell(CommandTyped("stop"))
    stopped.end_turn(events.TurnEnded("cancelled"))
    endings = [(answer.problem, answer.is_paused) for answer in (*finished.answers, *stopped.answers)]
    assert endings == [("", False), ("⏹ Stopped.", False)]


def test_an_agent_that_stops_at_its_limit_again_with_nothing_done_is_not_told_to_go_on_for_ever():
    world = working_world()
    for _ in range(2):
        world.end_turn(OVER_LIMIT)
        assert world.agent.opening, "a subagent would run on in a session that stays open"
        world.open()
        world.drain()
    assert len(world.prompts) == 2 and "Reached maximum budget" in world.answers[0].problem


def test_work_that_shows_itself_only_after_a_stop_is_stopped_too():
    world = working_world()
    world.tell(CommandTyped("stop"))
    world.end_turn(events.TurnEnded("cancelled"))
    world.tell(ports.Busy(True))
    world.drain()
    assert world.agent.is_ending and not world.notices
    world.die()
    assert world.notices == ["⏹ Stopped the work in the background."] and world.agent.opening.session_id == "0"


def test_an_agent_that_reaches_its_limit_between_turns_is_ended_with_a_word():
    world = working_world()
    world.tell(events.TasksListed(1))
    world.end_turn(events.TurnEnded("end_turn"))
    world.tell(events.Totalled({}, is_over_limit=True))
    world.drain()
    assert world.agent.is_ending
    world.die()
    assert world.notices[0].startswith("⏹ Stopped the work in the background, since")


def test_a_new_session_leaves_no_work_of_the_old_one_running():
    world = working_world()
    world.end_turn(events.TurnEnded("end_turn"))
    world.tell(ports.Busy(True))
    world.tell(CommandTyped("new"))
    world.drain()
    assert world.agent.is_ending


def test_a_command_in_the_background_is_left_alone_at_a_cap_but_not_by_stop():
    world = working_world()
    world.tell(events.TasksListed(1))
    world.end_turn(events.TurnEnded("end_turn"))
    for message, is_ended in ((CapReached(None, "cap"), False), (CommandTyped("stop"), True)):
        world.tell(message)
        world.drain()
        assert world.agent.is_ending == is_ended


def test_a_stop_that_was_meant_for_an_earlier_turn_is_ignored():
    world = working_world()
    world.tell(CapReached(0, "the daily cap is reached"))
    assert world.machine.turns.state == "active"


def test_a_prompt_that_waits_for_a_session_goes_to_a_new_one_at_the_owners_word():
    world = working_world()
    world.end_turn(events.TurnEnded("end_turn"))
    world.is_used_elsewhere = True
    world.claim()
    world.drain()
    for _ in range(3):
        world.find_open_elsewhere()
        world.drain()
    assert len(world.prompts) == 1 and len(world.notices) == 1

    world.tell(CommandTyped("new"))
    world.find_open_elsewhere()
    world.open()
    assert not world.agent.working_on  # The caps and the folder are looked at again, after so long a wait.
    world.drain()
    assert world.agent.working_on == world.turn.text and world.agent.session_id != "0"


def test_an_endless_answer_is_stopped(monkeypatch):
    monkeypatch.setattr(listener, "MAX_ANSWER", 100)
    world = working_world()
    for _ in range(50):
        world.tell(events.TextChunk("x" * 10))
    world.end_turn(events.TurnEnded("cancelled"))
    assert len(world.answers[0].markdown) == 100 and "grew past" in world.answers[0].problem


def test_words_between_turns_are_one_message_however_long_they_take():
    world = FakeWorld()
    world.open()
    world.tell(events.TextChunk("The build "))
    for words in ("has ", "passed."):
        world.tell(events.TextChunk(words))
        world.tell(world.pending.pop(0))
    world.drain()
    assert world.notices == ["The build has passed."]


def test_each_message_of_an_answer_is_a_paragraph():
    world = working_world()
    for text, begins_message in (("One", True), (" thought.", False), ("Another.", True)):
        world.tell(events.TextChunk(text, begins_message))
    world.end_turn(events.TurnEnded("end_turn"))
    assert world.answers[0].markdown == "One thought.\n\nAnother."
