"""What each message has been allowed to set off: turns, commands, and replies that are still owed."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from bridge.database.tables import SqlTable, Tables
from bridge.follower.personas.messages import Said
from bridge.follower.personas.store.retention import prune

HOUR = 3600
MAX_OWED = 64
# The turn itself, and one repair turn.
MAX_ATTEMPTS = 2


class ClaimKind(StrEnum):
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
    _claims = SqlTable("claims")
    _commands = SqlTable("commands")
    _obligations = SqlTable("obligations")

    def claim(self, said: Said, persona: str, kind: ClaimKind) -> None:
        at = said.edited_at or said.at
        sql = "INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?, ?)"
        self._db.run(sql, said.id, persona, kind, said.author.id, at)
        if kind == ClaimKind.DIRECT:
            self.owe(persona, [Obligation(said.id, said.topic, at, attempts=0)])

    def was_addressed(self, message_id: int, persona: str) -> bool:
        return self._claims.where(message_id=message_id, persona=persona, verdict=ClaimKind.DIRECT).count() > 0

    def in_hour_before(self, said: Said, *kinds: ClaimKind) -> int:
        """By the messages' own dates, so that a backlog counts as it would have at the time."""
        sql = "SELECT count(*) FROM claims WHERE member = ? AND verdict = ? AND at > ?"
        return sum(self._db.value(sql, said.author.id, each, (said.edited_at or said.at) - HOUR) for each in kinds)

    def claim_command(self, said: Said, per_minute: float) -> bool:
        """False if another bot's copy came first, or its sender has had enough answers for now."""
        recent = self._commands.where("at > ?", said.at - 60, member=said.author.id).count()
        sql = "INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?) RETURNING 1"
        return recent < per_minute and bool(self._db.value(sql, said.id, said.author.id, said.at, said.text[:200]))

    def owed(self, persona: str) -> list[Obligation]:
        """Oldest first, but those that are due a turn come before those that have had theirs."""
        order = f"attempts >= {MAX_ATTEMPTS}, message_id"
        return self._obligations.where(persona=persona).all(Obligation, order_by=order, limit=MAX_OWED)

    def is_due(self, persona: str) -> bool:
        return any(each.is_due for each in self.owed(persona))

    def owe(self, persona: str, obligations: Iterable[Obligation]) -> None:
        for each in obligations:
            self._obligations.replace(persona=persona, **each._asdict())

    def spend_attempt(self, persona: str, obligations: Iterable[Obligation]) -> None:
        sql = "UPDATE obligations SET attempts = attempts + 1 WHERE persona = ? AND message_id = ?"
        self._db.run_each(sql, ((persona, each.message_id) for each in obligations))

    def discharge(self, persona: str, obligations: Iterable[Obligation]) -> None:
        for each in obligations:
            self._obligations.where(persona=persona, message_id=each.message_id).delete()

    def drop_inactive(self) -> None:
        self._obligations.where("persona IN (SELECT persona FROM contexts WHERE NOT is_active)").delete()

    def expire(self, given_up_before: float, commands_before: float, claims_before: float) -> bool:
        given_up = self._obligations.where("attempts >= ?", MAX_ATTEMPTS)
        return prune((given_up, given_up_before), (self._commands, commands_before), (self._claims, claims_before))
