"""Reads an update, and decides whether its sender is heard."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from routing.attachments import nodes_in
from routing.calls import Json
from routing.commands import ChatCommand, command_of, is_command
from routing.targets import Chats
from routing.words import words_of

ARRIVAL_KINDS = ("message", "edited_message", "callback_query", "message_reaction", "my_chat_member")
UPDATE_KINDS = (*ARRIVAL_KINDS, "poll", "poll_answer", "stopped_message_generation")
TELEGRAM_KEEPS_SECONDS = 24 * 3600

# What Telegram itself notes in a chat. A kind of message that is not known here is a prompt, and so is never lost.
_SERVICE_PREFIXES = (
    *("forum_topic_", "general_forum_topic_", "pinned_message", "message_auto_delete_", "chat_background_set"),
    *("migrate_", "new_chat_", "left_chat_", "delete_chat_photo", "group_chat_created", "supergroup_chat_created"),
    *("chat_owner_", "video_chat_", "boost_added", "gift", "unique_gift", "checklist_tasks_", "poll_option_"),
    *("write_access_allowed", "connected_website"),
)


@dataclass(frozen=True, slots=True)
class Arrival:
    """The parts of an update that routing depends on, with their types checked."""

    kind: str
    body: Json
    sender_id: int | None
    chat: Json
    chat_id: int
    thread_id: int | None
    message_id: int | None

    @property
    def words(self) -> str:
        return words_of(self.body)

    @property
    def command(self) -> ChatCommand | None:
        return command_of(self.body)

    @property
    def is_service(self) -> bool:
        return self.kind == "message" and any(key.startswith(_SERVICE_PREFIXES) for key in self.body)

    @property
    def replies_to(self) -> int | None:
        return _id(self.body.get("reply_to_message", {}).get("message_id"))

    def applied_to(self, messages: list[Json]) -> list[Json]:
        """Those messages of its chat, with this edit made."""
        return [self.body if each["message_id"] == self.message_id else each for each in messages]

    def is_for_another_bot(self, username: str) -> bool:
        command = self.command
        return command is not None and command.bot not in ("", username.lower())


def read_update(update: Json) -> Arrival | None:
    """None for the other kinds. A malformed update raises a LookupError, TypeError or AttributeError."""
    kind = next((kind for kind in ARRIVAL_KINDS if kind in update), None)
    if kind is None:
        return None
    body = update[kind]
    message = body["message"] if kind == "callback_query" else body
    chat_id = _id(message["chat"]["id"])
    if chat_id is None or (kind != "my_chat_member" and _id(message["message_id"]) is None):
        raise TypeError("the update names no chat or no message")
    # Replies in a group's General topic carry a thread id that is no topic. A private chat has no such ids,
    # and the first message of a new topic there may lack the flag.
    in_topic = chat_id > 0 or message.get("is_topic_message")
    return Arrival(
        kind=kind,
        body=body,
        sender_id=_id(body.get("user" if kind == "message_reaction" else "from", {}).get("id")),
        chat=message["chat"],
        chat_id=chat_id,
        thread_id=_id(message.get("message_thread_id")) if in_topic else None,
        message_id=_id(message.get("message_id")),
    )


def is_heard(arrival: Arrival, chats: Chats, group_users: Collection[int]) -> bool:
    """The owner is heard in both paired chats. Listed users may prompt in the group, and nothing more."""
    if arrival.sender_id is None or arrival.chat_id not in (chats.owner_id, chats.group_id):
        return False
    if arrival.sender_id == chats.owner_id:
        return True
    is_prompt = arrival.kind in ("message", "edited_message") and not is_command(arrival.body)
    return is_prompt and arrival.chat_id == chats.group_id and arrival.sender_id in group_users


def file_ids_in(node: Any) -> list[str]:
    """Every file that a message from Telegram shows to its reader."""
    return [each["file_id"] for each in nodes_in(node) if isinstance(each.get("file_id"), str)]


def _id(value: object) -> int | None:
    if value is not None and (type(value) is not int or abs(value) >= 2**63):
        raise TypeError("an id is not a whole number")
    return value
