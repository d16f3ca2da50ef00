"""Outbound operations from intent to outcome, and the results of the named ones."""

import json
import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.protocol.views import Handle
from routing.calls import ApiCall, Json
from routing.reconcile import Progress
from routing.targets import MessageId, Target


class OperationKind(StrEnum):
    RAW = "raw"  # A proxied call.
    STORED = "stored"  # A proxied call whose caller has been answered already.
    EDIT = "edit"  # Likewise, but one of a series of edits. It is background work, and a newer one replaces it.
    VIEW = "view"
    POST = "post"
    ALERT = "alert"  # The leader's post with buttons, each good for one tap: better said twice than never.
    QUESTION = "question"  # Goes first, and is repeated like an alert: its answer still counts once.
    CHORE = "chore"  # One call of the leader's own that sends nothing, such as an edit.
    TIDYING = "tidying"  # A chore that nobody waits for. It is background work, and holds nothing up.


class OperationState(StrEnum):
    QUEUED = "queued"
    SENDING = "sending"
    PARKED = "parked"  # Its caller has gone, and may ask again.


class Operation(Struct, frozen=True):
    seat_id: int
    kind: str
    author: str
    progress: Progress
    generation: str | None = None
    key_id: int | None = None
    name: str | None = None
    # Where its messages are, once it has any.
    target: Target | None = None
    # How often a call of it was made again after an unknown outcome.
    repeats: int = 0
    state: str = OperationState.QUEUED
    # Either may be set while a call is in flight, to stop the next: its caller gave up, or its generation ended.
    is_withdrawn: bool = False
    fenced_because: str | None = None
    # What the caller asked for, for diagnostics.
    method: str = "post"
    scope: str = "instance"
    id: int = 0

    @property
    def outlives_caller(self) -> bool:
        return self.kind not in (OperationKind.RAW, OperationKind.VIEW)

    @property
    def is_chore(self) -> bool:
        return self.kind in (OperationKind.CHORE, OperationKind.TIDYING)

    @property
    def is_followers_edit(self) -> bool:
        return self.method.lower().startswith("edit") and not self.is_chore

    @property
    def is_proxied(self) -> bool:
        return self.kind in (OperationKind.RAW, OperationKind.STORED, OperationKind.EDIT)

    @property
    def first_stand_in(self) -> int | None:
        is_stored_send = self.kind == OperationKind.STORED and self.name and self.name.startswith(_STAND_IN)
        return int(self.name.removeprefix(_STAND_IN)) if self.name and is_stored_send else None

    def handle(self) -> Handle | None:
        if self.is_proxied or not self.target or not self.progress.message_ids:
            return None
        return Handle(self.target, self.progress.message_ids, self.generation or str(self.author))


def stand_in_name(first_id: int) -> str:
    return f"{_STAND_IN}{first_id}"


_STAND_IN = "stand-in "
_IS_AWAITED = "kind NOT IN ('tidying', 'edit')"
_COLUMNS = "seat_id, kind, author, progress, generation, key_id, name, target, repeats, state, halt, method, scope"
# The `halt` column holds the reason for a fence, or this.
_WITHDRAWN = ""
_decode_call = msgspec.json.Decoder(ApiCall).decode
_decode_progress = msgspec.json.Decoder(Progress).decode
_decode_target = msgspec.json.Decoder(Target | None).decode


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _halt(op: Operation) -> str | None:
    return op.fenced_because or (_WITHDRAWN if op.is_withdrawn else None)


def _operation(row: Sequence[Any]) -> Operation:
    seat_id, kind, author, progress, generation, key_id, name, target, repeats, state, halt, method, scope, op_id = row
    place = _decode_progress(progress), generation, key_id, name, _decode_target(target), repeats, state
    return Operation(seat_id, kind, author, *place, halt == _WITHDRAWN, halt or None, method, scope, op_id)


