"""What the commands that run a follower share: attaching, saying when it is ready, detaching, and ending."""

import logging
import os
import queue
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click
from tenacity import RetryCallState, Retrying

from actors.follower.console import Leaving
from bridge import backoff
from bridge.cli import common
from bridge.client.follower import Follower
from bridge.client.session import Session, if_passing
from bridge.election import election
from bridge.errors import ThreadlineError
from bridge.follower.launcher import children, commands
from bridge.follower.launcher.children import Child, Exit, Status
from bridge.follower.launcher.environment import KEY_VARIABLE, environment_file, store_environment
from bridge.follower.launcher.reporting import StatusReporter
from bridge.follower.launcher.settings import load_projects
from bridge.follower.preflight import check_profile
from bridge.home import Home
from bridge.protocol.methods import Park
from routing.failures import UNKNOWN_KEY, Reason, Refusal

if TYPE_CHECKING:
    from actors.base import Address


def _may_yet_get_a_thread(state: RetryCallState) -> bool:
    error = state.outcome and state.outcome.exception()
    return if_passing(state) or (isinstance(error, Refusal) and error.reason == Reason.TARGET_UNAVAILABLE)


class Terminal:
    """Whoever ran the command: a person, or the launcher.

    With `detach`, this process only starts the real one, and waits until that is ready for the launcher to adopt.
    """

    say = staticmethod(common.say)

    def __init__(self, profile: str, *, detach: bool) -> None:
        self._profile = profile
        self._home = Home.find()
        assignment = children.take_assignment()
        self._ready_fd = commands.take_ready_fd()
        self._status: StatusReporter | None = None
        self._is_ready = self._is_idle = False
        self._on_park_request: Callable[[], object] = lambda: None
        self._endings: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self.is_launched = assignment is not None
        self.is_from_chat = assignment is not None and assignment.is_from_chat
        self.park_after: float | None = None
        if assignment:
            child = Child(children.children_folder(self._home), assignment.key)
            self._status = StatusReporter(child, assignment.lock, child.read_status())
            self.say(children.start_line())
        elif detach and self._ready_fd is None:
            sys.exit(self._start_detached())
        # However the command ends, this is told why.
        click.get_current_context().with_resource(self._reporting_errors())
        if self.is_from_chat or (detach and not os.environ.get(KEY_VARIABLE)):
            self.park_after = load_projects(self._home.config_file).park_after

    def resume_leader(self) -> None:
        """Only a person undoes `threadline stop`."""
        if not (self.is_launched or os.environ.get(KEY_VARIABLE)):
            election.resume(self._home)

    @contextmanager
    def attached(self, name: str | None, default_name: str, *, replace: bool, group: bool) -> Iterator[Follower]:
        session = common.open_session(self._profile)
        self.resume_leader()
        if name is None and not session.key:
            name = default_name
        if not self.is_from_chat and (trouble := check_profile(session)):
            self.say(f"Messages will wait until this passes: {trouble}")
        client = self._attach(session, name, replace=replace, group=group)
        try:
            self.catch_signals()
            yield client
        finally:
            # Replaced or revoked, it is not wanted back. Forgotten by a restore, it is.
            if client.has_ended and (because := client.wait_until_ended()) != UNKNOWN_KEY:
                self._note_exit(Exit.PARKED if because == Park.BECAUSE else Exit.RELEASED)
            client.close(failed_to_start=not self._is_ready)

    @contextmanager
    def running_actors(self) -> Iterator[None]:
        import pykka

        from bridge.logs import start_logging

        if os.environ.get("THREADLINE_DEBUG"):
            start_logging()
        else:
            logging.disable()  # The SDKs log tracebacks for what the thread is told in plain words.
        try:
            yield
        finally:
            pykka.ActorRegistry.stop_all()

    def catch_signals(self) -> None:
        """The first signal or failure ends the command. Later ones cannot cut its clearing-up short."""
        common.catch_signals(lambda: self._endings.put(None), {children.PARK_SIGNAL: lambda: self._on_park_request()})

    def announce(self, client: Follower) -> None:
        """Blocks until the follower has somewhere to write, which in Classic Mode may be up to the owner."""
        explained: set[str] = set()

        def explain(state: RetryCallState) -> None:
            if (reason := str(state.outcome and state.outcome.exception())) not in explained:
                explained.add(reason)
                self.say(f"{client.name} is waiting: {reason}")
                self.settle(client.name)

        Retrying(retry=_may_yet_get_a_thread, wait=backoff.NETWORK, before_sleep=explain)(lambda: client.target)
        self.say(f"{client.name} is ready. Write to it in Telegram; {self.how_to_end(client.name)}.")
        self.settle(client.name)

    def how_to_end(self, name: str) -> str:
        is_detached = self.is_launched or self._ready_fd is not None
        return f"`threadline followers stop {name}` ends it" if is_detached else "Ctrl-C ends it"

    def how_to_open(self, name: str) -> str:
        profile = () if self._profile == "default" else ("--profile", self._profile)
        words = ("threadline", "terminals", "open", *profile, *(["--"] if name.startswith("-") else []), name)
        return "" if os.environ.get(KEY_VARIABLE) else shlex.join(words)

    def settle(self, name: str) -> None:
        """From here on, a detached follower is the launcher's."""
        self._is_ready = True
        if self._status:
            self._status.note_ready()
        elif self._ready_fd is not None:
            self._hand_to_launcher(name, self._ready_fd)

    def fail(self, problem: str) -> None:
        self._endings.put(problem)

    def note_idle(self, is_idle: bool) -> None:
        self._is_idle = is_idle
        if self._status:
            self._status.note_idle(is_idle)

    def on_park_request(self, callback: Callable[[], object]) -> None:
        self._on_park_request = callback

    def leave(self, reason: Leaving) -> None:
        self._note_exit(Exit.PARKED if reason == Leaving.PARKED else Exit.RELEASED)
        self.say(f"The agent was {reason}.")
        self._endings.put(None)

    def on_crash(self, address: "Address[Any]") -> None:
        self.fail(f"the {address.kind} actor crashed ({address.last_error}); THREADLINE_DEBUG=1 shows where")

    def wait(self) -> None:
        if problem := self._endings.get():
            raise ThreadlineError(problem)

    def _attach(self, session: Session, name: str | None, *, replace: bool, group: bool) -> Follower:
        """The launcher takes a name from nobody, whatever the first start was told."""
        try:
            return Follower(session, name, replace_live=replace and not self.is_launched, group=group)
        except Refusal as refusal:
            if refusal.message == UNKNOWN_KEY and not self.is_from_chat:
                self._note_exit(Exit.RELEASED)
            raise

    def _note_exit(self, cause: Exit) -> None:
        if self._status:
            self._status.note_exit(cause)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except (ThreadlineError, OSError) as error:
            if self._status:
                self._status.note_error(error)
            raise

    def _start_detached(self) -> int:
        from bridge.follower.launcher.background import start_launcher

        if (status := commands.run_until_ready()) == 0:
            if not environment_file(self._home).exists():
                store_environment(self._home, {**os.environ, KEY_VARIABLE: ""})
            start_launcher(self._home)
        return status

    def _hand_to_launcher(self, name: str, ready_fd: int) -> None:
        """Stores the command, leaves the terminal for the log, and lets the waiting command return."""
        child = Child(children.children_folder(self._home), children.key_for_name(self._profile, name))
        # One that this has just replaced may still be on its way out.
        self._status = StatusReporter(child, child.pid_file.wait_to_take(), Status(is_ready=True))
        self._status.note_idle(self._is_idle)
        invocation = commands.Invocation.of_this_process(self._home)
        commands.DetachedCommand(self._profile, name, invocation).write(child.command_file)
        log = children.open_log(children.log_file(self._home, self._profile, name))
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(log, stream.fileno())
        self.say(children.start_line())
        with suppress(BrokenPipeError):
            os.write(ready_fd, b"1")
