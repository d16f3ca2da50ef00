"""The database that a restore replaces, from which each group of tables carries over what is going on now.

A backup brings back what lasts: pairing, names, standing keys, settings. It knows nothing of the followers that are
running now, or of what waits for them, and those would otherwise be cut off or lost.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.database.connection import Database
from bridge.leader.store.offers import OfferKind
from routing.calls import Json

UNFINISHED_TURN = "state IN ('queued', 'held', 'steering', 'running')"


class ReplacedDatabase:
    """Attached to the restored one as `replaced`. `same_seat` pairs each seat's id `here` with its id `there`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    @classmethod
    @contextmanager
    def attached(cls, db: Database, path: Path | None) -> Iterator["ReplacedDatabase | None"]:
        """None without one, or if it served another bot or owner. Both must be in the same format."""
        if path is None:
            yield None
            return
        db.run("ATTACH ? AS replaced", str(path))
        try:
            who = "SELECT owner_id, json_extract(bot_ids, '$[#-1]') FROM {}.bot"
            yield cls(db) if db.row(who.format("main")) == db.row(who.format("replaced")) else None
        finally:
            db.run("DETACH replaced")

    def waiting_messages(self) -> set[tuple[int, int]]:
        """The chat and id of each prompt that is known not to have been handled yet."""
        messages = (
            "SELECT json_extract(payload, '$.message') AS message FROM replaced.inbox"
            f" UNION SELECT value FROM replaced.turns, json_each(messages) WHERE {UNFINISHED_TURN}"
        )
        sql = f"SELECT json_extract(message, '$.chat.id'), json_extract(message, '$.message_id') FROM ({messages})"
        return set(self._db.rows(sql))

    def held_messages(self) -> list[Json]:
        """The payload of each offer to route messages that have not reached a follower."""
        sql = "SELECT payload FROM replaced.offers WHERE kind IN (?, ?) ORDER BY id"
        kinds = OfferKind.ROUTE.value, OfferKind.FORWARD.value
        return [json.loads(payload) for payload in self._db.column(sql, *kinds)]

    def match_seats(self) -> None:
        """By name, since the two databases may have given one id to different names."""
        self._db.run(
            "CREATE TEMP TABLE same_seat AS SELECT here.id AS here, there.id AS there"
            " FROM main.seats here JOIN replaced.seats there USING (name, room)"
        )

    def match_seat(self, here: int, there: int) -> None:
        self._db.run("INSERT INTO same_seat VALUES (?, ?)", here, there)

    def removed_seats(self) -> list[int]:
        """Those that have left spend or caps behind."""
        return self._db.column(
            "SELECT seat_id FROM replaced.spend_by_day UNION SELECT id FROM replaced.removed_seats"
            " EXCEPT SELECT there FROM same_seat"
        )

    def copy(self, table: str, condition: str = "TRUE", *, leave_out: str = "") -> list[int]:
        """Copies rows to the seat of the same name. Returns their new ids if they have been given any."""
        columns = self._db.column("SELECT name FROM pragma_table_info(?) WHERE name != ?", table, leave_out)
        values = ("here" if name == "seat_id" else name for name in columns)
        return self._db.column(
            f"INSERT OR REPLACE INTO main.{table} ({', '.join(columns)}) SELECT {', '.join(values)}"
            f" FROM replaced.{table} JOIN same_seat ON there = seat_id WHERE {condition}"
            + (" RETURNING id" if leave_out == "id" else "")
        )