class OperationTable(Tables):
    _operations = SqlTable("operations")
    _parts = SqlTable("parts")
    _results = SqlTable("results")

    def add(self, op: Operation, parts: list[ApiCall]) -> int:
        encoded = [_encode(part) for part in parts]
        size = sum(map(len, encoded)) + sum(upload.size for part in parts for upload in part.uploads.values())
        op_id: int = self._db.value(
            f"INSERT INTO operations ({_COLUMNS}, size, created_at) VALUES ({', '.join('?' * 15)}) RETURNING id",
            *(op.seat_id, str(op.kind), str(op.author), _encode(op.progress), op.generation, op.key_id, op.name),
            *(_encode(op.target), op.repeats, str(op.state), _halt(op), op.method, op.scope),
            *(size, self._db.clock.time()),
        )
        self._db.run_each("INSERT INTO parts VALUES (?, ?, ?)", ((op_id, *each) for each in enumerate(encoded)))
        return op_id

    def save(self, op: Operation) -> None:
        self._db.run(
            "UPDATE operations SET state = ?, halt = ?, target = ?, progress = ?, repeats = ? WHERE id = ?",
            *(str(op.state), _halt(op), _encode(op.target), _encode(op.progress), op.repeats, op.id),
        )

    def delete(self, op_id: int) -> None:
        self._db.run("DELETE FROM operations WHERE id = ?", op_id)

    def get(self, op_id: int) -> Operation | None:
        return self._first("id = ?", op_id)

    def named(self, name: str) -> Operation | None:
        return self._first("name = ?", name)

    def head(self, seat_id: int) -> Operation | None:
        waiting = f"seat_id = ? AND state = 'queued' AND {_IS_AWAITED}"
        return self._first(f"{waiting} AND kind = 'question'", seat_id) or self._first(waiting, seat_id)

    def oldest_tidying(self, seat_id: int) -> Operation | None:
        """An edit does not overtake a program's earlier calls, which may send or change the same message."""
        earlier = "e.seat_id = ?1 AND e.id < operations.id AND e.kind IN ('raw', 'stored') AND e.state != 'parked'"
        is_free_edit = f"kind = 'edit' AND NOT EXISTS (SELECT 1 FROM operations e WHERE {earlier})"
        return self._first(f"seat_id = ?1 AND state = 'queued' AND (kind = 'tidying' OR {is_free_edit})", seat_id)

    def mark_stored(self, op_id: int, name: str | None) -> None:
        self._operations.where(id=op_id).update(kind=OperationKind.STORED, name=name)

    def promote_edits(self, before: float) -> list[int]:
        """Edits that have waited since then go with the answers. Returns their seats."""
        waiting = "kind = 'edit' AND created_at < ? AND state = 'queued'"
        if not self._db.value(f"SELECT 1 FROM operations WHERE {waiting}", before):
            return []
        return self._db.column(f"UPDATE operations SET kind = 'stored' WHERE {waiting} RETURNING seat_id", before)

    def supersede(self, op_id: int) -> None:
        """For an edit in flight. It is not tried again, and a newer one may take its name."""
        self._operations.where(id=op_id).update(name=None, halt=_WITHDRAWN)

    def is_sending_superseded_edit(self, seat_id: int) -> bool:
        sql = "SELECT 1 FROM operations WHERE seat_id = ? AND state = 'sending' AND kind = 'edit' AND name IS NULL"
        return bool(self._db.value(sql, seat_id))

    def is_ahead(self, seat_id: int | None, of_seat_id: int) -> bool:
        """Whether one seat has work older than any at another. A question waits for neither."""
        oldest = f"SELECT min(id) FROM operations WHERE seat_id = {{}} AND state != 'parked' AND {_IS_AWAITED}"
        asks = "SELECT 1 FROM operations WHERE seat_id = ?2 AND kind = 'question'"
        sql = f"SELECT ({oldest.format('?1')}) < ({oldest.format('?2')}) AND NOT EXISTS ({asks})"
        return bool(self._db.value(sql, seat_id, of_seat_id))

    def at_seat(self, seat_id: int) -> list[Operation]:
        return self._select("seat_id = ? ORDER BY id", seat_id)

    def all(self) -> list[Operation]:
        return self._select("TRUE ORDER BY id")

    def issued_by(self, generation: str | None, key_id: int | None) -> list[Operation]:
        return self._select("generation = ? OR key_id = ?", generation, key_id)

    def parked_before(self, created_at: float) -> list[Operation]:
        return self._select("state = 'parked' AND created_at < ?", created_at)

    def part(self, op_id: int, position: int) -> ApiCall:
        sql = "SELECT call FROM parts WHERE operation_id = ? AND position = ?"
        return _decode_call(self._db.value(sql, op_id, position))

    def set_part(self, op_id: int, position: int, call: ApiCall) -> None:
        self._parts.where(operation_id=op_id, position=position).update(call=_encode(call))

    def replace_part(self, op_id: int, position: int, calls: list[ApiCall]) -> None:
        """Puts several parts in the place of one."""
        rest = "FROM parts WHERE operation_id = ? AND position >= ?"
        _, *later = self._db.column(f"SELECT call {rest} ORDER BY position", op_id, position)
        self._db.run(f"DELETE {rest}", op_id, position)
        placed = enumerate([*map(_encode, calls), *later], position)
        self._db.run_each("INSERT INTO parts VALUES (?, ?, ?)", ((op_id, *each) for each in placed))

    def upload_paths(self, op_id: int | None = None) -> list[str]:
        """The files that one operation holds on disk, or that all of them do."""
        sql = "SELECT json_extract(value, '$.path') FROM parts, json_each(call, '$.uploads')"
        return self._db.column(sql) if op_id is None else self._db.column(f"{sql} WHERE operation_id = ?", op_id)

    def load(self, seat_id: int) -> tuple[int, int]:
        """How many operations wait at a seat, and the bytes that it holds, parked work included."""
        sql = "SELECT count(*) FILTER (WHERE state != 'parked'), total(size) FROM operations WHERE seat_id = ?"
        count, size = self._db.row(sql, seat_id)
        return count, int(size)

    def result(self, name: str) -> Json | None:
        stored = self._db.value("SELECT envelope FROM results WHERE name = ?", name)
        return json.loads(stored) if stored else None

    def last_message(self, name: str) -> MessageId | None:
        """The chat and the last message of a named post, once it has been delivered."""
        handle = (self.result(name) or {}).get("result", {}).get("handle")
        return MessageId(handle["target"]["chat_id"], handle["message_ids"][-1]) if handle else None

    def results_from(self, prefix: str) -> list[Json | None]:
        """For each name that starts so, its result, or None if it has not finished."""
        matching = f"WHERE name >= ?1 AND name < ?1 || char({sys.maxunicode})"
        sql = f"SELECT envelope FROM results {matching} UNION ALL SELECT 'null' FROM operations {matching}"
        return [json.loads(each) for each in self._db.column(sql, prefix)]

    def set_result(self, name: str, envelope: Json) -> None:
        sql = "INSERT OR REPLACE INTO results VALUES (?, ?, ?)"
        self._db.run(sql, name, json.dumps(envelope), self._db.clock.time())

    def prune(self, before: float) -> None:
        self._results.where("created_at < ?", before).delete()

    def drop_seat(self, seat_id: int) -> None:
        self._operations.where(seat_id=seat_id).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        posts = (
            "SELECT id FROM replaced.operations WHERE kind IN ('post', 'stored', 'edit') AND halt IS NULL ORDER BY id"
        )
        copy_parts = "INSERT INTO main.parts SELECT ?, position, call FROM replaced.parts WHERE operation_id = ?"
        for old_id in self._db.column(posts):
            for new_id in replaced.copy("operations", f"id = {old_id}", leave_out="id"):
                self._db.run(copy_parts, new_id, old_id)

    def _first(self, condition: str, *params: object) -> Operation | None:
        return next(iter(self._select(f"{condition} ORDER BY id LIMIT 1", *params)), None)

    def _select(self, clause: str, *params: object) -> list[Operation]:
        rows = self._db.rows(f"SELECT {_COLUMNS}, id FROM operations WHERE {clause}", *params)
        return [_operation(row) for row in rows]
