"""What is known of each photo, video and sticker, by its identity. It is shared by all the bots."""

from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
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
    _media = SqlTable("media")
    _file_ids = SqlTable("file_ids")
    _sticker_sets = SqlTable("sticker_sets", json_columns=("stickers",))

    def add(self, media: Media, bot_id: int, file_id: str) -> None:
        if self.find(media.unique_id) is None:  # An ignored insert would still use up a number.
            self._media.insert(unique_id=media.unique_id, emoji=media.emoji)
        self._file_ids.replace(unique_id=media.unique_id, bot_id=bot_id, file_id=file_id)

    def find(self, unique_id: str) -> Item | None:
        return self._db.first(Item, "media WHERE unique_id = ?", unique_id)

    def save(self, item: Item) -> None:
        row = self._media.where(number=item.number)
        row.update(description=item.description, frames=item.frames, is_unusable=item.is_unusable)

    def file_ids(self, unique_id: str) -> dict[int, str]:
        return self._file_ids.where(unique_id=unique_id).mapping("bot_id", "file_id")

    def sticker_set(self, bot_id: int, name: str) -> list[str]:
        return self._sticker_sets.where(bot_id=bot_id, name=name).value("stickers") or []

    def save_sticker_set(self, bot_id: int, name: str, unique_ids: list[str]) -> None:
        self._sticker_sets.replace(bot_id=bot_id, name=name, stickers=unique_ids)

    def unreferenced(self, limit: int) -> list[Item]:
        """Prepared items that are in no persona's context, and in no message that is unread or owed a reply."""
        condition = """
            frames AND number || '-0.jpg' NOT IN (
                SELECT json_extract(image.value, '$.file')
                FROM entries JOIN contexts USING (persona), json_each(entry, '$.images') image
                WHERE is_active AND NOT is_retired
            ) AND NOT EXISTS (
                SELECT 1 FROM events WHERE media = unique_id AND (
                    seq > (SELECT min(cursor) FROM contexts WHERE is_active)
                    OR message_id IN (SELECT message_id FROM obligations)
                )
            )
        """
        return self._media.where(condition).all(Item, limit=limit)
