"""Carries what is going on now from the database that a restore replaces into the restored one.

A backup brings back what lasts: pairing, names, standing keys, settings. It knows nothing of the followers that are
running now, or of what waits for them, and those would otherwise be cut off or lost.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.database.connection import Database
from bridge.leader.store.offers import OfferKind
from routing.budgets import SHARED
from routing.calls import Json

_UNFINISHED = "state IN ('queued', 'running')"
_OPEN = "ended_at IS NULL"


class Present:
    """The replaced database, attached to the restored one under the name `present`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    @classmethod
    @contextmanager
    def attached(cls, db: Database, path: Path | None) -> Iterator["Present | None"]:
        """None without one, or if it served another bot or owner. Both must be in the same format."""
        if path is None:
            yield None
            return
        db.run("ATTACH ? AS present", str(path))
        try:
            who = "SELECT owner_id, json_extract(bot_ids, '$[#-1]') FROM {}.bot"
            yield cls(db) if db.row(who.format("main")) == db.row(who.format("present")) else None
        finally:
            db.run("DETACH present")

    def waiting_messages(self) -> set[tuple[int, int]]:
        """The chat and id of each prompt that is known not to have been handled yet."""
        return set(
            self._db.rows(
                "SELECT json_extract(payload, '$.message.chat.id'), json_extract(payload, '$.message.message_id')"
                " FROM present.inbox UNION SELECT json_extract(value, '$.chat.id'), json_extract(value, '$.message_id')"
                f" FROM present.turns, json_each(messages) WHERE {_UNFINISHED}"
            )
        )

    def held_messages(self) -> list[Json]:
        """The payload of each offer to route messages that is still open."""
        sql = "SELECT payload FROM present.offers WHERE kind = ? ORDER BY id"
        return [json.loads(payload) for payload in self._db.column(sql, OfferKind.ROUTE.value)]

    def carry_over(self) -> None:
        self._match_seats()
        self._carry_followers()
        self._carry_prompts()
        self._carry_posts()
        self._carry_activities()
        self._carry_known_limits()
        self._match_removed_seats()
        self._carry_spend()
        for table in ("silences", "chat_usage"):
            self._db.run(f"INSERT OR REPLACE INTO main.{table} SELECT * FROM present.{table}")

    def _match_seats(self) -> None:
        """By name, since the two databases may have given one id to different names."""
        self._db.run("INSERT OR IGNORE INTO main.seats (name, room) SELECT name, room FROM present.seats ORDER BY id")
        self._db.run(
            "CREATE TEMP TABLE same_seat AS SELECT here.id AS here, there.id AS there"
            " FROM main.seats here JOIN present.seats there USING (name, room)"
        )
        self._db.run(
            "UPDATE main.seats SET last_update_id = there.last_update_id, generations = there.generations,"
            " note = there.note, offset_is_unknown = there.offset_is_unknown, turn_is_unknown = there.turn_is_unknown"
            " FROM same_seat JOIN present.seats there ON there.id = same_seat.there WHERE main.seats.id = here"
        )

    def _carry_followers(self) -> None:
        self._db.run("DELETE FROM main.generations WHERE seat_id IN (SELECT here FROM same_seat)")
        self._copy("generations", _OPEN)
        self._copy("keys", f"generation IN (SELECT id FROM present.generations WHERE {_OPEN})", leave_out="id")
        self._copy("threads", "is_current")
        # The leader's buttons name records that are not carried over, so those messages stay unknown.
        self._copy("messages", "author != 'leader'", leave_out="key_id")
        self._copy("files")

    def _carry_prompts(self) -> None:
        self._db.run("DELETE FROM main.inbox WHERE seat_id IN (SELECT here FROM same_seat)")
        self._db.run("UPDATE main.bot SET update_offset = (SELECT update_offset FROM present.bot)")
        self._copy("inbox")
        self._copy("turns", _UNFINISHED)

    def _carry_posts(self) -> None:
        sql = "SELECT id FROM present.operations WHERE kind = 'post' AND halt IS NULL ORDER BY id"
        for old_id in self._db.column(sql):
            for new_id in self._copy("operations", f"id = {old_id}", leave_out="id"):
                self._db.run(
                    "INSERT INTO main.parts SELECT ?, position, call FROM present.parts WHERE operation_id = ?",
                    *(new_id, old_id),
                )

    def _carry_activities(self) -> None:
        """A session's total must agree with the ledger. A card that counts as online is drawn again at the start."""
        self._db.run(
            "INSERT INTO main.activities (seat_id, cursor, checkpoint) SELECT here, cursor, checkpoint"
            " FROM present.activities JOIN same_seat ON there = seat_id WHERE checkpoint IS NOT NULL"
            " ON CONFLICT DO UPDATE SET cursor = excluded.cursor, checkpoint = excluded.checkpoint, is_offline = 0"
        )
        self._copy("event_keys")

    def _match_removed_seats(self) -> None:
        """What they spent outlives them, so each gets an id that no seat will have."""
        sql = "SELECT DISTINCT seat_id FROM present.spend_by_day WHERE seat_id NOT IN (SELECT there FROM same_seat)"
        for there in self._db.column(sql):
            here = self._db.value("UPDATE main.sqlite_sequence SET seq = seq + 1 WHERE name = 'seats' RETURNING seq")
            self._db.run("INSERT INTO same_seat VALUES (?, ?)", here, there)
            self._db.run(
                "INSERT INTO main.removed_seats SELECT ?, name FROM present.removed_seats WHERE id = ?", here, there
            )
            self._copy("budget_settings", f"seat_id = {there} AND setting = 'exempt'")

    def _carry_spend(self) -> None:
        """Money that was spent since the backup is still spent.

        Where both know of a call, the later record stands, since its name or its price may have changed.
        """
        self._db.run(
            "DELETE FROM main.model_calls AS kept WHERE EXISTS (SELECT 1 FROM present.model_calls later"
            " WHERE (later.at = kept.at OR later.dated = kept.at) AND later.call_id IS kept.call_id"
            " AND later.session IS kept.session AND later.seat_id IN (SELECT there FROM same_seat))"
        )
        self._db.run(
            "DELETE FROM main.unlogged WHERE (run, day) IN"
            " (SELECT run, day FROM present.unlogged JOIN same_seat ON there = seat_id)"
        )
        counted = self._db.column("DELETE FROM main.daily_spend RETURNING seat_id")
        self._copy("daily_spend")
        self._db.run(
            "INSERT INTO main.daily_spend (day, seat_id, dollars, inexact)"
            " SELECT date(at, 'unixepoch', 'localtime'), seat_id, total(cost_usd), sum(NOT is_exact)"
            " FROM main.model_calls WHERE seat_id IN (SELECT value FROM json_each(?)) GROUP BY 1, 2"
            " ON CONFLICT DO UPDATE SET dollars = dollars + excluded.dollars, inexact = inexact + excluded.inexact",
            json.dumps(counted),
        )
        self._copy("model_calls", leave_out="id")
        self._copy("unlogged")

    def _carry_known_limits(self) -> None:
        """So that a cap which the backup loosens is announced."""
        self._db.run("DELETE FROM main.known_limits")
        self._copy("known_limits")
        self._db.run("INSERT INTO main.known_limits SELECT * FROM present.known_limits WHERE seat_id = ?", SHARED)

    def _copy(self, table: str, condition: str = "1", *, leave_out: str = "") -> list[int]:
        """Copies rows to the seat of the same name. Returns their new ids if they have been given any."""
        columns = self._db.column("SELECT name FROM pragma_table_info(?) WHERE name != ?", table, leave_out)
        values = ("here" if name == "seat_id" else name for name in columns)
        return self._db.column(
            f"INSERT OR REPLACE INTO main.{table} ({', '.join(columns)}) SELECT {', '.join(values)}"
            f" FROM present.{table} JOIN same_seat ON there = seat_id WHERE {condition}"
            + (" RETURNING id" if leave_out == "id" else "")
        )
