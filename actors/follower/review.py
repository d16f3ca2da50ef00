"""Serves the review commands beside the AgentActor, and keeps turns and commands out of each other's way."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started
from actors.follower.leader_calls import LeaderCalls
from actors.follower.turn_snapshots import PendingLine, TurnSnapshots
from actors.follower.workers import Work
from actors.timers import Timers
from bridge.client.turns import Turn
from bridge.errors import ThreadlineError
from bridge.follower.agents.incoming.inbox import CommandTyped, Tapped
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.state.ports import TakeBack
from bridge.follower.review.commands import GROUPS
from bridge.follower.review.git import Git
from bridge.follower.review.history import History
from bridge.follower.review.recorder import HEARTBEAT_SECONDS, PROMPT_WAIT_SECONDS
from bridge.follower.review.undo_command import Undo
from bridge.follower.review.workspace import Workspace
from bridge.home import Home
from bridge.protocol.declarations import OnCommand, OnTap, declared
from routing.failures import Refusal

log = logging.getLogger(__name__)

MAX_COMMANDS_AT_ONCE = 16


class AgentStarted(Struct, frozen=True):
    agent: Address[Any]


class PromptDue(Struct, frozen=True):
    """The agent is about to be sent a prompt of this turn. It waits for `PromptMayGo`."""

    turn: Turn
    # The agent may have changed files in this turn already.
    has_begun: bool


class PromptMayGo(Struct, frozen=True):
    turn: Turn


class WaitOver(Struct, frozen=True):
    """The snapshot for this prompt is taken, or is too slow to wait for."""

    due: PromptDue


class HeartbeatDue(Struct, frozen=True):
    due: PromptDue


class TurnOver(Struct, frozen=True):
    turn: Turn
    line: PendingLine
    was_sent: bool


class TurnRecorded(Struct, frozen=True):
    turn: Turn


class StopCommands(Struct, frozen=True):
    """Asked. True if that was all there was to stop."""


class IsBusy(Struct, frozen=True):
    """Asked."""


class HoldTurns(Struct, frozen=True):
    """Asked. The answer is why they cannot be held, or empty."""

    command: str


class ReleaseTurns(Struct, frozen=True):
    pass


class Stoppable(Struct, frozen=True):
    stop: Callable[[], object]
    is_running: bool


class CommandEnded(Struct, frozen=True):
    pass


FromCommands = HoldTurns | ReleaseTurns | Stoppable | CommandEnded
AboutTurns = AgentStarted | PromptDue | WaitOver | HeartbeatDue | TurnOver | TurnRecorded
Message = Started | CommandTyped | Tapped | StopCommands | IsBusy | AboutTurns | FromCommands


class ReviewActor(Actor[Message]):
    """Its public methods are the commands' `TurnControl`, which their workers call."""

    def __init__(
        self, address: Address[Message], calls: LeaderCalls, setup: Setup, timers: Timers, profile: str
    ) -> None:
        super().__init__(address)
        self._calls = calls
        self._timers = timers
        git = Git(setup.program.folder, setup.environment)
        open_history = partial(History.open, git, Home.find(), f"{profile}/{calls.client.name}")
        self._workspace = Workspace(git, calls.client, setup.secrets, self, open_history)
        self._snapshots = TurnSnapshots(self._workspace, calls)
        groups = [group(self._workspace) for group in GROUPS]
        self._commands = {each.name: handler for group in groups for each, handler in declared(group, OnCommand)}
        self._taps = {each.verb: handler for group in groups for each, handler in declared(group, OnTap)}
        self._tell_agent: Callable[[object], object] = lambda _: None
        # The prompt that began the running turn, and whether it still waits for its snapshot.
        self._running: PromptDue | None = None
        self._is_waiting = False
        # The command that holds turns back, and the prompt that waits for it.
        self._holder = ""
        self._held: PromptDue | None = None
        self._stops: list[Callable[[], object]] = []
        self._running_commands = 0
        # Commands wait until the turn and the undo that the last follower may have left are dealt with.
        self._is_turn_recovered, self._is_undo_recovered = threading.Event(), threading.Event()

    def handle(self, message: Message) -> object:
        match message:
            case Started():
                self._snapshots.recover(self._is_turn_recovered.set)
            case AgentStarted(agent):
                self._tell_agent, self._holder = agent.tell, "undo"
                self._start(self._finish_interrupted_undo)
            case CommandTyped(name, argument):
                self._start(partial(self._after_recovery, self._commands[name], argument))
            case Tapped(tap_id, verb, number):
                self._calls.start(self._calls.client.call, "answerCallbackQuery", callback_query_id=tap_id)
                self._start(partial(self._after_recovery, self._taps[verb], number))
            case CommandEnded():
                self._running_commands -= 1
            case PromptDue(turn, has_begun=True):
                self._tell_agent(PromptMayGo(turn))
            case PromptDue():
                self._held = message
            case WaitOver(due):
                if due is self._running and self._is_waiting:
                    self._is_waiting = False
                    self._tell_agent(PromptMayGo(due.turn))
            case HeartbeatDue(due):
                if due is self._running:
                    self._snapshots.note_alive()
                    self._timers.after(HEARTBEAT_SECONDS, self.address, message)
            case TurnOver(turn, line, was_sent):
                self._held, self._is_waiting = None, False
                if not was_sent:  # Whatever changed while it waited was not the agent's doing.
                    self._snapshots.discard()
                self._snapshots.end(line, partial(self.address.tell, TurnRecorded(turn)))
            case TurnRecorded(turn):
                if self._running and self._running.turn is turn:
                    self._running = None
            case IsBusy():
                return self._running_commands > 0 or self._running is not None
            case HoldTurns(command):
                return self._hold(command)
            case ReleaseTurns():
                self._holder = ""
            case Stoppable(stop, is_running):
                (self._stops.append if is_running else self._stops.remove)(stop)
            case StopCommands():
                self._stop_commands()
                return bool(self._stops) and not (self._running or self._held)
            case _:
                assert_never(message)
        if self._held and not self._holder:
            self._begin_turn(self._held)
        self.address.state = "busy" if self._running_commands else "idle"
        return None

    def release(self) -> None:
        self._stop_commands()

    def _begin_turn(self, due: PromptDue) -> None:
        self._running, self._held, self._is_waiting = due, None, True
        self._snapshots.begin(due.turn, partial(self.address.tell, WaitOver(due)))
        self._timers.after(PROMPT_WAIT_SECONDS, self.address, WaitOver(due))
        self._timers.after(HEARTBEAT_SECONDS, self.address, HeartbeatDue(due))

    def _start(self, command: Work) -> None:
        if self._running_commands >= MAX_COMMANDS_AT_ONCE:
            self._calls.send(self._workspace.say, "⚠️ Too many commands are running, or waiting for your answer.")
            return
        self._running_commands += 1
        self._calls.start(self._run, command)

    def _hold(self, command: str) -> str:
        if self._running:
            return f"A turn is running, so /{command} changed nothing. Wait for it to end, or /stop it."
        if self._holder:
            return f"/{self._holder} is still running, so /{command} changed nothing."
        self._holder = command
        return ""

    def _stop_commands(self) -> None:
        for stop in self._stops:
            stop()

    # Workers run what follows. They change none of the actor's state.

    @contextmanager
    def held(self, command: str) -> Iterator[None]:
        if problem := self.address.ask(HoldTurns(command)):
            raise ThreadlineError(problem)
        try:
            yield
        finally:
            self.address.tell(ReleaseTurns())

    @contextmanager
    def stoppable(self, stop: Callable[[], object]) -> Iterator[None]:
        self.address.tell(Stoppable(stop, is_running=True))
        try:
            yield
        finally:
            self.address.tell(Stoppable(stop, is_running=False))

    def take_back(self, turn_id: int | None, words: str, *, is_redo: bool) -> None:
        self._tell_agent(TakeBack(turn_id, words, is_redo))

    def _finish_interrupted_undo(self) -> None:
        try:
            Undo(self._workspace).finish_interrupted()
        finally:
            self.address.tell(ReleaseTurns())
            self._is_undo_recovered.set()

    def _after_recovery(self, handler: Callable[[Any], object], argument: str | int) -> None:
        self._is_turn_recovered.wait()
        self._is_undo_recovered.wait()
        handler(argument)

    def _run(self, command: Work) -> None:
        """A command that fails must not end the follower, and with it the agent's work."""
        try:
            command()
        except Exception as error:
            if not isinstance(error, ThreadlineError | OSError):
                log.exception("A review command failed")
            with suppress(Refusal):
                self._workspace.say(f"⚠️ {error}")
        finally:
            self.address.tell(CommandEnded())
