"""What has been read of each log. Calls are kept as well as their sums, so no new price or zone needs a rescan."""

import os
import sqlite3
from collections.abc import Iterable
from typing import Any

import msgspec

from bridge.usage.calls import Call
from bridge.usage.pages import Bookmark, Page
from bridge.usage.sources import LINGTAI, LogFile
from bridge.usage.sums import COMMON_THRESHOLDS, COUNTS, LABELS, Sum, add_up
from bridge.usage.times import zone_signature

SCHEMA = f"""
    CREATE TABLE basis (zone TEXT, thresholds TEXT);
    CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, source TEXT, bookmark BLOB);
    CREATE TABLE pages (id INTEGER PRIMARY KEY, file INTEGER, start INTEGER, calls BLOB);
    CREATE INDEX pages_by_file ON pages (file);
    CREATE TABLE stale (page INTEGER PRIMARY KEY);
    CREATE TABLE copies (call TEXT, page INTEGER, output, earliness, PRIMARY KEY (call, page)) WITHOUT ROWID;
    CREATE TABLE sums (file INTEGER, page INTEGER, {", ".join(LABELS + COUNTS)});
    CREATE INDEX sums_by_page ON sums (page);
"""
# Ties go by path and offset, so that the winner does not depend on the order in which pages were read.
_BEATEN = """
    SELECT own.call FROM json_each(:ids) AS ids
    CROSS JOIN copies AS own ON own.call = ids.value AND own.page = :page
    CROSS JOIN copies AS other ON other.call = own.call AND other.page != own.page
    JOIN pages AS own_page ON own_page.id = own.page JOIN files AS own_file ON own_file.id = own_page.file
    JOIN pages AS other_page ON other_page.id = other.page JOIN files AS other_file ON other_file.id = other_page.file
    WHERE (other.output, other.earliness, own_file.path, own_page.start)
        > (own.output, own.earliness, other_file.path, other_page.start)
"""
_CALLS = msgspec.msgpack.Decoder(list[Call])
_BOOKMARK = msgspec.msgpack.Decoder(Bookmark)


class Index:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._files: dict[str, int] = {}
        self.bookmarks: dict[str, Bookmark] = {}
        self._sources: dict[str, str] = {}
        for file, path, source, bookmark in db.execute("SELECT id, path, source, bookmark FROM files"):
            path = os.fsdecode(path)
            self._files[path], self._sources[path], self.bookmarks[path] = file, source, _BOOKMARK.decode(bookmark)
        zone, thresholds = db.execute("SELECT * FROM basis").fetchone() or (None, _json(COMMON_THRESHOLDS))
        self.thresholds = tuple(msgspec.json.decode(thresholds))
        if zone != _json(zone_signature()):
            self._rebase(self.thresholds)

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
            ids = _json([call.id for call in self._calls(page) if call.id])
            self._db.execute(
                "DELETE FROM copies WHERE page = ? AND call IN (SELECT value FROM json_each(?))", [page, ids]
            )
            self._unsettle(ids)
            self._db.execute("DELETE FROM sums WHERE page = ?", [page])
        self._db.execute("DELETE FROM pages WHERE file = ?", [file])
        self._db.execute("DELETE FROM files WHERE id = ?", [file])

    def add(self, log: LogFile, page: Page) -> None:
        if not page.start:
            self.forget(log.path)
        row = self._files.get(log.path), os.fsencode(log.path), log.source, msgspec.msgpack.encode(page.bookmark)
        file = self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row).lastrowid or 0
        self._files[log.path], self._sources[log.path], self.bookmarks[log.path] = file, log.source, page.bookmark
        if not page.sums:
            return
        number = self._db.execute("INSERT INTO pages VALUES (NULL, ?, ?, ?)", [file, page.start, page.calls]).lastrowid
        if self._unsettle(_json([copy[0] for copy in page.copies])):
            self._db.execute("REPLACE INTO stale VALUES (?)", [number])
        self._db.executemany(f"INSERT INTO copies VALUES (?, {number}, ?, ?)", page.copies)
        self._store(file, number or 0, page.sums)

    def models(self) -> set[str | None]:
        return {model for (model,) in self._db.execute("SELECT DISTINCT model FROM sums")}

    def settle(self, thresholds: Iterable[int]) -> None:
        """Brings the sums up to date, and parts them at these sizes of input too."""
        if not set(self.thresholds) >= (wanted := set(thresholds)):
            self._rebase(tuple(sorted(wanted.union(self.thresholds))))
        if stale := self._db.execute("SELECT id, file FROM stale CROSS JOIN pages ON id = page").fetchall():
            self._db.execute("DELETE FROM stale")
        for page, file in stale:
            calls = self._calls(page)
            ids = _json([call.id for call in calls if call.id])
            beaten = {call_id for (call_id,) in self._db.execute(_BEATEN, {"ids": ids, "page": page})}
            self._db.execute("DELETE FROM sums WHERE page = ?", [page])
            self._store(file, page, add_up((call for call in calls if call.id not in beaten), self.thresholds))

    def sums(self, by: str, since: str | None, until: str | None) -> Iterable[tuple[Any, ...]]:
        """A path, the day or activity if that is `by`, the model, the tier, the least input, and then COUNTS."""
        label = by if by in ("day", "activity") else "NULL"
        paths = {file: path for path, file in self._files.items()}
        rows = self._db.execute(
            f"""SELECT file, {label}, model, tier, least_input, {", ".join(f"sum({name})" for name in COUNTS)} FROM sums
            WHERE (:since IS NULL OR day >= :since) AND (:until IS NULL OR day <= :until)
            GROUP BY 1, 2, 3, 4, 5, shape""",
            {"since": since, "until": until},
        )
        return ((paths[row[0]], *row[1:]) for row in rows)

    def undated_calls(self) -> dict[str, int]:
        rows = self._db.execute(
            "SELECT path, sum(calls) FROM sums JOIN files ON id = file WHERE day IS NULL GROUP BY id"
        )
        return {os.fsdecode(path): calls for path, calls in rows}

    def _rebase(self, thresholds: tuple[int, ...]) -> None:
        self.thresholds = thresholds
        self._db.execute("DELETE FROM basis")
        self._db.execute("INSERT INTO basis VALUES (?, ?)", [_json(zone_signature()), _json(thresholds)])
        self._db.execute("REPLACE INTO stale SELECT id FROM pages")

    def _unsettle(self, ids: str) -> bool:
        """Marks the pages that hold any of these calls, and says whether there are some."""
        marking = "REPLACE INTO stale SELECT DISTINCT page FROM json_each(?) CROSS JOIN copies ON call = value"
        return self._db.execute(marking, [ids]).rowcount > 0

    def _calls(self, page: int) -> list[Call]:
        return _CALLS.decode(self._db.execute("SELECT calls FROM pages WHERE id = ?", [page]).fetchone()[0])

    def _store(self, file: int, page: int, sums: list[Sum]) -> None:
        self._db.executemany(f"INSERT INTO sums VALUES ({file}, {page}{', ?' * len(LABELS + COUNTS)})", sums)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
