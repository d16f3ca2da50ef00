"""Keys, kept only as hashes, and the generations that they open."""

import hashlib
import json
import secrets
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.leader.store.seats import SeatTable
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
    hides_threads: bool


class Generation(NamedTuple):
    id: str
    seat_id: int
    stock_key_id: int | None
    pid: int | None
    claim: str | None
    listens: bool
    ended_because: str | None
    # Its program knows only the Bot API, whether it has a standing key or `threadline run` has attached for it.
    is_stock: bool


def new_key(bot_id: str) -> str:
    """With the 35 characters of a real token, which some libraries insist on."""
    return f"{bot_id}:{secrets.token_urlsafe(26)}"


def digest(secret: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@dataclass
class CredentialTable(Tables):
    _seats: SeatTable
    _keys = SqlTable("keys")
    _generations = SqlTable("generations")

    def issue_key(
        self, bot_id: str, seat_id: int, kind: KeyKind, generation: str | None = None, *, hides_threads: bool = False
    ) -> str:
        key, now = new_key(bot_id), self._db.clock.time()
        row = {"seat_id": seat_id, "kind": kind, "generation": generation, "hides_threads": hides_threads}
        self._keys.insert(hash=digest(key), created_at=now, **row)
        return key

    def find_key(self, key: str) -> Key | None:
        return self._db.first(Key, "keys WHERE hash = ?", digest(key))

    def standing_keys(self) -> dict[int, Key]:
        return {key.seat_id: key for key in self._keys.where(kind=KeyKind.STANDING).all(Key)}

    def has_key(self, seat_id: int) -> bool:
        return self._keys.where(seat_id=seat_id).count() > 0

    def delete_key(self, key_id: int) -> None:
        self._keys.where(id=key_id).delete()

    def is_valid(self, generation: str | None, key_id: int | None) -> bool:
        is_open = "?1 IS NULL OR EXISTS (SELECT 1 FROM generations WHERE id = ?1 AND ended_at IS NULL)"
        is_kept = "?2 IS NULL OR EXISTS (SELECT 1 FROM keys WHERE id = ?2)"
        return bool(self._db.value(f"SELECT ({is_open}) AND ({is_kept})", generation, key_id))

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
        is_stock: bool = False,
    ) -> Generation:
        count = self._seats.count_generation(seat_id)
        # The random part keeps a handle from one name or profile from ever fitting another.
        generation_id = f"{count}-{secrets.token_hex(4)}"
        opened = Generation(generation_id, seat_id, stock_key_id, pid, claim, listens, None, is_stock)
        self._generations.insert(**opened._asdict())
        return opened

    def generation(self, generation_id: str) -> Generation:
        [found] = self._db.all(Generation, "generations WHERE id = ?", generation_id)
        return found

    def open_generations(self, seat_id: int) -> list[Generation]:
        """At most one, except at the leader's seat, which operators share."""
        return self._db.all(Generation, "generations WHERE seat_id = ? AND ended_at IS NULL", seat_id)

    def seats_with_open_generations(self) -> list[int]:
        return self._db.column("SELECT DISTINCT seat_id FROM generations WHERE ended_at IS NULL")

    def local_generations(self) -> list[Generation]:
        return self._generations.where("ended_at IS NULL AND pid IS NOT NULL").all(Generation)

    def count_generations(self, seat_id: int) -> int:
        return int(self._db.value("SELECT generations FROM seats WHERE id = ?", seat_id))

    def end_generation(self, generation_id: str, because: str) -> None:
        self._generations.where(id=generation_id).update(ended_because=because, ended_at=self._db.clock.time())

    def mark_listening(self, generation_id: str, allowed_updates: list[str] | None) -> None:
        wanted = None if allowed_updates is None else json.dumps(allowed_updates)
        changes = "listens = 1, allowed_updates = coalesce(?1, allowed_updates)"
        sql = f"UPDATE generations SET {changes} WHERE id = ?2 AND (NOT listens OR allowed_updates != ?1)"
        self._db.run(sql, wanted, generation_id)

    def allowed_updates(self, seat_id: int) -> list[str]:
        sql = "SELECT allowed_updates FROM generations WHERE seat_id = ? AND ended_at IS NULL"
        return list(json.loads(self._db.value(sql, seat_id) or "[]"))

    def prune(self, before: float) -> None:
        self._generations.where("ended_at < ?", before).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        self._generations.where("seat_id IN (SELECT here FROM same_seat)").delete()
        replaced.copy("generations", "ended_at IS NULL")
        is_open = "generation IN (SELECT id FROM replaced.generations WHERE ended_at IS NULL)"
        replaced.copy("keys", is_open, leave_out="id")
