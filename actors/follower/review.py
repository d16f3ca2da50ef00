"""Serves the review commands beside the AgentActor, and keeps turns and commands out of each other's way."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started
from actors.follower.leader_calls import LeaderCalls
from bridge.client.turns import Turn
from bridge.errors import ThreadlineError
from bridge.follower.agents.incoming.inbox import CommandTyped, Tapped
from bridge.follower.agents.process.setup import Setup
from bridge.follower.review.commands import GROUPS
from bridge.follower.review.git import Git
from bridge.follower.review.workspace import Workspace
from bridge.protocol.declarations import OnCommand, OnTap, declared
from routing.failures import Refusal

log = logging.getLogger(__name__)

MAX_COMMANDS_AT_ONCE = 16


class PromptDue(Struct, frozen=True):
    """The agent is about to be sent a prompt of this turn. It waits for `PromptMayGo`."""

    agent: Address[Any]
    turn: Turn


class PromptMayGo(Struct, frozen=True):
    turn: Turn


class TurnOver(Struct, frozen=True):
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
Message = Started | CommandTyped | Tapped | PromptDue | TurnOver | StopCommands | IsBusy | FromCommands


class ReviewActor(Actor[Message]):
    """Its public methods are the commands' `TurnControl`, which their workers call."""

    def __init__(self, address: Address[Message], calls: LeaderCalls, setup: Setup) -> None:
        super().__init__(address)
        self._calls = calls
        self._workspace = Workspace(Git(setup.program.folder, setup.environment), calls.client, setup.secrets, self)
        groups = [group(self._workspace) for group in GROUPS]
        self._commands = {each.name: handler for group in groups for each, handler in declared(group, OnCommand)}
        self._taps = {each.verb: handler for group in groups for each, handler in declared(group, OnTap)}
        self._turn: Turn | None = None
        # The command that holds turns back, and the prompt that waits for it.
        self._holder = ""
        self._held: PromptDue | None = None
        self._stops: list[Callable[[], object]] = []
        self._running_commands = 0

    def handle(self, message: Message) -> object:
        match message:
            case Started():
                pass
            case CommandTyped(name, argument):
                self._start(self._commands[name], argument)
            case Tapped(tap_id, verb, number):
                self._calls.start(self._calls.client.call, "answerCallbackQuery", callback_query_id=tap_id)
                self._start(self._taps[verb], number)
            case CommandEnded():
                self._running_commands -= 1
            case PromptDue():
                self._held = message
            case TurnOver():
                self._turn = self._held = None
            case IsBusy():
                return self._running_commands > 0
            case HoldTurns(command):
                return self._hold(command)
            case ReleaseTurns():
                self._holder = ""
            case Stoppable(stop, is_running):
                (self._stops.append if is_running else self._stops.remove)(stop)
            case StopCommands():
                self._stop_commands()
                return bool(self._stops) and not (self._turn or self._held)
            case _:
                assert_never(message)
        if (due := self._held) and not self._holder:
            self._turn, self._held = due.turn, None
            due.agent.tell(PromptMayGo(due.turn))
        self.address.state = "busy" if self._running_commands else "idle"
        return None

    def release(self) -> None:
        self._stop_commands()

    def _start(self, handler: Callable[[Any], None], argument: str | int) -> None:
        if self._running_commands >= MAX_COMMANDS_AT_ONCE:
            self._calls.send(self._workspace.say, "⚠️ Too many commands are running, or waiting for your answer.")
            return
        self._running_commands += 1
        self._calls.start(self._run, handler, argument)

    def _hold(self, command: str) -> str:
        if self._turn:
            return f"A turn is running, so /{command} changed nothing. Wait for it to end, or /stop it."
        if self._holder:
            return f"/{self._holder} is still running, so /{command} changed nothing."
        self._holder = command
        return ""

    def _stop_commands(self) -> None:
        for stop in self._stops:
            stop()

    # Workers run what follows. They change none of the actor's state.

    def is_running(self) -> bool:
        return self._turn is not None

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

    def _run(self, handler: Callable[[Any], None], argument: str | int) -> None:
        """A command that fails must not end the follower, and with it the agent's work."""
        try:
            handler(argument)
        except Exception as error:
            if not isinstance(error, ThreadlineError | OSError):
                log.exception("A review command failed")
            with suppress(Refusal):
                self._workspace.say(f"⚠️ {error}")
        finally:
            self.address.tell(CommandEnded())
