"""The launcher's slow work: git, keys and processes. Workers run it, and touch none of the actor's state."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from actors.follower.launcher_link import LeaderLink
from bridge.errors import ThreadlineError
from bridge.follower.launcher.catalog import Machine
from bridge.follower.launcher.children import Child, Launch, Status, log_file
from bridge.follower.launcher.commands import DetachedCommand
from bridge.follower.launcher.environment import KEY_VARIABLE, revived
from bridge.follower.launcher.folders import Outcome, close_folder, open_folder
from bridge.follower.launcher.fork_server import ForkServer
from bridge.home import Home
from bridge.protocol.launching import AgentRecord, Ending
from bridge.text import redact

log = logging.getLogger(__name__)

MAX_NEWS = 3000


@dataclass(frozen=True, slots=True)
class Jobs:
    """For one follower."""

    home: Home
    child: Child
    record: AgentRecord
    # None for a detached follower of which the leader has no record.
    link: LeaderLink | None

    def start(self, forks: ForkServer) -> None:
        """Unless its process is there after all."""
        if (lock := self.child.pid_file.take()) is None:
            return
        try:
            self.child.write_status(Status(self.record.revision if self.link else None))
            launch = self._agent_launch() if self.record.project else self._command_launch()
            # Personas import their owner's code, which may need the PYTHONPATH that they were started with.
            if not (launch.arguments[:1] == ["follower"] and forks.start(launch, lock)):
                self._spawn(launch, lock)
        finally:
            os.close(lock)

    def close(self, sharers: list[str]) -> None:
        self._finish(self._clear_folder(sharers))

    def end(self, ending: Ending, news: str, sharers: list[str]) -> None:
        if ending == Ending.FAILED_TO_START:
            self._clear_folder(sharers)
        self._finish(Outcome(ending, news))

    def _agent_launch(self) -> Launch:
        record, link, machine = self.record, self.link, Machine.read(self.home)
        assert link
        folder, environment, profile = open_folder(record, machine), dict(machine.environment), link.session.profile
        if link.session.key:
            environment[KEY_VARIABLE] = link.url_for_agent(record)
        arguments = ["follower", f"--profile={profile}", f"--name={record.name}", "--", record.agent]
        log = log_file(self.home, profile, record.name)
        return Launch(self.child.key, arguments, folder, environment, log, is_from_chat=True)

    def _command_launch(self) -> Launch:
        profile, name, invocation = DetachedCommand.read(self.child.command_file)
        folder, environment = Path(invocation.folder), revived(invocation.environment, self.home)
        return Launch(self.child.key, invocation.arguments, folder, environment, log_file(self.home, profile, name))

    def _spawn(self, launch: Launch, lock: int) -> None:
        try:
            launch.spawn(lock)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            advice = "" if launch.is_from_chat else "; run its `--detach` command again"
            raise ThreadlineError(
                f"{self.record.name} could not be started in {launch.folder} ({cause}){advice}"
            ) from None

    def _clear_folder(self, sharers: list[str]) -> Outcome:
        if not self.record.branch:
            return Outcome(Ending.CLOSED)
        try:
            return close_folder(self.record, Machine.read(self.home), sharers)
        except (ThreadlineError, OSError) as error:
            return Outcome(Ending.NOT_CLOSED, f"Its worktree could not be removed: {error}")

    def _finish(self, outcome: Outcome) -> None:
        log.info("%s: %s", self.record.name, outcome.ending)
        # First, or a detached follower would be taken for one that the leader has yet to hear of.
        if not self.record.project:
            self.child.forget()
        if self.link:
            which = {"id": self.record.id, "revision": self.record.revision}
            self.link.send(
                "endAgent", **which, ending=outcome.ending, news=as_news(outcome.news), losses=outcome.losses
            )


def as_news(text: str) -> str:
    return redact(text.encode(errors="replace").decode())[:MAX_NEWS]
