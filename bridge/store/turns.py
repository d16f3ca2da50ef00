"""Prompts that a follower has taken from its inbox to work on, one at a time."""

import json
import time
from enum import StrEnum
from typing import NamedTuple

from bridge.store.database import Tables
from routing.calls import Json


class TurnState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class Turn(NamedTuple):
    id: int
    state: str
    generation: str | None
    messages: list[Json]


class Turns(Tables):
    def queue(self, seat_id: int, update_id: int, messages: list[Json]) -> None:
        self._db.run(
            "INSERT INTO turns (seat_id, update_id, messages, state, changed_at) VALUES (?, ?, ?, 'queued', ?)",
            *(seat_id, update_id, json.dumps(messages), time.time()),
        )

    def get(self, seat_id: int, turn_id: int) -> Turn | None:
        return self._first("seat_id = ? AND id = ?", seat_id, turn_id)

    def made_from(self, seat_id: int, update_id: int) -> Turn | None:
        return self._first("seat_id = ? AND update_id = ?", seat_id, update_id)

    def oldest(self, seat_id: int, state: TurnState) -> Turn | None:
        return self._first("seat_id = ? AND state = ?", seat_id, state.value)

    def move(self, turn_id: int, state: TurnState, generation: str) -> None:
        self._db.run(
            "UPDATE turns SET state = ?, generation = ?, changed_at = ? WHERE id = ?",
            *(state.value, generation, time.time(), turn_id),
        )

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM turns WHERE state NOT IN ('queued', 'running') AND changed_at < ?", before)

    def _first(self, condition: str, *params: object) -> Turn | None:
        row = self._db.row(
            f"SELECT id, state, generation, messages FROM turns WHERE {condition} ORDER BY id LIMIT 1", *params
        )
        return Turn(row[0], row[1], row[2], json.loads(row[3])) if row else None
