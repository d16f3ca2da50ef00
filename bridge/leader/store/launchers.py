"""Launchers: the key of each that is on another machine, and what each last offered."""

import msgspec
from msgspec import Struct

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.credentials import digest, new_key
from bridge.protocol.launching import Catalog

# The name of the launcher on the leader's own machine, which calls as the operator.
LOCAL = ""


class Launcher(Struct, frozen=True):
    name: str
    catalog: Catalog


class LauncherTable(Tables):
    _launchers = SqlTable("launchers")

    def issue_key(self, bot_id: str, name: str) -> str:
        """Any earlier key of that name stops working."""
        key = new_key(bot_id)
        self._add(name)
        self._launchers.where(name=name).update(key_hash=digest(key), key_created_at=self._db.clock.time())
        return key

    def name_for(self, key: str) -> str | None:
        return next(iter(self._db.column("SELECT name FROM launchers WHERE key_hash = ?", digest(key))), None)

    def keys_created_at(self) -> dict[str, float]:
        return self._launchers.where("key_hash IS NOT NULL").mapping("name", "key_created_at", order_by="name")

    def has_key(self, name: str) -> bool:
        return self._launchers.where("key_hash IS NOT NULL", name=name).count() > 0

    def set_catalog(self, name: str, catalog: Catalog) -> None:
        self._add(name)
        self._launchers.where(name=name).update(catalog=msgspec.json.encode(catalog).decode())

    def all(self) -> list[Launcher]:
        stored = self._launchers.mapping("name", "catalog", order_by="name")
        return [Launcher(name, msgspec.json.decode(catalog, type=Catalog)) for name, catalog in stored.items()]

    def remove(self, name: str) -> None:
        self._launchers.where(name=name).delete()

    def carry_over(self) -> None:
        """The launchers that run now stay connected, and a key that was revoked stays revoked."""
        self._launchers.delete()
        self._db.run("INSERT INTO main.launchers SELECT * FROM replaced.launchers")

    def _add(self, name: str) -> None:
        self._db.run("INSERT OR IGNORE INTO launchers (name) VALUES (?)", name)
