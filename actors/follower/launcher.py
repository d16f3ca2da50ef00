"""The launcher's actor. It gathers how things stand, asks the rules what to do, and has workers do it."""

import logging
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started, Tick
from actors.follower.launcher_jobs import Jobs, as_news
from actors.follower.launcher_link import LeaderLink, RecordsChanged
from actors.follower.workers import start_worker
from actors.timers import Alarm, Timers
from bridge.client.link import LocalLink, RemoteLink
from bridge.client.session import Session
from bridge.errors import ThreadlineError
from bridge.follower.launcher import rules
from bridge.follower.launcher.children import (
    PARK_SIGNAL,
    REMOTE_LINK,
    Child,
    Exit,
    Status,
    all_children,
    children_folder,
    key_for_name,
    key_for_record,
)
from bridge.follower.launcher.commands import Commands, read_commands
from bridge.follower.launcher.fork_server import ForkServer
from bridge.follower.launcher.survey import Survey, surveys
from bridge.home import Home
from bridge.protocol.launching import AgentRecord, Ending, Goal
from bridge.watched_files import Changes
from routing.failures import Refusal

log = logging.getLogger(__name__)

# How often the children are looked at: while one is on its way somewhere, and otherwise.
BUSY_SECONDS, QUIET_SECONDS = 0.1, 1.0


class StartEnded(Struct, frozen=True):
    key: str
    failure: Status | None = None


Message = Started | Survey | RecordsChanged | StartEnded | Tick


@dataclass(eq=False)
class Tracked:
    child: Child
    agent: rules.Agent
    # Where its record is, or should be. None for a detached follower that can have none.
    link: LeaderLink | None = None
    is_new: bool = True


