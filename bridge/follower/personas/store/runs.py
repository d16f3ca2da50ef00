"""Telemetry: a row for each call to a provider, and the notes behind the feed. No prompt is built from either."""

import time
from enum import StrEnum
from typing import Any

from bridge.database.connection import Tables
from routing.calls import Json


class Purpose(StrEnum):
    CHAT = "chat"
    SUMMARY = "summary"
    VISION = "vision"
    PROBE = "probe"
    REFRESH = "refresh"


class Outcome(StrEnum):
    RUNNING = "running"
    # The provider said no, or could not be reached, and charged nothing.
    FAILED = "failed"
    # No answer came, so what it cost is unknown.
    LOST = "lost"
    ANSWERED = "answered"
    # What became of an answer in a chat turn.
    SILENT = "silent"
    FILTERED = "filtered"
    TOOL = "tool"
    SENT = "sent"
    PARTIAL = "partial"
    UNKNOWN = "unknown"
    REFUSED = "refused"
    UNSENT = "unsent"


class Runs(Tables):
    def add(self, **columns: object) -> int:
        sql = f"INSERT INTO runs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) RETURNING id"
        return int(self._db.value(sql, *columns.values()))

    def update(self, run_id: int, **columns: object) -> None:
        self._db.run(
            f"UPDATE runs SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?", *columns.values(), run_id
        )

    def abandon_running(self) -> None:
        self._db.run("UPDATE runs SET outcome = ? WHERE NOT is_reported AND outcome = ?", Outcome.LOST, Outcome.RUNNING)

    def last_id(self) -> int:
        return int(self._db.value("SELECT ifnull(max(id), 0) FROM runs"))

    def any_lost(self, persona: str, *, after: int) -> bool:
        return (persona, Outcome.LOST) in self._db.rows("SELECT persona, outcome FROM runs WHERE id > ?", after)

    def unreported(self, persona: str) -> list[Json]:
        columns = "id name at kind model server input cached output cache_write cache_write_1h reasoning tier"
        return self._select(columns, "persona = ? AND NOT is_reported AND outcome != ?", persona, Outcome.RUNNING)

    def latest_chat(self, persona: str) -> Json | None:
        where = "persona = ? AND kind = ? AND seconds IS NOT NULL AND outcome NOT IN (?, ?) ORDER BY id DESC LIMIT 1"
        columns = "at model epoch input cached cache_write output estimated_input estimated_read seconds"
        columns += " shape divergence"
        return next(iter(self._select(columns, where, persona, Purpose.CHAT, Outcome.FAILED, Outcome.LOST)), None)

    def totals(self, persona: str) -> Json:
        sums = {
            "runs": "count(*)",
            **{f"{kind}_runs": f"count(*) FILTER (WHERE kind = '{kind}')" for kind in Purpose},
            "replies": "count(*) FILTER (WHERE outcome IN ('sent', 'partial'))",
            "silent_runs": "count(*) FILTER (WHERE outcome = 'silent')",
            "failed_runs": "count(*) FILTER (WHERE outcome IN ('failed', 'lost', 'filtered'))",
            "fresh_input": "sum(input - ifnull(cached, 0) - ifnull(cache_write, 0))",
            "cache_read": "sum(cached)",
            "cache_write": "sum(cache_write)",
            "estimated_read": "sum(estimated_read)",
            "output": "sum(output)",
            "reasoning": "sum(reasoning)",
            "mean_seconds": "avg(seconds) FILTER (WHERE kind = 'chat' AND outcome NOT IN ('failed', 'lost'))",
            "cost_usd": "sum(cost)",
            "unpriced_runs": "count(*) FILTER (WHERE NOT is_cost_exact AND outcome NOT IN ('failed', 'running'))",
        }
        row = self._db.row(f"SELECT {', '.join(sums.values())} FROM runs WHERE persona = ?", persona)
        return dict(zip(sums, row, strict=True))

    def note(self, persona: str, text: str) -> None:
        self._db.run("INSERT INTO activity (at, persona, text) VALUES (?, ?, ?)", time.time(), persona, text)

    def notes(self, after: int, limit: int) -> list[Any]:
        """The newest, oldest first."""
        sql = "SELECT id, at, persona, text FROM activity WHERE id > ? ORDER BY id DESC LIMIT ?"
        return self._db.rows(sql, after, limit)[::-1]

    def _select(self, columns: str, where: str, *params: object) -> list[Json]:
        rows = self._db.rows(f"SELECT {', '.join(columns.split())} FROM runs WHERE {where}", *params)
        return [dict(zip(columns.split(), row, strict=True)) for row in rows]
