"""The personas' one SQLite file. What has to agree is committed together."""

import secrets
from pathlib import Path
from typing import cast

from bridge.database.connection import Database
from bridge.errors import ThreadlineError
from bridge.follower.personas.store.claims import Claims
from bridge.follower.personas.store.contexts import Contexts
from bridge.follower.personas.store.history import History
from bridge.follower.personas.store.library import Library
from bridge.follower.personas.store.runs import Runs
from bridge.follower.personas.store.schema import migrations
from bridge.home import Home

DAY = 86_400


class PersonaStore:
    def __init__(self, home: Home) -> None:
        self.media_folder = home.folder("personas", "media")
        self.db = Database(self.file_in(home), migrations)
        self.transaction = self.db.transaction
        self.history = History(self.db)
        self.claims = Claims(self.db)
        self.contexts = Contexts(self.db, self.claims)
        self.library = Library(self.db)
        self.runs = Runs(self.db)

    @staticmethod
    def file_in(home: Home) -> Path:
        return home.state / "personas" / "history.db"

    @staticmethod
    def lock_in(home: Home) -> Path:
        """Shared by running personas, so that a restore cannot move the file from under them."""
        return home.folder() / "personas.lock"

    def fact(self, key: str) -> str | None:
        return cast(str | None, self.db.value("SELECT value FROM facts WHERE key = ?", key))

    def settle_fact(self, key: str, value: str) -> str:
        """The first value given stands."""
        self.db.run("INSERT OR IGNORE INTO facts VALUES (?, ?)", key, value)
        return self.fact(key) or value

    def secret(self) -> str:
        return self.settle_fact("secret", secrets.token_hex(32))

    def bind_group(self, chat_id: int) -> None:
        if self.settle_fact("group", str(chat_id)) != str(chat_id):
            raise ThreadlineError(f"{self.media_folder.parent} holds another group's history; move it aside")

    def expire(self, now: float, telemetry_days: int, message_days: int) -> bool:
        """One short step of retention, so that no message waits long for the lock. True if there is more to do."""
        telemetry, messages = now - telemetry_days * DAY, now - message_days * DAY
        with self.transaction():
            has_more = self.claims.expire(now - DAY, telemetry, messages)
            has_more |= self.runs.expire(telemetry) | self.contexts.expire(telemetry) | self.history.expire(messages)
        return has_more
