"""One connection behind one lock, shared by actors."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import sqlite_utils

from bridge.clock import Clock
from bridge.database.faults import RESTORE, DatabaseFile, create_if_missing, explain
from bridge.errors import StoreUnavailable

log = logging.getLogger(__name__)

# The other subclasses are about the values given, and are raised as they are.
_FILE_OR_QUERY_FAULTS = (sqlite3.OperationalError, sqlite3.DatabaseError)

Action = Callable[[], object]
# A named tuple, dataclass or struct whose fields are named after columns.
R = TypeVar("R")


class Commits(Protocol):
    """All that a feature needs of the database itself."""

    def transaction(self) -> AbstractContextManager[None]: ...

    def after_commit(self, action: Action) -> None: ...

    def after_rollback(self, undo: Action) -> None: ...


class _QuickScripts(sqlite_utils.Database):
    """The library looks for a statement's end after each character, which is slow for a long migration."""

    def executescript(self, sql: str) -> sqlite3.Cursor:
        statement = ""
        for piece in sql.split(";"):
            statement += f"{piece};"
            if sqlite3.complete_statement(statement):
                self.execute(statement)
                statement = ""
        return self.execute(statement)


class Database:
    def __init__(self, path: Path, migrations: sqlite_utils.Migrations, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self._path = path
        self.lock = threading.RLock()
        self._on_commit: list[Action] = []
        self._on_rollback: list[Action] = []
        self._logged_faults: set[str] = set()
        is_new = False
        try:
            is_new = create_if_missing(path)
            connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None, cached_statements=256)
            self._db = _QuickScripts(connection, execute_plugins=False)
            self._db.enable_wal()
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA foreign_keys = ON")
            # Without this, macOS reports a commit that is still in the drive's cache.
            self._db.execute("PRAGMA fullfsync = ON")
            self._migrate(migrations)
            self.file = DatabaseFile(path)
        except (sqlite3.DatabaseError, OSError) as error:
            if is_new:
                path.unlink(missing_ok=True)  # Or the next try would find it empty.
            raise StoreUnavailable(f"{path} cannot be opened ({error}); {RESTORE}, or move it aside") from None

    def _migrate(self, migrations: sqlite_utils.Migrations) -> None:
        known = {step.name for step in migrations.pending(sqlite_utils.Database(memory=True))}
        if {step.name for step in migrations.applied(self._db)} - known:
            raise StoreUnavailable(f"{self._path} was written by a newer Threadline; upgrade this one")
        migrations.apply(self._db)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, *, is_synced: bool = True) -> Iterator[None]:
        """Holds the lock throughout. A nested transaction that raises is rolled back alone.

        An unsynced one survives a crash, but survives a power cut only once a later one has been synced.
        """
        with self.lock:
            outermost = not self._db.conn.in_transaction
            commit_mark, rollback_mark = len(self._on_commit), len(self._on_rollback)
            try:
                with nullcontext() if is_synced else self._unsynced(), self._db.atomic():
                    yield
                    if outermost and (loss := self.file.loss()):
                        raise StoreUnavailable(loss)
            except BaseException as error:
                del self._on_commit[commit_mark:]
                while len(self._on_rollback) > rollback_mark:
                    self._on_rollback.pop()()
                if isinstance(error, sqlite3.DatabaseError):
                    raise self._explained(error) from None
                raise
            if outermost:
                actions, self._on_commit, self._on_rollback = self._on_commit, [], []
                for action in actions:
                    try:
                        action()
                    except Exception:  # It cannot undo the commit, and must not stop the actions that follow.
                        log.exception("an action failed after its commit")

    def after_commit(self, action: Action) -> None:
        """Runs the action once the change is on disk, or at once outside a transaction."""
        with self.lock:
            if self._db.conn.in_transaction:
                self._on_commit.append(action)
            else:
                action()

    def after_rollback(self, undo: Action) -> None:
        """For memory that the rest of the transaction reads, and whose change therefore cannot wait for the commit."""
        with self.lock:
            if self._db.conn.in_transaction:
                self._on_rollback.append(undo)

    @contextmanager
    def locked(self) -> Iterator[sqlite_utils.Database]:
        """Inside a transaction, sqlite-utils writes under a savepoint, and so commits nothing by itself."""
        with self.lock:
            try:
                yield self._db
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from None

    def rows(self, sql: str, *params: object) -> list[Any]:
        # Not through `locked`, which would double the cost of a short query.
        with self.lock:
            try:
                return self._db.conn.execute(sql, params).fetchall()
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from None

    def all(self, record: Callable[..., R], source: str, *params: object) -> list[R]:
        """`source` is all that follows FROM."""
        return [record(*row) for row in self.rows(_select(record, source), *params)]

    def first(self, record: Callable[..., R], source: str, *params: object) -> R | None:
        return record(*rows[0]) if (rows := self.rows(_select(record, source), *params)) else None

    def row(self, sql: str, *params: object) -> Any:
        return rows[0] if (rows := self.rows(sql, *params)) else None

    def value(self, sql: str, *params: object) -> Any:
        return rows[0][0] if (rows := self.rows(sql, *params)) else None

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

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        if type(error) not in _FILE_OR_QUERY_FAULTS:
            return error
        fault = StoreUnavailable(loss) if (loss := self.file.loss()) else explain(error, self._path)
        # Work that runs on a timer has no caller to tell.
        if str(fault) not in self._logged_faults:
            self._logged_faults.add(str(fault))
            log.error("%s", fault)
        return fault


def columns_of(record: Any) -> str:
    return ", ".join(record.__match_args__)


@lru_cache
def _select(record: object, source: str) -> str:
    return f"SELECT {columns_of(record)} FROM {source}"
