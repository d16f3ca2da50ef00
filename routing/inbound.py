"""Reads an update, and decides whether its sender is heard."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from routing.calls import Json
from routing.targets import Chats

UPDATE_KINDS = ("message", "edited_message", "callback_query", "message_reaction", "my_chat_member")

_COMMAND = re.compile(r"/([A-Za-z0-9_]{1,32})(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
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
    def text(self) -> str:
        return str(self.body.get("text", ""))

    @property
    def command(self) -> tuple[str, str] | None:
        return command_in(self.text)

    @property
    def is_service(self) -> bool:
        return self.kind == "message" and any(key.startswith(_SERVICE_PREFIXES) for key in self.body)

    @property
    def replies_to(self) -> int | None:
        return _id(self.body.get("reply_to_message", {}).get("message_id"))

    def is_for_another_bot(self, username: str) -> bool:
        match = _COMMAND.fullmatch(self.text.strip())
        return match is not None and (match[2] or username).lower() != username.lower()


def command_in(text: str) -> tuple[str, str] | None:
    """Splits `/Name@bot rest` into the lower-case name and the rest."""
    match = _COMMAND.fullmatch(text.strip())
    return (match[1].lower(), match[3] or "") if match else None


def read_update(update: Json) -> Arrival | None:
    """None for kinds that are not routed. A malformed update raises a LookupError, TypeError or AttributeError."""
    kind = next((kind for kind in UPDATE_KINDS if kind in update), None)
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
    words = arrival.text or str(arrival.body.get("caption", ""))
    is_prompt = arrival.kind in ("message", "edited_message") and not words.lstrip().startswith("/")
    return is_prompt and arrival.chat_id == chats.group_id and arrival.sender_id in group_users


def file_ids_in(node: Any) -> list[str]:
    """Every file that a message from Telegram shows to its reader."""
    found: list[str] = []
    pending = [node]
    while pending:
        item = pending.pop()
        if isinstance(item, dict) and isinstance(item.get("file_id"), str):
            found.append(item["file_id"])
        children = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
        pending.extend(child for child in children if isinstance(child, dict | list))
    return found


def _id(value: object) -> int | None:
    if value is not None and (type(value) is not int or abs(value) >= 2**63):
        raise TypeError("an id is not a whole number")
    return value
