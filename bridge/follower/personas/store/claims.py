"""What each message has been allowed to set off: turns, commands, and replies that are still owed."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from bridge.database.connection import Tables
from bridge.follower.personas.messages import Said

HOUR = 3600
MAX_OWED = 64
# The turn itself, and one repair turn.
MAX_ATTEMPTS = 2


class Verdict(StrEnum):
    DIRECT = "direct"
    CHANCE = "chance"
    OVER_LIMIT = "over limit"


class Obligation(NamedTuple):
    message_id: int
    topic: int | None
    at: int
    attempts: int

    @property
    def is_due(self) -> bool:
        return self.attempts < MAX_ATTEMPTS


class Intent(msgspec.Struct, frozen=True):
    """A send that has begun, with all that it takes to undo it."""

    generation: str
    name: str
    at: float
    run_id: int
    tool_call_id: str
    answered: list[Obligation]


class Claims(Tables):
    def claim(self, said: Said, persona: str, verdict: Verdict) -> None:
        row = said.id, persona, verdict, said.author.id, said.edited_at or said.at
        self._db.run("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?, ?)", *row)
        if verdict == Verdict.DIRECT:
            self.owe(persona, [Obligation(said.id, said.topic, row[-1], 0)])

    def was_addressed(self, message_id: int, persona: str) -> bool:
        sql = "SELECT 1 FROM claims WHERE message_id = ? AND persona = ? AND verdict = ?"
        return bool(self._db.value(sql, message_id, persona, Verdict.DIRECT))

    def in_hour_before(self, said: Said, *verdicts: Verdict) -> int:
        """By the messages' own dates, so that a backlog counts as it would have at the time."""
        sql = "SELECT count(*) FROM claims WHERE member = ? AND verdict = ? AND at > ?"
        return sum(self._db.value(sql, said.author.id, each, (said.edited_at or said.at) - HOUR) for each in verdicts)

    def claim_command(self, said: Said, per_minute: float) -> bool:
        """False if another bot's copy came first, or its sender has had enough answers for now."""
        recent = self._db.value(
            "SELECT count(*) FROM commands WHERE member = ? AND at > ?", said.author.id, said.at - 60
        )
        sql = "INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?) RETURNING 1"
        return recent < per_minute and bool(self._db.value(sql, said.id, said.author.id, said.at, said.text[:200]))

    def owed(self, persona: str) -> list[Obligation]:
        """Oldest first, but those that are due a turn come before those that have had theirs."""
        rows = self._db.rows(
            "SELECT message_id, topic, at, attempts FROM obligations WHERE persona = ?"
            " ORDER BY attempts >= ?, message_id LIMIT ?",
            persona,
            MAX_ATTEMPTS,
            MAX_OWED,
        )
        return [Obligation(*row) for row in rows]

    def is_due(self, persona: str) -> bool:
        return any(each.is_due for each in self.owed(persona))

    def owe(self, persona: str, obligations: Iterable[Obligation]) -> None:
        sql = "INSERT OR REPLACE INTO obligations VALUES (?, ?, ?, ?, ?)"
        self._db.run_each(sql, ((persona, *each) for each in obligations))

    def spend_attempt(self, persona: str, obligations: Iterable[Obligation]) -> None:
        sql = "UPDATE obligations SET attempts = attempts + 1 WHERE persona = ? AND message_id = ?"
        self._db.run_each(sql, ((persona, each.message_id) for each in obligations))

    def discharge(self, persona: str, obligations: Iterable[Obligation]) -> None:
        sql = "DELETE FROM obligations WHERE persona = ? AND message_id = ?"
        self._db.run_each(sql, ((persona, each.message_id) for each in obligations))

    def intent(self, persona: str) -> Intent | None:
        stored = self._db.value("SELECT intent FROM contexts WHERE persona = ?", persona)
        return msgspec.json.decode(stored, type=Intent) if stored else None

    def set_intent(self, persona: str, intent: Intent | None) -> None:
        self._db.run(
            "UPDATE contexts SET intent = ? WHERE persona = ?", intent and msgspec.json.encode(intent), persona
        )
