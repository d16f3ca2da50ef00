"""Starts the processes of a follower's own agent, and of those that stand in for it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from actors.follower.metering import Metering
from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.agents.acp.client import AcpClient
from bridge.follower.agents.acp.connection import Connection
from bridge.follower.agents.process.agent_process import AgentProcess
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.program import Program
from bridge.follower.agents.state.memory import OWN_AGENT
from bridge.follower.agents.state.ports import AgentPrepared
from bridge.follower.agents.wanted_session import WantedSession
from bridge.follower.review.git import Git, GitError


class AgentStarter:
    def __init__(
        self,
        setup: Setup,
        first_process: AgentProcess | None,
        metering: Metering,
        tell: Callable[[events.Event | AgentPrepared], object],
    ) -> None:
        """`first_process` is one of the follower's own agent, which has been started already."""
        self._own = setup
        self._setups = {setup.program: setup}
        self._first_process = first_process
        self._metering = metering
        self._tell = tell
        self._connection: Connection | None = None

    def connect(self, program: Program, wanted: WantedSession) -> Connection | None:
        setup, self._connection = self._setups[program], None
        try:
            process, self._first_process = self._first_process or AgentProcess.start(setup), None
        except OSError as error:
            self._tell(events.Exited(f"could not be run: {error.strerror}"))
            return None
        self._metering.begin_process(program, process.export.problem)
        opening = partial(AcpClient.start, wanted=wanted, left_to_spend=self._metering.reporter.left)
        receiver = process.export.receiver
        self._connection = Connection(program, setup.environment, opening, self._tell, receiver, process.group)
        return self._connection

    def close(self) -> None:
        if self._first_process:
            self._first_process.group.end()
        if self._connection:
            self._connection.close()

    def prepare(self, name: str) -> None:
        """It runs other programs, so a worker calls it. The actor looks for the set-up only once it is told."""
        try:
            setup = self._own if name == OWN_AGENT else self._own.for_stand_in(name)
        except ThreadlineError as error:
            self._tell(AgentPrepared(name, None, f"cannot be run: {error}"))
            return
        self._setups[setup.program], changes = setup, []
        with suppress(GitError):
            status = Git(setup.program.folder, setup.environment).run("status", "--short", "--branch")
            changes = status.decode(errors="replace").splitlines()
        self._tell(AgentPrepared(name, setup.program, changes=changes))
