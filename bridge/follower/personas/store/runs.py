"""Telemetry: a row for each call to a provider, and the notes behind the feed. No prompt is built from either."""

import time
from enum import StrEnum
from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.follower.personas.store.retention import ACTIVE, prune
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


class StepNote(NamedTuple):
    id: int
    at: float
    persona: str
    text: str


class Runs(Tables):
    _runs = SqlTable("runs")
    _notes = SqlTable("activity")

    def add(self, **columns: object) -> int:
        return self._runs.insert(**columns)

    def update(self, run_id: int, **columns: object) -> None:
        self._runs.where(id=run_id).update(**columns)

    def abandon_running(self) -> None:
        self._runs.where("NOT is_reported", outcome=Outcome.RUNNING).update(outcome=Outcome.LOST)

    def last_id(self) -> int:
        return int(self._db.value("SELECT ifnull(max(id), 0) FROM runs"))

    def any_lost(self, persona: str, *, after: int) -> bool:
        return (persona, Outcome.LOST) in self._db.rows("SELECT persona, outcome FROM runs WHERE id > ?", after)

    def unreported(self, persona: str) -> list[Json]:
        columns = "id name at kind model server input cached output cache_write cache_write_1h reasoning tier"
        finished = self._runs.where("NOT is_reported AND outcome != ?", Outcome.RUNNING, persona=persona)
        return finished.rows(*columns.split())

    def latest_chat(self, persona: str) -> Json | None:
        chats = self._runs.where("seconds IS NOT NULL", persona=persona, kind=Purpose.CHAT)
        answered = chats.where("outcome NOT IN (?, ?)", Outcome.FAILED, Outcome.LOST)
        counts = "input cached cache_write output estimated_input estimated_read"
        columns = f"at model epoch {counts} seconds shape divergence"
        return next(iter(answered.rows(*columns.split(), order_by="id DESC", limit=1)), None)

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
        self._notes.insert(at=time.time(), persona=persona, text=text)

    def notes(self, after: int, limit: int) -> list[StepNote]:
        """The newest, oldest first."""
        return self._notes.where("id > ?", after).all(StepNote, order_by="id DESC", limit=limit)[::-1]

    def expire(self, before: float) -> bool:
        settled = self._runs.where(f"is_reported OR persona NOT IN ({ACTIVE})")
        return prune((settled, before), (self._notes, before))
