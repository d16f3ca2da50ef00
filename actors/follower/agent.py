"""Joins the state machines to the agent's process, to a FollowerActor and to the timers."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import Struct, structs

from actors.base import Actor, Address, Started, Tick
from actors.follower import follower, review
from actors.follower.agent_starter import AgentStarter
from actors.follower.console import Leaving
from actors.follower.follower import ListWaiting, QueueChanged, Readiness, Serve, TurnFinished
from actors.follower.leader_calls import LeaderCalls
from actors.follower.metering import Metering, MeterReady
from actors.follower.parking import NotParked, ParkAsked, ParkDue, Parking, ParkingEvent
from actors.follower.progress import ProgressSender
from actors.follower.turn_snapshots import PendingLine
from actors.timers import Timers
from bridge.cards.formats import escape
from bridge.client.turns import Turn
from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.agents.incoming.inbox import CommandTyped, Tapped
from bridge.follower.agents.incoming.prompts import PromptReader, has_attachments
from bridge.follower.agents.incoming.transcriber import Transcriber
from bridge.follower.agents.link import Link
from bridge.follower.agents.outgoing import command_output, posting
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.form_steps import FormStep
from bridge.follower.agents.outgoing.steps import Step, Steps
from bridge.follower.agents.process.agent_process import AgentProcess
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.program import installed_agents
from bridge.follower.agents.state import machine, ports
from bridge.follower.agents.state.memory import SessionMemory
from bridge.follower.agents.wanted_session import WantedSession
from bridge.follower.review.commands import COMMANDS as REVIEW_COMMANDS
from bridge.known_agents import SHORT_NAMES
from bridge.protocol.methods import SteeringOutcome
from bridge.protocol.results import Verdict
from bridge.protocol.views import View
from routing.calls import Json
from routing.failures import Refusal
from routing.utf16 import well_formed

PROGRESS_SECONDS = 0.5
# An agent may write its log a moment after it has ended its turn.
LINGER_SECONDS = 2.0
# A subagent may work on with nothing to show for it but its log.
IDLE_SECONDS = 2.0
MENU_SECONDS = 600
# Half of a draft's 4096 units, since a character may take two.
MAX_DRAFT = 2048


class ProgressDue(Struct, frozen=True):
    pass


Message = Started | MeterReady | review.PromptMayGo | ProgressDue | Tick | ParkingEvent | machine.Message


class AgentActor(Actor[Message]):
    """Its public methods are the state machines' `Effects`."""

    def __init__(
        self,
        address: Address[Message],
        attachment: Address[follower.Message],
        reviewer: Address[review.Message],
        calls: LeaderCalls,
        setup: Setup,
        memory: SessionMemory,
        timers: Timers,
        first_process: AgentProcess | None = None,
        state: machine.AgentState | None = None,
    ) -> None:
        super().__init__(address)
        self._tell_follower = attachment.tell
        self._reviewer = reviewer
        self._calls = calls
        self._client = calls.client
        self._setup = setup
        self._timers = timers
        self._machine = state or machine.AgentState(self, setup.program, memory, setup.settings.stop_seconds)
        self._machine.commands.list_too(REVIEW_COMMANDS)
        self._transcriber: Transcriber | None = None
        self._readiness: Readiness | None = None
        self._sent_turn: Turn | None = None
        self._draft = ""
        self._progress = ProgressSender(calls, setup.program.folder, setup.settings.progress_seconds)
        self._metering = Metering(setup.program, calls, address.tell)
        self._starter = AgentStarter(setup, first_process, self._metering, address.tell)
        self._parking = Parking(address, reviewer, calls, self._metering, timers)
        self._is_progress_due = self._is_watching_idle = False
        self._quiet_at = 0.0

    def handle(self, message: Message) -> None:
        lifecycle, turns = self._machine.lifecycle, self._machine.turns
        match message:
            case Started():
                self._metering.start()
            case MeterReady():
                self._machine.handover.start()
            case review.PromptMayGo(turn):
                self._metering.check_session(turn)
            case ProgressDue():
                self._is_progress_due = False
            case Tick():
                self._watch_idle()
                return
            case ParkAsked() | ParkDue() | NotParked():
                self._parking.take(message)
            case _:
                self._metering.hear(message, turns.sent_work)
                self._machine.handle(message)
        self.address.state = turns.state
        self._sent_turn = turns.sent_work.turn if turns.sent_work else self._sent_turn
        if not lifecycle.has_started:
            return
        self._metering.note_turn(is_running=turns.sent_work is not None)
        if turns.sent_work and not self._is_watching_idle:
            self._is_watching_idle = True
            self._timers.after(IDLE_SECONDS, self.address, Tick())
        if isinstance(message, events.Exited) and not lifecycle.link:
            self._calls.console.say(lifecycle.last_problem)
        if self._readiness is None:
            self._show_progress()  # Telegram's apps hide an empty thread, and the card fills it.
            self._reviewer.tell(review.AgentStarted(self.address))
            self._tell_follower(Serve(self.address, self._machine.commands.declarations))
        is_typing = turns.state == "active" and self._progress.is_shown
        readiness = Readiness(self._machine.takes_turns, is_typing, self._draft, lifecycle.can_steer)
        if readiness != self._readiness:
            self._readiness = readiness
            self._tell_follower(readiness)
        self._watch_progress(is_due=isinstance(message, ProgressDue))
        self._parking.review(is_idle=self._machine.is_idle and not isinstance(message, CommandTyped | Tapped))

    def release(self) -> None:
        if self._transcriber:
            self._transcriber.abort()
        self._starter.close()
        self._show_progress()
        self._metering.close()

    def connect(self, wanted: WantedSession) -> Link | None:
        return self._starter.connect(self._machine.lifecycle.program, wanted)

    def installed_agents(self) -> list[str]:
        return installed_agents(self._setup.settings.commands)

    def prepare_agent(self, name: str) -> None:
        self._calls.start(self._starter.prepare, name)

    def close(self) -> None:
        self._calls.in_order.put(self._calls.console.leave, Leaving.CLOSED)

    def now(self) -> float:
        return time.time()

    def remind(self, seconds: float, reminder: ports.Reminder) -> None:
        self._timers.after(seconds, self.address, reminder)

    def remember(self, note: Json) -> None:
        self._calls.send(self._client.remember, json.loads(self._setup.secrets.masked(json.dumps(note))))

    def give_up(self, problem: str) -> None:
        self._calls.console.fail(problem)

    def read(self, turn: Turn) -> None:
        setup = self._setup
        self._transcriber = Transcriber(setup.settings.transcriber, setup.program.commands_folder, setup.environment)
        reader = PromptReader(self._client.download, setup.files, self._transcriber)
        if has_attachments(turn.messages):
            self._calls.start(self._read, reader, turn)
        else:
            self._read(reader, turn)

    def stop_reading(self) -> None:
        if self._transcriber:
            self._calls.start(self._transcriber.abort)

    def check_session(self, turn: Turn) -> None:
        work = self._machine.turns.work
        self._reviewer.tell(review.PromptDue(turn, has_begun=bool(work and work.has_used_tool)))

    def finish(self, turn: Turn, answer: Answer, steps: Steps) -> None:
        self._progress.end(turn, steps, answer)
        line = PendingLine(time.time() - steps.began_at, self._metering.turn_cost())
        self._reviewer.tell(review.TurnOver(turn, line, was_sent=turn is self._sent_turn))
        self._calls.in_order.put(self._finish, turn, self._masked_answer(answer), line)
        # The FollowerActor claims nothing until it is told again, since the agent may have just died.
        self._draft, self._readiness = "", Readiness()
        self._tell_follower(TurnFinished())
        self._show_progress()

    def show_output(self, commands: list[Step]) -> None:
        outputs = [(self._masked(heading), self._masked(text)) for heading, text in command_output.transcript(commands)]
        self._calls.send(command_output.post_output, self._client, outputs)

    def answer_tap(self, tap_id: str, text: str) -> None:
        self._calls.start(self._client.call, "answerCallbackQuery", callback_query_id=tap_id, text=text)

    def settle_steering(self, turn: Turn, outcome: SteeringOutcome) -> None:
        self._calls.in_order.put(self._client.settle_steering, turn.id, outcome)
        if outcome != "steered":
            self._calls.in_order.put(self._tell_follower, QueueChanged(has_held=outcome == "held"))

    def hold_queue(self, before_update_id: int | None) -> None:
        def hold() -> None:
            if self._client.hold_turns(before_update_id=before_update_id):
                self._tell_follower(QueueChanged(has_held=True))

        self._calls.in_order.put(hold)

    def notify(self, text: str, *, rings: bool = False) -> None:
        self._calls.send(posting.post_notice, self._client, self._masked(text), rings=rings)

    def notify_html(self, html: str) -> None:
        self._calls.send(self._client.post, View(self._masked(html), "html"), silent=True)

    def relay(self, aside: Answer) -> None:
        aside = self._masked_answer(aside)
        for file in aside.files:
            self._calls.send(posting.post_file, self._client, file)
        if aside.markdown:
            self._calls.send(posting.post_aside, self._client, aside.markdown, aside.narration, rings=aside.rings)

    def show_status(self, text: str, html_lines: list[str]) -> None:
        if command := self._command_to_open():
            html_lines = [*html_lines, f"At the desk: <code>{escape(command)}</code>"]
        self._calls.send(posting.post_status, self._client, self._masked(text), html_lines)
        self._calls.in_order.put(self._tell_follower, ListWaiting(is_asked_for=False))

    def list_waiting(self) -> None:
        self._tell_follower(ListWaiting())

    def ask_permission(self, request: events.PermissionAsked) -> None:
        ask = partial(posting.ask_permission, self._client, request, self._setup.program.folder, self._masked)
        self._calls.start(self._await_answer, request.id, partial(ask, rings=self._do_requests_ring))

    def ask_question(self, question_id: str, step: FormStep) -> None:
        ask = partial(posting.ask_question, self._client, question_id, step, self._masked, rings=self._do_requests_ring)
        self._calls.start(self._await_answer, question_id, ask)

    def offer(self, question_id: str, text: str, labels: list[str], *, is_optional: bool) -> None:
        ask = partial(
            self._client.await_verdict,
            question_id,
            View(text),
            labels,
            expires_in=MENU_SECONDS,
            is_optional=is_optional,
        )
        self._calls.start(self._await_answer, question_id, ask)

    def greet(self, question_id: str, text: str, labels: list[str]) -> None:
        if labels:
            self._calls.in_order.put(self._calls.start, self._await_greeting, question_id, text, labels)
        else:
            self.notify(text)

    def withdraw(self, question_id: str, note: str, *, is_answered: bool = False) -> None:
        self._calls.send(posting.withdraw_question, self._client, question_id, self._masked(note), is_answered)

    @property
    def _do_requests_ring(self) -> bool:
        return True

    def _command_to_open(self) -> str:
        memory = self._machine.lifecycle.own_memory
        can_open = memory.session_id and memory.agent in SHORT_NAMES and not memory.stand_in
        return self._calls.console.how_to_open(self._client.name) if can_open else ""

    def _watch_idle(self) -> None:
        if not self._is_progress_due:
            self._show_progress(is_quiet=True)
        self._timers.after(IDLE_SECONDS, self.address, Tick())

    def _watch_progress(self, *, is_due: bool) -> None:
        """A log can grow while its agent says nothing, so the clock runs for as long as a turn does."""
        now, turns = time.monotonic(), self._machine.turns
        if turns.work or turns.background.is_busy or not is_due:
            self._quiet_at = now + LINGER_SECONDS
        if is_due:
            self._show_progress(is_quiet=now >= self._quiet_at)
        if now < self._quiet_at and not self._is_progress_due:
            self._is_progress_due = True
            self._timers.after(PROGRESS_SECONDS, self.address, ProgressDue())

    def _show_progress(self, *, is_quiet: bool = False) -> None:
        turns = self._machine.turns
        # While the leader is away the rows wait where they are, since only the latest are kept there.
        rows = () if self._metering.reporter.is_behind else tuple(turns.card_rows.take())
        self._metering.report(rows, turns.card_rows.step, is_quiet=is_quiet)
        if turns.work:
            self._progress.show(turns.work.turn, turns.work.steps, turns.state)
        if self._setup.settings.drafts and turns.work:
            self._draft = self._masked(turns.work.draft.text())[-MAX_DRAFT:]

    # Workers may run what follows. It touches none of the actor's state.

    def _read(self, reader: PromptReader, turn: Turn) -> None:
        try:
            self.address.tell(ports.PromptRead(turn, reader.read(turn.messages)))
        except ThreadlineError as error:
            self.address.tell(ports.PromptRead(turn, None, str(error)))

    def _finish(self, turn: Turn, answer: Answer, line: PendingLine) -> None:
        if answer.is_paused:  # A leader that had yet to hear what was spent would hand the turn straight back.
            self._metering.reporter.wait_until_sent(None)
        for post in posting.finish_turn(self._client, turn, answer, line.wait()):
            self._calls.send_now(partial(post, self._client))

    def _await_answer(self, question_id: str, ask: Callable[[], Verdict]) -> None:
        answered = ports.Answered(question_id, None)
        try:
            verdict = ask()
            answered = ports.Answered(question_id, verdict.option, verdict.picked)
        except Refusal as refusal:
            self.notify(f"⚠️ A question could not be shown, so nothing was allowed or chosen: {refusal}")
            raise
        finally:
            self.address.tell(answered)

    def _await_greeting(self, question_id: str, text: str, labels: list[str]) -> None:
        try:
            index = self._client.ask(question_id, View(self._masked(text)), labels, is_optional=True)
        except Refusal:
            self.notify(text)  # Unlike a question, a notice waits until the thread can have it.
        else:
            self.address.tell(ports.Answered(question_id, index))

    def _masked_answer(self, answer: Answer) -> Answer:
        files = tuple(replace(file, content=self._setup.secrets.masked_bytes(file.content)) for file in answer.files)
        markdown, problem = self._masked(answer.markdown), self._masked(answer.problem)
        narration = self._masked(answer.narration)
        return structs.replace(answer, markdown=markdown, narration=narration, problem=problem, files=files)

    def _masked(self, text: str) -> str:
        return self._setup.secrets.masked(well_formed(text))
