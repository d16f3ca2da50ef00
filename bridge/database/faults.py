"""What can go wrong with a database's file, and what to tell the user to do about it."""

import sqlite3
from pathlib import Path

from bridge.database.readonly import open_readonly
from bridge.errors import StoreUnavailable

RESTORE = "put back a backup with `threadline restore`"
_PRIMARY_CODE_MASK = 0xFF

# By SQLite's primary result code. These can clear up while Threadline runs.
_FIXES_FOR_TEMPORARY_FAULTS = {
    sqlite3.SQLITE_FULL: "free some disk space",
    sqlite3.SQLITE_IOERR: "free some disk space, or check the disk",
    sqlite3.SQLITE_CANTOPEN: "check the folder's permissions and the limit on open files",
    sqlite3.SQLITE_READONLY: "check the file's permissions",
    sqlite3.SQLITE_PERM: "check the file's permissions",
    sqlite3.SQLITE_BUSY: "close the other program that has it open",
    sqlite3.SQLITE_PROTOCOL: "close the other program that has it open",
}


class DatabaseFile:
    """Notices when an open database is taken away. SQLite would go on committing to a file that nobody can find."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inodes = {each: each.stat().st_ino for each in (path, Path(f"{path.resolve()}-wal"))}
        self._loss: str | None = None

    def loss(self) -> str | None:
        """Why commits would not last, if so. The answer stands even if the file comes back."""
        if not self._loss and (happened := self._what_happened()):
            self._loss = f"{self._path} was {happened} while it was open; run `threadline stop`, then {RESTORE}"
        return self._loss

    def _what_happened(self) -> str | None:
        for path, inode in self._inodes.items():
            try:
                status = path.stat()
            except (FileNotFoundError, NotADirectoryError):
                return "deleted"
            if status.st_ino != inode:
                return "replaced"
            if path == self._path and not status.st_size:
                return "emptied"
        return None


def create_if_missing(path: Path) -> bool:
    """True if the file is new."""
    try:
        # SQLite gives its journal files the mode of this one.
        path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        refuse_if_empty(path)
        return False
    return True


def refuse_if_empty(path: Path) -> None:
    """SQLite would take an emptied file for a new one, and silently start from nothing."""
    if not path.stat().st_size:
        raise sqlite3.DatabaseError("it is empty")


def check_pages(db: sqlite3.Connection) -> None:
    if (verdict := db.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def find_damage(path: Path) -> str | None:
    """Reads the whole file, and changes nothing."""
    try:
        refuse_if_empty(path)
        with open_readonly(path) as db:
            check_pages(db)
    except sqlite3.DatabaseError as error:
        return str(error)
    return None


def explain(error: sqlite3.DatabaseError, path: Path) -> StoreUnavailable:
    # Python's own errors, such as for text that is not UTF-8, have no code.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & _PRIMARY_CODE_MASK
    if fix := _FIXES_FOR_TEMPORARY_FAULTS.get(code):
        return StoreUnavailable(f"cannot write the database {path.name} ({error}); {fix}")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return StoreUnavailable(f"the database {path.name} is damaged ({error}); {RESTORE}", may_pass=False)
    fix = f"report this as a bug or, if another program changed the file, {RESTORE}"
    return StoreUnavailable(f"the database {path.name} refused a query ({error}); {fix}", may_pass=False)
