"""Prompts that a follower has taken from its inbox to work on, one at a time."""

import json
from enum import StrEnum
from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import UNFINISHED_TURN, ReplacedDatabase
from routing.calls import Json


class TurnState(StrEnum):
    QUEUED = "queued"
    HELD = "held"  # Queued, but it runs only at the owner's word.
    STEERING = "steering"  # The follower is passing it into the running turn.
    STEERED = "steered"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    DROPPED = "dropped"


_IS_UNSHOWN = "seat_id = ? AND shown_state IS NOT state"
WAITING = (TurnState.HELD, TurnState.QUEUED)
UNFINISHED = (TurnState.RUNNING, TurnState.STEERING, *WAITING)


class StoredTurn(NamedTuple):
    id: int
    state: str
    generation: str | None
    messages: list[Json]
    # The state that its prompt's reaction stands for.
    shown_state: str | None


class TurnTable(Tables):
    _turns = SqlTable("turns", json_columns=("messages",))

    def queue(self, seat_id: int, update_id: int, messages: list[Json], state: TurnState = TurnState.QUEUED) -> None:
        sql = "INSERT INTO turns (seat_id, update_id, messages, state, changed_at) VALUES (?, ?, ?, ?, ?)"
        self._db.run(sql, seat_id, update_id, json.dumps(messages), state.value, self._db.clock.time())

    def begin(self, seat_id: int, messages: list[Json], generation: str) -> int:
        """For a turn that no update made. A number below any update's id stands in for one."""
        lowest = self._db.value("SELECT min(update_id) FROM turns WHERE seat_id = ?", seat_id)
        self.queue(seat_id, number := min(lowest or 0, 0) - 1, messages)
        turn = self.made_from(seat_id, number)
        assert turn
        self.move(turn.id, TurnState.RUNNING, generation)
        return turn.id

    def get(self, seat_id: int, turn_id: int) -> StoredTurn | None:
        return self._first("seat_id = ? AND id = ?", seat_id, turn_id)

    def made_from(self, seat_id: int, update_id: int) -> StoredTurn | None:
        return self._first("seat_id = ? AND update_id = ?", seat_id, update_id)

    def oldest(self, seat_id: int, state: TurnState) -> StoredTurn | None:
        return self._first("seat_id = ? AND state = ?", seat_id, state.value)

    def changed_at(self, turn_id: int) -> float:
        return float(self._turns.where(id=turn_id).value("changed_at"))

    def has_any(self, seat_id: int) -> bool:
        return self._first("seat_id = ?", seat_id) is not None

    def seats_with(self, state: TurnState) -> list[int]:
        turn = "SELECT 1 FROM turns WHERE seat_id = seats.id AND state = ?"
        return self._db.column(f"SELECT id FROM seats WHERE EXISTS ({turn})", state.value)

    def any_done_before(self, seat_id: int, moment: float) -> bool:
        return self._first("seat_id = ? AND state = 'done' AND changed_at < ?", seat_id, moment) is not None

    def all_in(self, seat_id: int, *states: TurnState) -> list[StoredTurn]:
        """Those of the first state, oldest first, and then those of the next."""
        selections = (self._turns.where(seat_id=seat_id, state=state) for state in states)
        return [turn for each in selections for turn in each.all(StoredTurn, order_by="id")]

    def queued_before(self, seat_id: int, update_id: int) -> list[int]:
        return self._turns.where("update_id < ?", update_id, seat_id=seat_id, state=TurnState.QUEUED).column("id")

    def queued_behind_interrupted(self, seat_id: int) -> list[int]:
        last = self._db.value("SELECT max(changed_at) FROM turns WHERE seat_id = ? AND state = 'interrupted'", seat_id)
        return self._turns.where("changed_at <= ?", last, seat_id=seat_id, state=TurnState.QUEUED).column("id")

    def move(self, turn_id: int, state: TurnState, generation: str | None) -> None:
        sql = "UPDATE turns SET state = ?, generation = ?, changed_at = ? WHERE id = ?"
        self._db.run(sql, state.value, generation, self._db.clock.time(), turn_id)

    def delete(self, turn_id: int) -> None:
        self._turns.where(id=turn_id).delete()

    def amend(self, turn_id: int, messages: list[Json]) -> None:
        self._turns.where(id=turn_id).update(messages=messages)

    def unshown(self, seat_id: int) -> StoredTurn | None:
        """The oldest turn whose prompt does not show its present state."""
        return self._first(f"{_IS_UNSHOWN} AND state != 'steering'", seat_id)

    def unacknowledged(self, seat_id: int) -> StoredTurn | None:
        """Of those, the oldest that the owner has yet to see arrive, or go in."""
        return self._first(
            f"{_IS_UNSHOWN} AND (state = 'steered' OR shown_state IS NULL AND {UNFINISHED_TURN})", seat_id
        )

    def mark_shown(self, turn: StoredTurn) -> None:
        self._turns.where(id=turn.id).update(shown_state=turn.state)

    def prune(self, before: float) -> None:
        self._turns.where(f"NOT {UNFINISHED_TURN} AND changed_at < ?", before).delete()

    def drop_seat(self, seat_id: int) -> None:
        self._turns.where(seat_id=seat_id).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        replaced.copy("turns", UNFINISHED_TURN)

    def _first(self, condition: str, *params: object) -> StoredTurn | None:
        """For the lookups that come with every message."""
        turn = self._db.first(StoredTurn, f"turns WHERE {condition} ORDER BY id LIMIT 1", *params)
        return turn and turn._replace(messages=json.loads(str(turn.messages)))
