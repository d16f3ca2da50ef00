"""A simulated chat: its topics and its messages."""

import itertools
import time
from dataclasses import dataclass

from bridge.sandbox.bots import Bot
from routing.calls import Json

TOPIC_COLORS = (7322096, 16766590, 13338331, 9367192, 16749490, 16478047)


@dataclass
class Topic:
    name: str
    icon_color: int
    is_closed: bool = False


@dataclass
class StoppableDraft:
    draft_id: int
    is_kept_on_stop: bool


class Chat:
    """A stored message is never changed, only replaced, so an update keeps what it held when it was made."""

    def __init__(self, info: Json, bots: list[Bot]) -> None:
        self.id: int = info["id"]
        self.info = info
        self.bots = bots
        self.lock = bots[0].lock
        self.topics: dict[int, Topic] = {}
        self.messages: dict[int, Json] = {}
        self.pinned: list[int] = []
        self.reactions: dict[int, str] = {}
        self.reactions_of_people: dict[int, str] = {}
        self.silent_ids: set[int] = set()
        self.uneditable_ids: set[int] = set()
        # Messages that a person has deleted, and that the bot's server still takes to be there.
        self.missed_deletions: set[int] = set()
        # Each thread's latest chat action or draft: when it expires, and what it shows.
        self.actions: dict[int | None, tuple[float, str]] = {}
        self.drafts: dict[int | None, tuple[float, str]] = {}
        self.stoppable_drafts: dict[int | None, StoppableDraft] = {}
        # The labels of its buttons. A chat has one, whichever thread it was sent in.
        self.reply_keyboard: list[list[str]] = []
        self.is_started = not self.is_private
        self.is_blocked = False
        self.migrated_to: int | None = None
        # A forum's topic has the id of the message that made it, and 1 is kept for General, which takes no id.
        self._message_ids = itertools.count(2 if info.get("is_forum") else 1)
        # In a private chat, a topic's id has nothing to do with the id of the message that made it.
        self._topic_ids = itertools.count(700_001)
        for bot in bots:
            bot.chats[self.id] = self

    @property
    def is_private(self) -> bool:
        return self.id > 0

    @property
    def has_topics(self) -> bool:
        return self.bots[0].threaded if self.is_private else bool(self.info.get("is_forum"))

    def thread_named(self, name: str) -> int | None:
        with self.lock:
            return next((thread_id for thread_id, topic in reversed(self.topics.items()) if topic.name == name), None)

    def sent_by_bots(self, thread_id: int | None) -> list[Json]:
        """What bots have said in a thread, or with None outside any. Service messages are left out."""
        with self.lock:
            return [
                message
                for message in self.messages.values()
                if message["from"]["is_bot"]
                and message.get("message_thread_id") == thread_id
                and not is_service(message)
            ]

    def add(self, sender: Json, thread_id: int | None, content: Json, reply_to: int | None = None) -> Json:
        message: Json = {
            "message_id": next(self._message_ids),
            "from": sender,
            "chat": dict(self.info),
            "date": int(time.time()),
        }
        if thread_id:
            message |= {"message_thread_id": thread_id, "is_topic_message": True}
        if replied := self.messages.get(reply_to or (0 if self.is_private else thread_id or 0)):
            message["reply_to_message"] = {key: value for key, value in replied.items() if key != "reply_to_message"}
            if not thread_id and self.info["type"] == "supergroup":
                message["message_thread_id"] = replied.get("message_thread_id", reply_to)
        message |= content
        self.messages[message["message_id"]] = message
        if sender["is_bot"]:
            self.actions.pop(thread_id, None)
            self.drafts.pop(thread_id, None)
            self.stoppable_drafts.pop(thread_id, None)
        with self.lock:
            self.lock.notify_all()
        return message

    def add_service(self, sender: Json, thread_id: int | None, content: Json) -> Json:
        """These reach every bot, even the one that caused them."""
        message = self.add(sender, thread_id, content)
        for bot in self.bots:
            bot.updates.push("message", message)
        return message

    def open_topic(
        self, sender: Json, name: str, icon_color: int = TOPIC_COLORS[0], *, is_name_implicit: bool = False
    ) -> int:
        thread_id = next(self._topic_ids) if self.is_private else next(self._message_ids)
        if not self.is_private:
            self._message_ids = itertools.count(thread_id)
        self.topics[thread_id] = Topic(name, icon_color)
        created = {"name": name, "icon_color": icon_color} | ({"is_name_implicit": True} if is_name_implicit else {})
        self.add_service(sender, thread_id, {"forum_topic_created": created})
        return thread_id

    def delete_topic(self, thread_id: int) -> None:
        """No update tells a bot of this."""
        with self.lock:
            del self.topics[thread_id]
            self.messages = {
                key: each for key, each in self.messages.items() if each.get("message_thread_id") != thread_id
            }
            self.lock.notify_all()


def is_service(message: Json) -> bool:
    return any(key.startswith(("forum_topic_", "pinned_message", "migrate_")) for key in message)
