"""Decides what to do so that this machine's processes match the records. It has no I/O, thread or clock.

Each decision follows from how things stand, not from what has just happened, so it is safe to ask at any time, and a
new launcher needs nothing that the last one had in memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from bridge import backoff
from bridge.follower.launcher.children import STOP_SECONDS, Exit, Status
from bridge.protocol.launching import AgentRecord, Ending, Goal, Phase
from routing.callers import LIVE_GRACE_SECONDS

# The thread hears of the first failure, and of this one.
KEEPS_FAILING = 3
# A process that was ready for this long starts the count of failures anew.
STEADY_SECONDS = 60.0
# A killed follower of our own can hold its name for a while. Whoever holds it for longer is someone else.
TAKEN_SECONDS = 1.5 * LIVE_GRACE_SECONDS
# How long an idle agent is given to park before another is asked.
PARK_SECONDS = 3.0
KILLED = "its process was killed"
WAITING = (
    "⏳ This agent is waiting for room: {running} working, and max_running is {limit}. "
    "It starts as soon as one is idle, and your messages are kept."
)
TAKEN_OVER = "Another follower has this name now, so the launcher has stopped looking after it."


class Start(Struct, frozen=True):
    pass


class Stop(Struct, frozen=True):
    is_forced: bool = False


class AskToPark(Struct, frozen=True):
    pass


class Report(Struct, frozen=True):
    phase: Phase
    news: str = ""
    rings: bool = False


class Supervise(Struct, frozen=True):
    """Asks the leader for a record. A follower that is ready has its name there, even after a restore."""


class Close(Struct, frozen=True):
    pass


class End(Struct, frozen=True):
    ending: Ending
    news: str = ""


Action = Start | Stop | AskToPark | Report | Supervise | Close | End


@dataclass(eq=False)
class Agent:
    """What a launcher knows of one follower."""

    # None once it is no longer wanted.
    record: AgentRecord | None = None
    # False while the record is the launcher's own stand-in for one that the leader does not have.
    is_known_to_leader: bool = True
    # Only what can park counts towards `max_running`, or waits because of it.
    can_park: bool = True
    # False while its leader cannot be reached.
    may_start: bool = True
    is_starting: bool = False
    is_running: bool = False
    status: Status = field(default_factory=Status)
    retry_at: float = 0.0
    _revision: int | None = None
    _failures: int = 0
    _ready_since: float | None = None
    _taken_since: float | None = None
    _waiting_since: float | None = None
    _stopping_since: float | None = None
    _asked_at: float = float("-inf")
    _phase: Phase | None = None
    _is_ending: bool = False
    _due: list[Report | End] = field(default_factory=list)

    def note_record(self, record: AgentRecord | None, *, is_known_to_leader: bool = True) -> None:
        if record != self.record:
            self._is_ending = False
        if not (record and self.record and record.revision == self.record.revision):
            self._failures, self.retry_at, self._phase, self._due = 0, 0.0, None, []
        if is_known_to_leader != self.is_known_to_leader:
            self._revision = self._phase = None
        self.record, self.is_known_to_leader = record, is_known_to_leader

    def note_process(self, status: Status, now: float, *, is_running: bool) -> None:
        was_running, self.is_running, self.status = self.is_running, is_running, status
        if status.revision is not None:
            self._revision = status.revision
        elif self.record and (self._revision is None or (is_running and not was_running)):
            self._revision = self.record.revision
        if is_running and not was_running:
            self._is_ending = False
        if status.is_ready and was_running and self._ready_since is None:
            self._ready_since, self._taken_since = now, None
        if was_running and not is_running:
            self._note_exit(now)

    def note_start(self, now: float, failure: Status | None = None) -> None:
        """A `Start` has been carried out, or could not be."""
        self.is_starting, self.is_running = False, True
        if failure:
            self.note_process(failure, now, is_running=False)

    @property
    def is_settled(self) -> bool:
        """Whether nothing about it is expected to change in the next moments."""
        is_on_its_way = self.is_running and (self._stopping_since is not None or self._phase == Phase.STARTING)
        return not (is_on_its_way or (self._waiting_since is not None and self._phase != Phase.WAITING_FOR_ROOM))

    @property
    def _is_current(self) -> bool:
        return self.record is not None and self._revision == self.record.revision

    def _note_exit(self, now: float) -> None:
        ready_since, was_stopped = self._ready_since, self._stopping_since is not None
        self._ready_since = self._stopping_since = None
        self._asked_at, cause = float("-inf"), self.status.exit
        if was_stopped or not self._is_current or cause in (Exit.PARKED, Exit.RELEASED):
            self._failures, self._phase = 0, None
            return
        was_steady = ready_since is not None and now - ready_since >= STEADY_SECONDS
        self._failures = 1 if was_steady else self._failures + 1
        self.retry_at = now + backoff.delay(backoff.FOLLOWER_RESTART, self._failures)
        if cause == Exit.NAME_TAKEN:
            self._taken_since = now if self._taken_since is None else self._taken_since
            if now - self._taken_since >= TAKEN_SECONDS:
                self._due.append(End(Ending.RELEASED, TAKEN_OVER))
        elif cause != Exit.LEADER_AWAY:
            self._due.append(self._word_of_failure())

    def _word_of_failure(self) -> Report | End:
        assert self.record
        problem = self.status.problem or KILLED
        if not (self.record.has_started or self.status.is_ready):
            is_final = self.status.exit == Exit.FAILED or self._failures >= KEEPS_FAILING
            return End(Ending.FAILED_TO_START, problem) if is_final else Report(Phase.STARTING)
        if self._failures == KEEPS_FAILING:
            advice = "It keeps failing, so it is restarted less often. Prompts wait; /restart tries now."
            return Report(Phase.FAILING, f"⚠️ This agent stopped: {problem}\n\n{advice}", rings=True)
        news = f"⚠️ This agent stopped: {problem}\n\nIt is being started again."
        return Report(Phase.FAILING, news if self._failures == 1 else "")

    def _own_actions(self, now: float) -> Iterator[Action]:
        """All that does not depend on the other agents."""
        record, due, self._due = self.record, self._due, []
        if self.is_starting or self._is_ending:
            return
        if self.is_running:
            if not (record and record.goal == Goal.RUNNING and self._is_current) or self._stopping_since is not None:
                self._stopping_since = now if self._stopping_since is None else self._stopping_since
                yield Stop(is_forced=now - self._stopping_since >= STOP_SECONDS)
            elif self.status.is_ready and self._phase != Phase.READY:
                self._phase = Phase.READY
                yield Report(Phase.READY) if self.is_known_to_leader else Supervise()
        elif record and record.goal in (Goal.CLOSED, Goal.CLOSED_KEEPING_FOLDER):
            yield self._end(Close())
        elif record and self._is_current and self.status.exit == Exit.RELEASED:
            yield self._end(End(Ending.RELEASED))
        elif record:
            for word in due:
                yield from self._report(word) if isinstance(word, Report) else [self._end(word)]

    def _wants_to_start(self, now: float) -> bool:
        is_wanted = self.record is not None and self.record.goal == Goal.RUNNING and not self._is_ending
        return is_wanted and self.may_start and now >= self.retry_at and not (self.is_running or self.is_starting)

    def _start(self) -> Iterator[Action]:
        assert self.record
        self.is_starting, self._waiting_since, self._revision = True, None, self.record.revision
        self.status = Status()
        yield Start()
        if self._phase is None:
            self._phase = Phase.STARTING  # As the leader has it already.
        elif self._failures < KEEPS_FAILING:
            yield from self._report(Report(Phase.STARTING))

    def _report(self, report: Report) -> Iterator[Report]:
        if report.phase != self._phase or report.news:
            self._phase = report.phase
            yield report

    def _end(self, action: Close | End) -> Action:
        """Nothing more is done until the record has changed."""
        self._is_ending = True
        return action


def decide(agents: Sequence[Agent], max_running: int, now: float) -> list[tuple[Agent, Action]]:
    """The agents count on each action being carried out."""
    actions = [(agent, action) for agent in agents for action in agent._own_actions(now)]
    waiting = []
    for agent in agents:
        if not agent._wants_to_start(now):
            agent._waiting_since = None
        elif agent.can_park:
            agent._waiting_since = now if agent._waiting_since is None else agent._waiting_since
            waiting.append(agent)
        else:
            actions += [(agent, action) for action in agent._start()]
    # First come, first served, so that none waits for ever.
    waiting.sort(key=lambda agent: agent._waiting_since or 0.0)
    room = max_running - len(_taking_room(agents))
    while waiting and room > 0:
        agent, room = waiting.pop(0), room - 1
        actions += [(agent, action) for action in agent._start()]
    return [*actions, *_make_room(_taking_room(agents), waiting, max_running, now)]


def _taking_room(agents: Sequence[Agent]) -> list[Agent]:
    return [agent for agent in agents if agent.can_park and (agent.is_running or agent.is_starting)]


def _make_room(running: list[Agent], waiting: list[Agent], limit: int, now: float) -> Iterator[tuple[Agent, Action]]:
    """Asks those that have been idle longest to park, and tells whoever must wait even so."""
    if not waiting:
        return
    staying = [each for each in running if each._stopping_since is None and now - each._asked_at >= PARK_SECONDS]
    idle = [each for each in staying if each.status.idle_since is not None]
    # One that was asked before, and has not gone, comes last.
    idle.sort(key=lambda each: (each._asked_at, each.status.idle_since))
    missing = max(0, len(staying) + len(waiting) - limit)
    for agent in idle[:missing]:
        agent._asked_at = now
        yield agent, AskToPark()
    # After a reboot, those that are starting will be idle in a moment.
    soon_idle = sum(each._phase == Phase.STARTING for each in staying)
    for agent in waiting[max(0, len(waiting) - (missing - len(idle) - soon_idle)) :]:
        if agent._phase != Phase.WAITING_FOR_ROOM:
            count = "1 agent is" if len(running) == 1 else f"{len(running)} agents are"
            news = WAITING.format(running=count, limit=limit)
            yield from ((agent, report) for report in agent._report(Report(Phase.WAITING_FOR_ROOM, news)))
