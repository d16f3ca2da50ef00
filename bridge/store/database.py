"""One connection behind one lock, shared by actors."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlite_utils

from bridge.errors import StoreUnavailable
from bridge.store import schema

# A full or failing disk, and a damaged file. The other subclasses are bugs of ours.
_UNUSABLE = (sqlite3.OperationalError, sqlite3.DatabaseError)


class Database:
    def __init__(self, path: Path, migrations: sqlite_utils.Migrations = schema.migrations) -> None:
        self._path = path
        self.lock = threading.RLock()
        self._on_commit: list[Callable[[], object]] = []
        try:
            # SQLite gives its journal files the mode of this one.
            path.touch(mode=0o600)
            connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None, cached_statements=256)
            self._db = sqlite_utils.Database(connection, execute_plugins=False)
            self._db.enable_wal()
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA foreign_keys = ON")
            # Without this, macOS reports a commit that is still in the drive's cache.
            self._db.execute("PRAGMA fullfsync = ON")
            self._migrate(migrations)
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreUnavailable(f"{path} cannot be opened ({error}); restore it, or move it aside") from None

    def _migrate(self, migrations: sqlite_utils.Migrations) -> None:
        known = {step.name for step in migrations.pending(sqlite_utils.Database(memory=True))}
        if {step.name for step in migrations.applied(self._db)} - known:
            raise StoreUnavailable(f"{self._path} was written by a newer Threadline; upgrade this one")
        migrations.apply(self._db)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, *, is_synced: bool = True) -> Iterator[None]:
        """Holds the lock throughout. An inner one that raises is undone alone.

        One that is not synced outlives the process, but outlives a power cut only once a later one has been synced.
        """
        with self.lock:
            outermost = not self._db.conn.in_transaction
            mark = len(self._on_commit)
            try:
                with nullcontext() if is_synced else self._unsynced(), self._db.atomic():
                    yield
            except BaseException as error:
                del self._on_commit[mark:]
                if type(error) in _UNUSABLE:
                    raise self._unavailable(error) from None
                raise
            if outermost:
                actions, self._on_commit = self._on_commit, []
                for action in actions:
                    action()

    def after_commit(self, action: Callable[[], object]) -> None:
        """Nobody is told of a change before it is on disk."""
        with self.lock:
            if self._db.conn.in_transaction:
                self._on_commit.append(action)
            else:
                action()

    def rows(self, sql: str, *params: object) -> list[Any]:
        with self.lock:
            try:
                return self._db.conn.execute(sql, params).fetchall()
            except sqlite3.DatabaseError as error:
                raise self._unavailable(error) if type(error) in _UNUSABLE else error from None

    def row(self, sql: str, *params: object) -> Any:
        return next(iter(self.rows(sql, *params)), None)

    def value(self, sql: str, *params: object) -> Any:
        return (self.row(sql, *params) or (None,))[0]

    def column(self, sql: str, *params: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *params)]

    def run(self, sql: str, *params: object) -> None:
        self.rows(sql, *params)

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            self.run(sql, *row)

    @contextmanager
    def _unsynced(self) -> Iterator[None]:
        self._db.conn.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self._db.conn.execute("PRAGMA synchronous = FULL")

    def _unavailable(self, error: BaseException) -> StoreUnavailable:
        fix = "free some disk space" if isinstance(error, sqlite3.OperationalError) else "run `threadline doctor`"
        return StoreUnavailable(f"cannot write the database {self._path.name} ({error}); {fix}")


class Tables:
    def __init__(self, db: Database) -> None:
        self._db = db
