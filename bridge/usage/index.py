"""What has been read of each log. Calls are kept as well as their sums, so no new price or zone needs a rescan."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from bridge.costs.pricing import Terms
from bridge.costs.tariff import Tariff
from bridge.usage.calls import LogGap, LoggedCall
from bridge.usage.pages import LogPage, PageBookmark
from bridge.usage.sources import LINGTAI, LogFile
from bridge.usage.sums import COUNTS, LABELS, NOT_LOGGED, RateBoundaries, Sum, add_up, unpack_terms
from bridge.usage.times import zone_signature

# Raise this with any change to the schema, to the sums or to what a reader makes of a line.
VERSION = 4
_SCHEMA = f"""
    CREATE TABLE basis (zone TEXT, basis TEXT);
    CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, source TEXT, bookmark BLOB);
    CREATE TABLE pages (id INTEGER PRIMARY KEY, file INTEGER, start INTEGER, calls BLOB);
    CREATE INDEX pages_by_file ON pages (file);
    CREATE TABLE stale (page INTEGER PRIMARY KEY);
    CREATE TABLE copies (call TEXT, page INTEGER, rank, PRIMARY KEY (call, page)) WITHOUT ROWID;
    CREATE TABLE sums (file INTEGER, page INTEGER, {", ".join(LABELS + COUNTS)});
    CREATE INDEX sums_by_page ON sums (page);
    -- The same over all of a page's days, so that the usual report does not slow as the years pass.
    CREATE TABLE page_sums AS SELECT * FROM sums;
    CREATE INDEX page_sums_by_page ON page_sums (page);
"""
_SUMMED = ", ".join(f"sum({name})" for name in COUNTS)
# Ties go by path and offset, so that the winner does not depend on the order in which pages were read.
_SUPERSEDED = """
    SELECT own.call FROM json_each(:ids) AS ids
    CROSS JOIN copies AS own ON own.call = ids.key AND own.page = :page
    CROSS JOIN copies AS other ON other.call = own.call AND other.page != own.page
    JOIN pages AS own_page ON own_page.id = own.page JOIN files AS own_file ON own_file.id = own_page.file
    JOIN pages AS other_page ON other_page.id = other.page JOIN files AS other_file ON other_file.id = other_page.file
    WHERE (other.rank, own_file.path, own_page.start) > (own.rank, other_file.path, other_page.start)
