"""The topics that Telegram's apps opened by themselves, for as long as they may be cleared away."""

from typing import NamedTuple

from msgspec.structs import asdict

from bridge.database.tables import SqlTable, Tables
from routing.calls import Json
from routing.targets import Target


class AppTopic(NamedTuple):
    chat_id: int
    thread_id: int
    opened_at: float
    # Both are None until the message that it was made for has come.
    last_message: Json | None
    clear_at: float | None

    @property
    def place(self) -> Target:
        return Target(self.chat_id, self.thread_id)


class AppTopicTable(Tables):
    _topics = SqlTable("app_topics", json_columns=("last_message",))

    def add(self, place: Target) -> None:
        self._topics.replace(opened_at=self._db.clock.time(), **asdict(place))

    def get(self, place: Target) -> AppTopic | None:
        return self._topics.where(**asdict(place)).first(AppTopic)

    def all(self) -> list[AppTopic]:
        return self._topics.all(AppTopic, order_by="opened_at")

    def set_last_message(self, place: Target, message: Json) -> None:
        self._topics.where(**asdict(place)).update(last_message=message)

    def set_clear_at(self, place: Target, moment: float) -> None:
        self._topics.where(**asdict(place)).update(clear_at=moment)

    def forget(self, place: Target) -> None:
        self._topics.where(**asdict(place)).delete()

    def clear(self) -> None:
        self._topics.delete()
