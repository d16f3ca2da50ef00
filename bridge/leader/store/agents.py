"""The record of each agent that a launcher runs."""

import secrets
from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.protocol.launching import Goal, Phase

# In place of a goal, while a terminal has the name. To its launcher it is parked, but no message wakes it.
AT_DESK = "at the desk"
# Any JSON library reads a number of this size exactly.
_MAX_RECORD_ID = 2**53 - 1
_NAMED = "agents JOIN seats ON seats.id = seat_id"


class StoredAgent(NamedTuple):
    seat_id: int
    # What its launcher knows it by. Unlike the seat's id, it is the same after a restore.
    record_id: int
    name: str
    launcher: str
    agent: str
    project: str
    branch: str
    goal: str
    revision: int
    phase: str
    has_started: bool
    # What closing it would lose, as its launcher last said, and the same once the owner has agreed.
    losses: str
    agreed_losses: str
    # Set once its launcher has closed it. The name goes when its last messages have.
    last_words: str | None

    @property
    def is_closing(self) -> bool:
        return self.goal in (Goal.CLOSED, Goal.CLOSED_KEEPING_FOLDER)


class AgentTable(Tables):
    _agents = SqlTable("agents")

    def add(self, seat_id: int, launcher: str, agent: str, project: str, branch: str, *, has_started: bool) -> None:
        place = {"launcher": launcher, "agent": agent, "project": project, "branch": branch}
        ids = {"seat_id": seat_id, "record_id": 1 + secrets.randbelow(_MAX_RECORD_ID)}
        self._agents.replace(**ids, **place, goal=Goal.RUNNING, phase=Phase.STARTING, has_started=has_started)

    def get(self, seat_id: int) -> StoredAgent | None:
        return self._db.first(StoredAgent, f"{_NAMED} WHERE seat_id = ?", seat_id)

    def with_record_id(self, launcher: str, record_id: int) -> StoredAgent | None:
        """Only one of that launcher's own, and not once it is closed."""
        sql = f"{_NAMED} WHERE launcher = ? AND record_id = ? AND last_words IS NULL"
        return self._db.first(StoredAgent, sql, launcher, record_id)

    def launchers_of_starting(self) -> dict[int, str]:
        """By seat. A parked agent is in this phase too."""
        return self._agents.where(phase=Phase.STARTING).mapping("seat_id", "launcher")

    def all(self) -> list[StoredAgent]:
        return self._db.all(StoredAgent, f"{_NAMED} ORDER BY seat_id")

    def run_by(self, launcher: str) -> list[StoredAgent]:
        sql = f"{_NAMED} WHERE launcher = ? AND last_words IS NULL ORDER BY seat_id"
        return self._db.all(StoredAgent, sql, launcher)

    def closed(self) -> list[StoredAgent]:
        return self._db.all(StoredAgent, f"{_NAMED} WHERE last_words IS NOT NULL")

    def revise(self, seat_id: int, goal: Goal, agreed_losses: str = "") -> None:
        changes = "goal = ?, phase = ?, agreed_losses = ?, revision = revision + 1"
        self._db.run(f"UPDATE agents SET {changes} WHERE seat_id = ?", goal, Phase.STARTING, agreed_losses, seat_id)

    def park(self, seat_id: int, losses: str = "") -> None:
        self._agents.where(seat_id=seat_id).update(goal=Goal.PARKED, phase=Phase.STARTING, losses=losses)

    def move_to_desk(self, seat_id: int) -> None:
        self._agents.where(seat_id=seat_id).update(goal=AT_DESK, phase=Phase.READY)

    def wake(self, seat_id: int) -> bool:
        """False unless it was parked. This runs for every update."""
        sql = "UPDATE agents SET goal = 'running' WHERE seat_id = ? AND goal = 'parked' RETURNING 1"
        return bool(self._db.rows(sql, seat_id))

    def set_phase(self, seat_id: int, phase: Phase) -> None:
        sql = "UPDATE agents SET phase = ?1, has_started = has_started OR ?1 = 'ready' WHERE seat_id = ?2"
        self._db.run(sql, phase, seat_id)

    def mark_closed(self, seat_id: int, last_words: str) -> None:
        self._agents.where(seat_id=seat_id).update(last_words=last_words)

    def delete(self, seat_id: int) -> None:
        self._agents.where(seat_id=seat_id).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        """An agent that was closed since the backup stays closed."""
        self._agents.delete()
        replaced.copy("agents")