"""
_CALLS = msgspec.msgpack.Decoder(list[LoggedCall])
_BOOKMARK = msgspec.msgpack.Decoder(PageBookmark)


class Index:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._files: dict[str, int] = {}
        self.bookmarks: dict[str, PageBookmark] = {}
        self._sources: dict[str, str] = {}
        for file, path, source, bookmark in db.execute("SELECT id, path, source, bookmark FROM files"):
            path = os.fsdecode(path)
            self._files[path], self._sources[path], self.bookmarks[path] = file, source, _BOOKMARK.decode(bookmark)
        zone, basis = db.execute("SELECT * FROM basis").fetchone() or (None, _json(RateBoundaries()))
        self.basis = msgspec.json.decode(basis, type=RateBoundaries)
        if zone != _json(zone_signature()):
            self._set_basis(self.basis)

    def keep_only(self, logs: Iterable[LogFile]) -> None:
        """A ledger that is merely out of sight stays, since the homes in sight change with the current folder."""
        found = {log.path: log.source for log in logs}
        for path, source in list(self._sources.items()):
            is_elsewhere = path not in found and source == LINGTAI and os.path.lexists(path)
            if found.get(path) != source and not is_elsewhere:
                self.forget(path)

    def forget(self, path: str) -> None:
        if (file := self._files.pop(path, None)) is None:
            return
        del self.bookmarks[path], self._sources[path]
        for (page,) in self._db.execute("SELECT id FROM pages WHERE file = ?", [file]).fetchall():
            ids = _ids(self._calls(page))
            self._db.execute(
                "DELETE FROM copies WHERE page = ? AND call IN (SELECT key FROM json_each(?))", [page, ids]
            )
            self._mark_stale(ids)
            self._delete_sums(page)
        self._db.execute("DELETE FROM pages WHERE file = ?", [file])
        self._db.execute("DELETE FROM files WHERE id = ?", [file])

    def add(self, log: LogFile, page: LogPage) -> None:
        if not page.start:
            self.forget(log.path)
        row = self._files.get(log.path), os.fsencode(log.path), log.source, msgspec.msgpack.encode(page.bookmark)
        file = self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row).lastrowid or 0
        self._files[log.path], self._sources[log.path], self.bookmarks[log.path] = file, log.source, page.bookmark
        if not page.sums:
            return
        number = self._db.execute("INSERT INTO pages VALUES (NULL, ?, ?, ?)", [file, page.start, page.calls]).lastrowid
        if self._mark_stale(page.ranks):
            self._db.execute("REPLACE INTO stale VALUES (?)", [number])
        # No row can conflict. Saying IGNORE spares SQLite a journal for undoing the statement, most of its cost.
        self._db.execute("INSERT OR IGNORE INTO copies SELECT key, ?, value FROM json_each(?)", [number, page.ranks])
        self._insert_sums(file, number or 0, page.sums)

    def models(self) -> set[tuple[str | None, Terms]]:
        rows = self._db.execute("SELECT DISTINCT model, terms FROM page_sums")
        return {(model, unpack_terms(terms)) for model, terms in rows}

    def settle(self, tariffs: Iterable[Tariff]) -> None:
        """Brings the sums up to date, and splits them wherever these tariffs change."""
        if (basis := self.basis.covering(tariffs)) != self.basis:
            self._set_basis(basis)
        if stale := self._db.execute("SELECT id, file FROM stale CROSS JOIN pages ON id = page").fetchall():
            self._db.execute("DELETE FROM stale")
        for page, file in stale:
            calls = self._calls(page)
            superseded = {call_id for (call_id,) in self._db.execute(_SUPERSEDED, {"ids": _ids(calls), "page": page})}
            self._delete_sums(page)
            self._insert_sums(file, page, add_up((call for call in calls if call.id not in superseded), self.basis))

    def sums(self, kinds: dict[str, int], by: str, since: str | None, until: str | None) -> Iterable[Sum]:
        """Adds up the files of each kind. A row is the kind, the day or activity if that is `by`, and then the rest."""
        label = by if by in ("day", "activity") else "NULL"
        table = "sums" if by == "day" or since or until else "page_sums"
        self._db.execute("CREATE TEMP TABLE kinds (id INTEGER PRIMARY KEY, kind)")
        self._db.executemany("INSERT INTO kinds VALUES (?, ?)", ((self._files[path], kinds[path]) for path in kinds))
        return self._db.execute(
            f"""SELECT kind, {label}, moment, model, terms, unread, least_input, shape, {_SUMMED}
            FROM {table} CROSS JOIN kinds ON id = file
            WHERE (:since IS NULL OR day >= :since) AND (:until IS NULL OR day <= :until)
                AND unread != :nothing
            GROUP BY 2, 1, 3, 4, 5, 6, 7, 8""",
            {"since": since, "until": until, "nothing": str(LogGap.NOTHING)},
        )

    def input_by_file(self) -> dict[str, int]:
        sql = "SELECT path, sum(input) FROM page_sums JOIN files ON id = file GROUP BY id"
        return {os.fsdecode(path): tokens for path, tokens in self._db.execute(sql)}

    def undated_calls(self) -> dict[str, int]:
        sql = "SELECT path, sum(calls) FROM page_sums JOIN files ON id = file WHERE day IS NULL GROUP BY id"
        return {os.fsdecode(path): calls for path, calls in self._db.execute(sql)}

    def _set_basis(self, basis: RateBoundaries) -> None:
        self.basis = basis
        self._db.execute("DELETE FROM basis")
        self._db.execute("INSERT INTO basis VALUES (?, ?)", [_json(zone_signature()), _json(basis)])
        self._db.execute("REPLACE INTO stale SELECT id FROM pages")

    def _mark_stale(self, ids: str) -> bool:
        """Marks the pages that hold any of these calls, and says whether there are some."""
        marking = "REPLACE INTO stale SELECT DISTINCT page FROM json_each(?) CROSS JOIN copies ON call = key"
        return self._db.execute(marking, [ids]).rowcount > 0

    def _calls(self, page: int) -> list[LoggedCall]:
        return _CALLS.decode(self._db.execute("SELECT calls FROM pages WHERE id = ?", [page]).fetchone()[0])

    def _insert_sums(self, file: int, page: int, sums: list[Sum]) -> None:
        values = ", ?" * len(LABELS) + f", nullif(?, {NOT_LOGGED})" * len(COUNTS)
        self._db.executemany(f"INSERT INTO sums VALUES ({file}, {page}{values})", sums)
        labels = ", ".join(LABELS[1:])
        self._db.execute(
            f"""INSERT INTO page_sums SELECT file, page, max(day), {labels}, {_SUMMED} FROM sums
            WHERE page = ? GROUP BY {labels}, day IS NULL""",
            [page],
        )

    def _delete_sums(self, page: int) -> None:
        for table in ("sums", "page_sums"):
            self._db.execute(f"DELETE FROM {table} WHERE page = ?", [page])


@contextmanager
def open_index(path: Path, *, rebuild: bool = False) -> Iterator[Index]:
    """Waits for any other report. SQLite misses damage within a row, so the lock file holds the index's last stamp."""
    with os.fdopen(os.open(path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        is_new = rebuild or not path.exists() or lock_file.read() != _stamp(path)
        if is_new:
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
            path.touch(mode=0o600)
        with connect_index(path, is_new=is_new) as index:
            yield index
        lock_file.seek(0)
        lock_file.write(_stamp(path))
        lock_file.truncate()


@contextmanager
def connect_index(path: Path | str = "", *, is_new: bool = True) -> Iterator[Index]:
    """With no path, it is a temporary one."""
    with closing(sqlite3.connect(path)) as db, db:
        # Some builds overwrite whatever is deleted, which doubles the cost of forgetting a file.
        db.executescript("PRAGMA cache_size = -16000; PRAGMA secure_delete = OFF")
        if is_new:
            db.executescript(f"BEGIN; {_SCHEMA} COMMIT")
        yield Index(db)


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return f"{VERSION} {status.st_ino} {status.st_size} {status.st_mtime_ns}".encode()


def _ids(calls: list[LoggedCall]) -> str:
    """As the keys of a JSON object, like a page's ranks."""
    return _json({call.id: None for call in calls if call.id})


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