class LauncherActor(Actor[Message]):
    def __init__(
        self, address: Address[Message], home: Home, forks: ForkServer, timers: Timers, fail: Callable[[str], object]
    ) -> None:
        super().__init__(address)
        self._home = home
        self._forks = forks
        self._fail = fail
        self._alarm = Alarm(timers, address, Tick())
        self._folder = children_folder(home)
        self._folder_changes = Changes(self._folder)
        self._commands = Commands({}, {})
        self._survey: Survey | None = None
        self._links: dict[str, LeaderLink] = {}
        # The last that each link gave, and the links whose leader is answering now.
        self._records: dict[str, list[AgentRecord]] = {}
        self._connected: set[str] = set()
        self._tracked: dict[str, Tracked] = {}

    def handle(self, message: Message) -> None:
        match message:
            case Started():
                start_worker(self._keep_surveying, self._fail)
            case Survey():
                self._take_survey(message)
            case RecordsChanged(link, records) if self._links.get(link.name) is link:
                self._connected.discard(link.name)
                if records is not None:
                    self._records[link.name] = records
                    self._connected.add(link.name)
            case StartEnded(key, failure):
                self._tracked[key].agent.note_start(time.monotonic(), failure)
        if self._survey:
            if self._reread_commands() or not isinstance(message, Tick):
                self._match_records()
            self._reconcile(self._survey.max_running, time.monotonic())

    def release(self) -> None:
        for link in self._links.values():
            link.close()

    def _take_survey(self, survey: Survey) -> None:
        """Opens a link for each profile and for a launcher's key, and closes those that are no longer wanted."""
        before, self._survey = self._survey, survey
        wanted = [*survey.profiles, *([REMOTE_LINK] if survey.url else [])]
        for name in list(self._links):
            if name not in wanted or (name == REMOTE_LINK and before and before.url != survey.url):
                self._links.pop(name).close()
                self._connected.discard(name)
        for name in wanted:
            if name not in self._links:
                is_remote = name == REMOTE_LINK
                way = RemoteLink(survey.url) if is_remote else LocalLink(self._home, name)
                session = Session.over(way, "default" if is_remote else name)
                self._links[name] = LeaderLink(name, session, self.address.tell, self._fail)
            self._links[name].offer(survey.catalog)

    def _reread_commands(self) -> bool:
        if not self._folder_changes.may_have_changed():
            return False
        before, self._commands = self._commands, read_commands(self._home)
        for key in self._commands.problems.keys() - before.problems.keys():
            log.warning("%s", self._commands.problems[key])
        return self._commands != before

    def _match_records(self) -> None:
        """Gives each child its record. A child whose leader has not answered yet is left as it is."""
        wanted: dict[str, tuple[AgentRecord | None, LeaderLink | None]] = {}
        for child in all_children(self._home):
            if child.key.partition("@")[0] in self._records and child.pid_file.is_held:
                wanted[child.key] = None, None
        for key, (profile, name, invocation) in self._commands.readable.items():
            if not invocation.can_have_record:
                wanted[key] = _stand_in(name), None
            elif profile in self._records:
                wanted[key] = _stand_in(name), self._links.get(profile)
        for name, records in self._records.items():
            for record in records if name in self._links else ():
                key = key_for_record(name, record.id) if record.project else key_for_name(name, record.name)
                wanted[key] = record, self._links[name]
        for key in self._tracked.keys() | wanted.keys():
            self._track(key, *wanted.get(key, (None, None)))

    def _track(self, key: str, record: AgentRecord | None, link: LeaderLink | None) -> None:
        if key not in self._tracked:
            self._tracked[key] = Tracked(Child(self._folder, key), rules.Agent())
        tracked, command = self._tracked[key], self._commands.readable.get(key)
        tracked.link, agent = link, tracked.agent
        agent.note_record(record, is_known_to_leader=bool(record and record.id))
        agent.may_start = link is None or link.name in self._connected
        agent.can_park = command.invocation.can_park if command else True
        if link and record and record.id and not record.project and not tracked.child.command_file.exists():
            # `followers stop` has taken its command away.
            agent.note_record(None)
            ending = Ending.RELEASED if record.goal in (Goal.RUNNING, Goal.PARKED) else Ending.CLOSED
            link.send("endAgent", id=record.id, revision=record.revision, ending=ending)

    def _reconcile(self, max_running: int, now: float) -> None:
        for each in self._tracked.values():
            self._observe(each, now)
        by_agent = {each.agent: each for each in self._tracked.values()}
        for agent, action in rules.decide(list(by_agent), max_running, now):
            self._carry_out(by_agent[agent], action)
        for agent, each in by_agent.items():
            if not (agent.record or agent.is_running or agent.is_starting):
                each.child.clear_status()
                del self._tracked[each.child.key]
        pause = QUIET_SECONDS if all(agent.is_settled for agent in by_agent) else BUSY_SECONDS
        self._alarm.set(min([now + pause, *(agent.retry_at for agent in by_agent if agent.retry_at > now)]))

    def _observe(self, tracked: Tracked, now: float) -> None:
        agent = tracked.agent
        if agent.is_starting:
            return
        # In this order, so that the status of a process that has gone is its last.
        is_running = tracked.child.pid_file.is_held
        if is_running or agent.is_running or tracked.is_new:
            agent.note_process(tracked.child.read_status(), now, is_running=is_running)
            tracked.is_new = False

    def _carry_out(self, tracked: Tracked, action: rules.Action) -> None:
        child, record = tracked.child, tracked.agent.record
        if isinstance(action, rules.Stop):
            child.pid_file.send(signal.SIGKILL if action.is_forced else signal.SIGTERM)
            return
        assert record
        link = tracked.link if tracked.agent.is_known_to_leader else None
        jobs = Jobs(self._home, child, record, link)
        match action:
            case rules.Start():
                start_worker(partial(self._run_child, jobs), self._fail)
            case rules.AskToPark():
                child.pid_file.send(PARK_SIGNAL)
            case rules.Report(phase, news, rings):
                log.info("%s: %s", record.name, phase)
                if link:
                    which = {"id": record.id, "revision": record.revision}
                    link.send("reportAgent", **which, phase=phase, news=as_news(news), rings=rings)
            case rules.Supervise():
                if tracked.link:
                    tracked.link.send("superviseFollower", name=record.name)
            case rules.Close():
                start_worker(partial(jobs.close, self._sharers(tracked)), self._fail)
            case rules.End(ending, news):
                start_worker(partial(jobs.end, ending, news, self._sharers(tracked)), self._fail)
            case _:
                assert_never(action)

    def _sharers(self, tracked: Tracked) -> list[str]:
        """The other agents that will go on working in its worktree, parked ones too."""
        own = tracked.agent.record
        assert own
        others = (each.agent.record for each in self._tracked.values() if each is not tracked)
        staying = (each for each in others if each and each.goal != Goal.CLOSED)
        return [each.name for each in staying if (each.project, each.branch) == (own.project, own.branch)]

    # Workers run what follows. They touch none of the actor's state.

    def _keep_surveying(self) -> None:
        for survey in surveys(self._home, self.actor_stopped):
            self.address.tell(survey)

    def _run_child(self, jobs: Jobs) -> None:
        try:
            jobs.start(self._forks)
        except (ThreadlineError, OSError) as error:
            log.warning("%s: %s", jobs.record.name, error)
            cause = Exit.LEADER_AWAY if isinstance(error, Refusal) else Exit.FAILED
            self.address.tell(StartEnded(jobs.child.key, Status(exit=cause, problem=str(error))))
            return
        self.address.tell(StartEnded(jobs.child.key))
        jobs.child.pid_file.wait_until_free()
        self.address.tell(Tick())


def _stand_in(name: str) -> AgentRecord:
    """For a detached follower of which the leader has no record. No real one has this id."""
    return AgentRecord(0, name, "", "", "", Goal.RUNNING, revision=0, has_started=True)
