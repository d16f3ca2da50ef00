"""Prompts that a follower has taken from its inbox to work on, one at a time."""

import json
from enum import StrEnum
from typing import NamedTuple

from bridge.database.connection import Tables
from routing.calls import Json


class TurnState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    DROPPED = "dropped"


class StoredTurn(NamedTuple):
    id: int
    state: str
    generation: str | None
    messages: list[Json]


class TurnTable(Tables):
    def queue(self, seat_id: int, update_id: int, messages: list[Json]) -> None:
        self._db.run(
            "INSERT INTO turns (seat_id, update_id, messages, state, changed_at) VALUES (?, ?, ?, 'queued', ?)",
            *(seat_id, update_id, json.dumps(messages), self._db.clock.time()),
        )

    def get(self, seat_id: int, turn_id: int) -> StoredTurn | None:
        return self._first("seat_id = ? AND id = ?", seat_id, turn_id)

    def made_from(self, seat_id: int, update_id: int) -> StoredTurn | None:
        return self._first("seat_id = ? AND update_id = ?", seat_id, update_id)

    def oldest(self, seat_id: int, state: TurnState) -> StoredTurn | None:
        return self._first("seat_id = ? AND state = ?", seat_id, state.value)

    def has_any(self, seat_id: int) -> bool:
        return self._first("seat_id = ?", seat_id) is not None

    def seats_at_work(self) -> list[int]:
        running = "SELECT 1 FROM turns WHERE seat_id = seats.id AND state = 'running'"
        return self._db.column(f"SELECT id FROM seats WHERE EXISTS ({running})")

    def any_done_before(self, seat_id: int, moment: float) -> bool:
        return self._first("seat_id = ? AND state = 'done' AND changed_at < ?", seat_id, moment) is not None

    def all_in(self, seat_id: int, state: TurnState) -> list[StoredTurn]:
        return self._select("seat_id = ? AND state = ? ORDER BY id", seat_id, state.value)

    def move(self, turn_id: int, state: TurnState, generation: str | None) -> None:
        self._db.run(
            "UPDATE turns SET state = ?, generation = ?, changed_at = ? WHERE id = ?",
            *(state.value, generation, self._db.clock.time(), turn_id),
        )

    def delete(self, turn_id: int) -> None:
        self._db.run("DELETE FROM turns WHERE id = ?", turn_id)

    def take_restored_mark(self, seat_id: int) -> bool:
        """True once after a restore, when the follower may have been working on a turn that is not on record."""
        sql = "UPDATE seats SET turn_is_unknown = 0 WHERE id = ? AND turn_is_unknown RETURNING 1"
        return bool(self._db.value(sql, seat_id))

    def amend(self, turn_id: int, messages: list[Json]) -> None:
        self._db.run("UPDATE turns SET messages = ? WHERE id = ?", json.dumps(messages), turn_id)

    def unshown(self, seat_id: int) -> StoredTurn | None:
        """The oldest turn whose prompt does not show its present state."""
        return self._first("seat_id = ? AND shown_state IS NOT state", seat_id)

    def mark_shown(self, turn: StoredTurn) -> None:
        self._db.run("UPDATE turns SET shown_state = ? WHERE id = ?", turn.state, turn.id)

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM turns WHERE state NOT IN ('queued', 'running') AND changed_at < ?", before)

    def _first(self, condition: str, *params: object) -> StoredTurn | None:
        return next(iter(self._select(f"{condition} ORDER BY id LIMIT 1", *params)), None)

    def _select(self, clause: str, *params: object) -> list[StoredTurn]:
        rows = self._db.rows(f"SELECT id, state, generation, messages FROM turns WHERE {clause}", *params)
        return [StoredTurn(row[0], row[1], row[2], json.loads(row[3])) for row in rows]
