"""The Agent actor: joins the state machines to the agent's process, to a Follower and to the timers."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from actors.base import Actor, Address, Started
from actors.follower import follower
from actors.follower.follower import Await, Finish, Readiness, Send, Serve, Terminal
from actors.follower.metering import Metering, MeterReady
from actors.timers import Timers
from bridge.client.follower import Follower as Client
from bridge.client.follower import Turn
from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.agents.acp.client import AcpClient, WantedSession
from bridge.follower.agents.acp.connection import Connection
from bridge.follower.agents.incoming.prompts import PromptReader
from bridge.follower.agents.incoming.transcriber import Transcriber
from bridge.follower.agents.metering.meter import AgentMeter
from bridge.follower.agents.metering.telemetry.exporting import Export, prepare_export
from bridge.follower.agents.outgoing import permissions, posting
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.state import machine, ports
from bridge.follower.agents.state.memory import SessionMemory
from bridge.home import Home
from bridge.protocol.views import View
from bridge.text import well_formed
from routing.calls import Json
from routing.failures import Refusal

PROGRESS_SECONDS = 0.5
# An agent may write its log a moment after it has ended its turn.
LINGER_SECONDS = 2.0
# A subagent may work on with nothing to show for it but its log.
IDLE_SECONDS = 2.0
MENU_SECONDS = 600
# Half of a draft's 4096 units, since a character may take two.
MAX_DRAFT = 2048


@dataclass(frozen=True, slots=True)
class ProgressDue:
    pass


@dataclass(frozen=True, slots=True)
class IdleDue:
    pass


Message = Started | MeterReady | ProgressDue | IdleDue | machine.Message


class Agent(Actor[Message]):
    """Its public methods are the state machines' `Effects`."""

    def __init__(
        self,
        address: Address[Message],
        attachment: Address[follower.Message],
        setup: Setup,
        memory: SessionMemory,
        timers: Timers,
        terminal: Terminal,
    ) -> None:
        super().__init__(address)
        self._tell_follower = attachment.tell
        self._setup = setup
        self._timers = timers
        self._terminal = terminal
        self._machine = machine.AgentState(self, setup.program, memory, setup.settings.stop_seconds)
        self._connection: Connection | None = None
        self._transcriber: Transcriber | None = None
        self._readiness: Readiness | None = None
        self._draft = ""
        self._metering = Metering(setup.program, address.tell, attachment.tell, terminal.fail)
        self._is_turn_running = False
        self._is_progress_due = self._is_watching_idle = False
        self._quiet_at = 0.0

    def handle(self, message: Message) -> None:
        lifecycle, turns = self._machine.lifecycle, self._machine.turns
        match message:
            case Started():
                self._metering.start()
            case MeterReady():
                lifecycle.start()
            case ProgressDue():
                self._is_progress_due = False
            case IdleDue():
                self._watch_idle()
                return
            case _:
                self._tell_meter(message)
                self._machine.handle(message)
        self.address.state = turns.state
        if not lifecycle.has_started:
            return
        self._tell_meter_of_turn()
        if isinstance(message, events.Exited) and not lifecycle.link:
            self._terminal.say(lifecycle.last_problem)
        if self._readiness is None:
            self._show_progress()  # Telegram's apps hide an empty thread, and the card fills it.
            self._tell_follower(Serve(self.address.tell))
        if (readiness := Readiness(lifecycle.is_ready, turns.state == "active", self._draft)) != self._readiness:
            self._readiness = readiness
            self._tell_follower(readiness)
        self._watch_progress(is_due=isinstance(message, ProgressDue))

    def release(self) -> None:
        if self._transcriber:
            self._transcriber.abort()
        if self._connection:
            self._connection.close()
        self._show_progress()
        self._metering.close()

    def connect(self, wanted: WantedSession) -> Connection | None:
        setup, opening = (
            self._setup,
            partial(AcpClient.start, wanted=wanted, left_to_spend=self._metering.reporter.left),
        )
        export = Export()
        try:
            export = prepare_export(setup.program, setup.environment, Home.find())
            self._metering.do(lambda meter, _: meter.begin_process(export.problem))
            environment = {**setup.environment, **export.variables}
            self._connection = Connection(setup.program, environment, opening, self.address.tell, export.receiver)
        except OSError as error:
            self._connection = None
            if export.receiver:
                export.receiver.close()
            self.address.tell(events.Exited(f"could not be run: {error.strerror}"))
        return self._connection

    def remind(self, seconds: float, reminder: ports.Reminder) -> None:
        self._timers.after(seconds, self.address, reminder)

    def remember(self, note: Json) -> None:
        self._tell_follower(Send(lambda client: client.remember(note)))

    def give_up(self, problem: str) -> None:
        self._terminal.fail(problem)

    def read(self, turn: Turn) -> None:
        setup = self._setup
        transcriber = Transcriber(setup.settings.transcriber, setup.program.folder, setup.environment)

        def read(client: Client) -> None:
            try:
                outcome = ports.PromptRead(
                    turn, PromptReader(client.download, setup.files, transcriber).read(turn.messages)
                )
            except ThreadlineError as error:
                outcome = ports.PromptRead(turn, None, str(error))
            self.address.tell(outcome)

        self._transcriber = transcriber
        self._tell_follower(Await(read))

    def stop_reading(self) -> None:
        if transcriber := self._transcriber:
            self._tell_follower(Await(lambda _: transcriber.abort()))

    def check_session(self, turn: Turn) -> None:
        self._metering.check_session(turn)

    def finish(self, turn: Turn, answer: Answer) -> None:
        fitted = self._fit_answer(answer)

        def finish_turn(client: Client) -> list[posting.Post]:
            if answer.is_paused:  # A leader that had yet to hear what was spent would hand the turn straight back.
                self._metering.reporter.wait_until_sent(None)
            return posting.finish_turn(client, turn, fitted)

        self._draft = ""
        # Before the turn is finished, or the next might be claimed for an agent that has just died.
        self._readiness = Readiness()
        self._tell_follower(self._readiness)
        self._tell_follower(Finish(finish_turn))
        self._show_progress()

    def notify(self, text: str) -> None:
        self._tell_follower(Send(partial(posting.post_notice, text=self._fit(text))))

    def relay(self, aside: Answer) -> None:
        aside = self._fit_answer(aside)
        for file in aside.files:
            self._tell_follower(Send(partial(posting.post_file, file=file)))
        if aside.markdown:
            self._tell_follower(Send(partial(posting.post_aside, markdown=aside.markdown)))

    def show_status(self, text: str) -> None:
        self._tell_follower(Send(partial(posting.post_status, text=self._fit(text))))

    def ask_permission(self, question_id: str, call: events.ToolCall, options: tuple[events.Option, ...]) -> None:
        def ask(client: Client) -> int | None:
            description = self._fit(permissions.describe(call, options))
            return posting.ask_permission(client, question_id, description, [*map(permissions.label, options)])

        self._ask(question_id, ask)

    def offer(self, question_id: str, text: str, labels: list[str]) -> None:
        self._ask(question_id, lambda client: client.ask(question_id, View(text), labels, MENU_SECONDS))

    def withdraw(self, question_id: str, note: str) -> None:
        self._tell_follower(Send(lambda client: client.withdraw_question(question_id, note)))

    def _ask(self, question_id: str, ask: Callable[[Client], int | None]) -> None:
        def await_answer(client: Client) -> None:
            index = None
            try:
                index = ask(client)
            except Refusal as refusal:
                self.notify(f"⚠️ A question could not be shown, so nothing was allowed or chosen: {refusal}")
                raise
            finally:
                self.address.tell(ports.Answered(question_id, index))

        self._tell_follower(Await(await_answer))

    def _tell_meter(self, message: machine.Message) -> None:
        """Before the state machines act on it."""
        work = self._machine.turns.sent_work
        if isinstance(message, events.Figures):
            self._metering.do(lambda meter, now: meter.hear(message, now))
        match message:
            case events.Opened():
                self._metering.do(lambda meter, now: meter.open(message, now))
            case events.TurnEnded("cancelled") if work and work.stop_notice:
                self._metering.do(lambda meter, _: meter.note_stop())
            case events.Exited():
                self._metering.do(AgentMeter.end_process)
            case events.TextChunk() | events.ToolChanged() if not work:
                self._metering.do(AgentMeter.note_unprompted_work)

    def _tell_meter_of_turn(self) -> None:
        """By the times of the agent's work, the meter tells its calls from those made at a terminal."""
        if (is_running := self._machine.turns.sent_work is not None) != self._is_turn_running:
            self._is_turn_running = is_running
            self._metering.do(partial(AgentMeter.note_turn, is_running=is_running))
        if is_running and not self._is_watching_idle:
            self._is_watching_idle = True
            self._timers.after(IDLE_SECONDS, self.address, IdleDue())

    def _watch_idle(self) -> None:
        if not self._is_progress_due:
            self._show_progress(is_quiet=True)
        self._timers.after(IDLE_SECONDS, self.address, IdleDue())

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
        rows = () if self._metering.reporter.is_behind else tuple(turns.progress.take())
        self._metering.do(partial(AgentMeter.report, rows=rows, step=turns.progress.step, is_quiet=is_quiet))
        self._metering.review()
        if self._setup.settings.drafts and turns.work:
            self._draft = self._fit(turns.work.draft.text())[-MAX_DRAFT:]

    def _fit_answer(self, answer: Answer) -> Answer:
        files = tuple(replace(file, content=self._setup.secrets.masked_bytes(file.content)) for file in answer.files)
        return replace(answer, markdown=self._fit(answer.markdown), problem=self._fit(answer.problem), files=files)

    def _fit(self, text: str) -> str:
        return self._setup.secrets.masked(well_formed(text))
