"""Changes the records of launched agents, and tells each launcher of a change to its own."""

import hashlib
from dataclasses import field
from functools import partial

import msgspec
from msgspec import Struct

from bridge.leader.feature import Component
from bridge.leader.messages import Reply
from bridge.leader.store.agents import AT_DESK, AgentTable, StoredAgent
from bridge.leader.store.launchers import LOCAL, Launcher, LauncherTable
from bridge.protocol.launching import AgentRecord, AgentRecords, Goal
from routing.callers import LIVE_GRACE_SECONDS
from routing.failures import unavailable


class HeldPoll(Struct, frozen=True):
    instance: str
    version: str
    reply: Reply


class Launchers(Component):
    table: LauncherTable
    agents: AgentTable
    _polls: dict[str, HeldPoll] = field(default_factory=dict)
    _seen_at: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The leader's downtime counts against nobody.
        self._started_at = self.clock.monotonic()

    def present(self) -> list[Launcher]:
        return [each for each in self.table.all() if self.is_present(each.name)]

    def is_present(self, launcher: str) -> bool:
        quiet_for = self.clock.monotonic() - self._seen_at.get(launcher, self._started_at)
        return launcher in self._polls or quiet_for < LIVE_GRACE_SECONDS

    def absence(self, launcher: str) -> str:
        """Empty while it is connected."""
        if self.is_present(launcher):
            return ""
        where = "your computer" if launcher == LOCAL else launcher
        return f"The launcher on {where} is not running. Start it there with: threadline launcher"

    def record_of(self, seat_id: int) -> StoredAgent | None:
        return self.agents.get(seat_id)

    def at_hand(self) -> set[int]:
        """The seats whose agents are parked or on their way, so that a message would reach them in a moment."""
        starting = self.agents.launchers_of_starting()
        present = set(filter(self.is_present, set(starting.values())))
        return {seat_id for seat_id, launcher in starting.items() if launcher in present}

    def start(self, seat_id: int, launcher: str, agent: str, project: str, branch: str) -> None:
        self.agents.add(seat_id, launcher, agent, project, branch, has_started=False)
        self.tell(launcher)

    def revise(self, agent: StoredAgent, goal: Goal, agreed_losses: str = "") -> None:
        self.agents.revise(agent.seat_id, goal, agreed_losses)
        self.tell(agent.launcher)

    def wake(self, seat_id: int) -> None:
        if self.agents.wake(seat_id) and (agent := self.agents.get(seat_id)):
            self.tell(agent.launcher)

    def tell(self, launcher: str) -> None:
        """Once the present transaction has committed, and only if its records have changed."""
        self.commits.after_commit(partial(self._answer_if_changed, launcher))

    def await_change(self, launcher: str, poll: HeldPoll, *, may_wait: bool) -> None:
        """Two launchers with one key would each start every agent, so the second is refused."""
        if may_wait and (rival := self._polls.get(launcher)) and rival.instance != poll.instance:
            raise unavailable("another launcher is running with this key; give each machine a key of its own", 409)
        if may_wait:
            self.commits.after_commit(partial(self._hold, launcher, poll))
        else:
            self.commits.after_commit(partial(poll.reply.succeed, self._records(launcher)))

    def disconnect(self, launcher: str, because: str) -> None:
        if poll := self._polls.pop(launcher, None):
            poll.reply.refuse(unavailable(because))

    def release_all(self) -> None:
        for launcher, poll in list(self._polls.items()):
            self._answer(launcher, poll)

    def _hold(self, launcher: str, poll: HeldPoll) -> None:
        if older := self._polls.get(launcher):
            self._answer(launcher, older)
        self._polls[launcher] = poll
        poll.reply.on_give_up = partial(self._answer, launcher, poll)
        self._answer_if_changed(launcher)

    def _answer_if_changed(self, launcher: str) -> None:
        if (poll := self._polls.get(launcher)) and poll.version != self._records(launcher).version:
            self._answer(launcher, poll)

    def _answer(self, launcher: str, poll: HeldPoll) -> None:
        if self._polls.get(launcher) is poll:
            del self._polls[launcher]
            self._seen_at[launcher] = self.clock.monotonic()
            poll.reply.succeed(self._records(launcher))

    def _records(self, launcher: str) -> AgentRecords:
        records = [as_record(each) for each in self.agents.run_by(launcher)]
        return AgentRecords(hashlib.sha256(msgspec.json.encode(records)).hexdigest()[:16], records)


def as_record(stored: StoredAgent) -> AgentRecord:
    return AgentRecord(
        id=stored.record_id,
        name=stored.name,
        agent=stored.agent,
        project=stored.project,
        branch=stored.branch,
        goal=Goal.PARKED if stored.goal == AT_DESK else Goal(stored.goal),
        revision=stored.revision,
        has_started=bool(stored.has_started),
        agreed_losses=stored.agreed_losses,
    )
