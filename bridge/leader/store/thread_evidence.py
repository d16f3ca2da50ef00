"""Recent outcomes of sends to a chat's threads, which tell a deleted thread from a temporary fault.

Workers learn it along with their calls' outcomes, so it is kept in temporary tables and commits with them.
"""

from bridge.database.connection import Database
from bridge.database.tables import Tables

DISTRUST_FOR = 900.0


class ThreadEvidenceTable(Tables):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        db.run("PRAGMA temp_store = MEMORY")
        db.run("CREATE TEMP TABLE landings (chat_id INTEGER PRIMARY KEY, at REAL)")
        # A replacement that has yet to take a message, so that the fault may not have been a deletion.
        db.run("CREATE TEMP TABLE unproven (chat_id INTEGER PRIMARY KEY, seat_id INTEGER, at REAL)")
        # Seats whose sends landed in All. They send nothing more until they have had their replacement.
        db.run("CREATE TEMP TABLE strayed (seat_id INTEGER PRIMARY KEY)")

    def note_landing(self, chat_id: int, seat_id: int) -> None:
        self._db.run("INSERT OR REPLACE INTO landings VALUES (?, ?)", chat_id, self._db.clock.monotonic())
        self._db.run("DELETE FROM unproven WHERE chat_id = ? AND seat_id = ?", chat_id, seat_id)

    def has_landed_between(self, chat_id: int, start: float, end: float) -> bool:
        """Whether the chat's latest message was taken between those times."""
        return bool(self._db.value("SELECT at > ? AND at < ? FROM landings WHERE chat_id = ?", start, end, chat_id))

    def note_stray(self, seat_id: int) -> None:
        self._db.run("INSERT OR IGNORE INTO strayed VALUES (?)", seat_id)

    def has_strayed(self, seat_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM strayed WHERE seat_id = ?", seat_id))

    def claim_replacement(self, chat_id: int, seat_id: int) -> bool:
        """False if the chat has had an unproven replacement within `DISTRUST_FOR`."""
        now = self._db.clock.monotonic()
        if self._db.value("SELECT at > ? FROM unproven WHERE chat_id = ?", now - DISTRUST_FOR, chat_id):
            return False
        self._db.run("INSERT OR REPLACE INTO unproven VALUES (?, ?, ?)", chat_id, seat_id, now)
        self._db.run("DELETE FROM strayed WHERE seat_id = ?", seat_id)
        return True
