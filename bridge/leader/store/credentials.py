"""Keys, kept only as hashes, and the generations that they open."""

import hashlib
import json
import secrets
from enum import StrEnum
from typing import NamedTuple

from bridge.database.connection import Tables
from routing.callers import Caller
from routing.failures import unavailable


class KeyKind(StrEnum):
    STANDING = "standing"
    ATTACHMENT = "attachment"
    GUEST = "guest"


class Key(NamedTuple):
    id: int
    seat_id: int
    kind: str
    generation: str | None
    created_at: float


class Generation(NamedTuple):
    id: str
    seat_id: int
    stock_key_id: int | None
    pid: int | None
    claim: str | None
    listens: bool
    ended_because: str | None


_KEYS = f"SELECT {', '.join(Key._fields)} FROM keys"
_GENERATIONS = f"SELECT {', '.join(Generation._fields)} FROM generations"


def digest(secret: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class CredentialTable(Tables):
    def issue_key(self, bot_id: str, seat_id: int, kind: KeyKind, generation: str | None = None) -> str:
        # The 35 characters of a real token, which some libraries insist on.
        key = f"{bot_id}:{secrets.token_urlsafe(26)}"
        self._db.run(
            "INSERT INTO keys (hash, seat_id, kind, generation, created_at) VALUES (?, ?, ?, ?, ?)",
            *(digest(key), seat_id, kind.value, generation, self._db.clock.time()),
        )
        return key

    def find_key(self, key: str) -> Key | None:
        row = self._db.row(f"{_KEYS} WHERE hash = ?", digest(key))
        return Key(*row) if row else None

    def standing_keys(self) -> dict[int, Key]:
        return {row[1]: Key(*row) for row in self._db.rows(f"{_KEYS} WHERE kind = 'standing'")}

    def has_key(self, seat_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM keys WHERE seat_id = ? LIMIT 1", seat_id))

    def delete_key(self, key_id: int) -> None:
        self._db.run("DELETE FROM keys WHERE id = ?", key_id)

    def is_valid(self, generation: str | None, key_id: int | None) -> bool:
        return bool(
            self._db.value(
                "SELECT (?1 IS NULL OR EXISTS (SELECT 1 FROM generations WHERE id = ?1 AND ended_at IS NULL))"
                " AND (?2 IS NULL OR EXISTS (SELECT 1 FROM keys WHERE id = ?2))",
                generation,
                key_id,
            )
        )

    def check_valid(self, caller: Caller) -> None:
        """For work that is done some time after its caller was admitted."""
        if not self.is_valid(caller.generation, caller.key_id):
            raise unavailable("the generation ended")

    def open_generation(
        self,
        seat_id: int,
        *,
        listens: bool = True,
        stock_key_id: int | None = None,
        pid: int | None = None,
        claim: str | None = None,
    ) -> Generation:
        count = self._db.value(
            "UPDATE seats SET generations = generations + 1 WHERE id = ? RETURNING generations", seat_id
        )
        # The random part keeps a handle from one name or profile from ever fitting another.
        opened = Generation(f"{count}-{secrets.token_hex(4)}", seat_id, stock_key_id, pid, claim, listens, None)
        self._db.run(f"INSERT INTO generations ({', '.join(Generation._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)", *opened)
        return opened

    def generation(self, generation_id: str) -> Generation:
        return Generation(*self._db.row(f"{_GENERATIONS} WHERE id = ?", generation_id))

    def open_generations(self, seat_id: int) -> list[Generation]:
        """At most one, except at the leader's seat, which operators share."""
        rows = self._db.rows(f"{_GENERATIONS} WHERE seat_id = ? AND ended_at IS NULL", seat_id)
        return [Generation(*row) for row in rows]

    def local_generations(self) -> list[Generation]:
        return [Generation(*row) for row in self._db.rows(f"{_GENERATIONS} WHERE ended_at IS NULL AND pid IS NOT NULL")]

    def has_had_generation(self, seat_id: int) -> bool:
        return bool(self._db.value("SELECT generations FROM seats WHERE id = ?", seat_id))

    def end_generation(self, generation_id: str, because: str) -> None:
        self._db.run(
            "UPDATE generations SET ended_because = ?, ended_at = ? WHERE id = ?",
            because,
            self._db.clock.time(),
            generation_id,
        )

    def mark_listening(self, generation_id: str, allowed_updates: list[str] | None) -> None:
        wanted = None if allowed_updates is None else json.dumps(allowed_updates)
        self._db.run(
            "UPDATE generations SET listens = 1, allowed_updates = coalesce(?1, allowed_updates)"
            " WHERE id = ?2 AND (NOT listens OR allowed_updates != ?1)",
            wanted,
            generation_id,
        )

    def allowed_updates(self, seat_id: int) -> list[str]:
        stored = self._db.value(
            "SELECT allowed_updates FROM generations WHERE seat_id = ? AND ended_at IS NULL", seat_id
        )
        return list(json.loads(stored or "[]"))

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM generations WHERE ended_at < ?", before)
