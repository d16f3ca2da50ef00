"""What is known of each photo, video and sticker, by its identity. It is shared by all the bots."""

import json
from typing import NamedTuple

from bridge.database.connection import Tables
from bridge.follower.personas.messages import Media


class Item(NamedTuple):
    number: int
    unique_id: str
    emoji: str
    description: str
    frames: int
    is_unusable: bool

    @property
    def files(self) -> list[str]:
        return [f"{self.number}-{index}.jpg" for index in range(self.frames)]


class Library(Tables):
    def add(self, media: Media, bot_id: int, file_id: str) -> None:
        if self.find(media.unique_id) is None:  # An ignored insert would still use up a number.
            self._db.run("INSERT INTO media (unique_id, emoji) VALUES (?, ?)", media.unique_id, media.emoji)
        self._db.run("INSERT OR REPLACE INTO file_ids VALUES (?, ?, ?)", media.unique_id, bot_id, file_id)

    def find(self, unique_id: str) -> Item | None:
        row = self._db.row("SELECT * FROM media WHERE unique_id = ?", unique_id)
        return Item(*row) if row else None

    def save(self, item: Item) -> None:
        sql = "UPDATE media SET description = ?, frames = ?, is_unusable = ? WHERE number = ?"
        self._db.run(sql, item.description, item.frames, item.is_unusable, item.number)

    def file_ids(self, unique_id: str) -> dict[int, str]:
        return dict(self._db.rows("SELECT bot_id, file_id FROM file_ids WHERE unique_id = ?", unique_id))

    def sticker_set(self, bot_id: int, name: str) -> list[str]:
        sql = "SELECT stickers FROM sticker_sets WHERE bot_id = ? AND name = ?"
        return list(json.loads(self._db.value(sql, bot_id, name) or "[]"))

    def save_sticker_set(self, bot_id: int, name: str, unique_ids: list[str]) -> None:
        self._db.run("INSERT OR REPLACE INTO sticker_sets VALUES (?, ?, ?)", bot_id, name, json.dumps(unique_ids))

    def unreferenced(self, limit: int) -> list[Item]:
        """Prepared items that are in no persona's context, and in no message that is unread or owed a reply."""
        rows = self._db.rows(
            """
            SELECT * FROM media WHERE frames AND number || '-0.jpg' NOT IN (
                SELECT json_extract(image.value, '$.file')
                FROM entries JOIN contexts USING (persona), json_each(entry, '$.images') image
                WHERE is_active AND NOT is_retired
            ) AND NOT EXISTS (
                SELECT 1 FROM events WHERE media = unique_id AND (
                    seq > (SELECT min(cursor) FROM contexts WHERE is_active)
                    OR message_id IN (SELECT message_id FROM obligations)
                )
            ) LIMIT ?
            """,
            limit,
        )
        return [Item(*row) for row in rows]
