"""What a person can do in a chat."""

import secrets
import time

from bridge.sandbox import formatting
from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.typed_marks import read_marks
from bridge.sandbox.voting import cast_vote
from bridge.telegram.html import Formatted
from bridge.text import one_line
from routing.calls import Json

IMPLICIT_NAME_LENGTH = 24


class Person:
    def __init__(self, user_id: int, name: str) -> None:
        self.id = user_id
        self.user: Json = {"id": user_id, "is_bot": False, "first_name": name, "language_code": "en"}

    def chat_with(self, bot: Bot) -> Chat:
        with bot.lock:
            return bot.chats.get(self.id) or Chat(
                {"id": self.id, "type": "private", "first_name": self.user["first_name"]}, [bot]
            )

    def say(
        self,
        chat: Chat,
        text: str,
        thread_id: int | None = None,
        *,
        reply_to: int | None = None,
        verbatim: bool = False,
    ) -> Json:
        """Marks such as `**` become entities, as in the apps, unless it is `verbatim`."""
        words = Formatted(text, []) if verbatim else read_marks(text)
        return self._send(chat, thread_id, formatting.as_fields(words), reply_to)

    def forward(self, chat: Chat, text: str, thread_id: int | None = None, *, author: str = "Someone") -> Json:
        origin = {"type": "hidden_user", "sender_user_name": author, "date": int(time.time())}
        return self._send(chat, thread_id, _words(text) | {"forward_origin": origin}, None)

    def paste(
        self, chat: Chat, blocks: list[Json], thread_id: int | None = None, *, reply_to: int | None = None
    ) -> Json:
        """Sends a rich message, as the apps do with a formatted paste. The blocks are the Bot API's."""
        return self._send(chat, thread_id, {"rich_message": {"blocks": blocks}}, reply_to)

    def file_block(self, chat: Chat, name: str, content: bytes, *, kind: str = "document") -> Json:
        """Uploads a file, and returns the block that shows it in a `paste`."""
        block_type = "voice_note" if kind == "voice" else kind
        return {"type": block_type, block_type: _upload(chat, kind, name, content)[kind]}

    def send_file(
        self,
        chat: Chat,
        name: str,
        content: bytes,
        thread_id: int | None = None,
        *,
        kind: str = "document",
        caption: str = "",
        album: str | None = None,
        reply_to: int | None = None,
    ) -> Json:
        fields = _upload(chat, kind, name, content) | _words(caption, "caption")
        return self._send(chat, thread_id, fields | ({"media_group_id": album} if album else {}), reply_to)

    def edit(self, chat: Chat, message_id: int, text: str) -> None:
        with chat.lock:
            before = {key: value for key, value in chat.messages[message_id].items() if key != "entities"}
            edited = chat.messages[message_id] = before | _words(text) | {"edit_date": int(time.time())}
            self._tell_bots(chat, "edited_message", edited)

    def delete(self, chat: Chat, message_id: int) -> None:
        with chat.lock:
            del chat.messages[message_id]
            chat.missed_deletions.add(message_id)
            chat.lock.notify_all()

    def tap(self, chat: Chat, message: Json, label: str) -> str:
        """Presses the first button whose text holds `label`, as the message showed it. Returns the tap's id."""
        buttons = [button for row in message["reply_markup"]["inline_keyboard"] for button in row]
        pressed = next(button for button in buttons if label in button["text"])
        return self.send_tap(chat, message, pressed["callback_data"])

    def send_tap(self, chat: Chat, message: Json, data: str) -> str:
        """Any data at all: Telegram does not check it against the message's buttons."""
        tap_id = str(secrets.randbits(62))
        with chat.lock:
            bot = next(bot for bot in chat.bots if bot.id == message["from"]["id"])
            bot.taps[tap_id] = None
            stub = {"chat": dict(chat.info), "message_id": message["message_id"], "date": 0}
            shown = chat.messages.get(message["message_id"], stub)
            body = {"id": tap_id, "from": self.user, "message": shown, "chat_instance": str(chat.id), "data": data}
            bot.updates.push("callback_query", body)
        return tap_id

    def press(self, chat: Chat, label: str, thread_id: int | None = None) -> Json:
        """Presses the first button of the chat's reply keyboard whose text holds `label`, which sends that text."""
        with chat.lock:
            [text, *_] = [each for row in chat.reply_keyboard for each in row if label in each]
            return self.say(chat, text, thread_id, verbatim=True)

    def vote(self, chat: Chat, message: Json, *option_ids: int) -> None:
        """With no options, takes the vote back."""
        with chat.lock:
            bot = next(bot for bot in chat.bots if bot.id == message["from"]["id"])
            cast_vote(bot, chat.messages[message["message_id"]]["poll"], self.user, sorted(set(option_ids)))

    def stop_draft(self, chat: Chat, thread_id: int | None = None) -> None:
        """Raises a KeyError if no draft there has a Stop button."""
        with chat.lock:
            draft = chat.stoppable_drafts.pop(thread_id)
            if not draft.is_kept_on_stop:
                del chat.drafts[thread_id]
            thread = {"message_thread_id": thread_id} if thread_id else {}
            body = {"chat": dict(chat.info), "draft_id": draft.draft_id} | thread
            chat.bots[0].updates.push("stopped_message_generation", body)
            chat.lock.notify_all()

    def react(self, chat: Chat, message_id: int, emoji: str) -> None:
        """An empty `emoji` takes the reaction back."""
        with chat.lock:
            before, chat.reactions_of_people[message_id] = chat.reactions_of_people.get(message_id), emoji
            body = {"chat": dict(chat.info), "message_id": message_id, "user": self.user, "date": int(time.time())}
            for key, shown in (("old_reaction", before), ("new_reaction", emoji)):
                body[key] = [{"type": "emoji", "emoji": shown}] if shown else []
            for bot in chat.bots:
                bot.updates.push("message_reaction", body)
            chat.lock.notify_all()

    def open_topic(self, chat: Chat, name: str) -> int:
        with chat.lock:
            return chat.open_topic(self.user, name)

    def rename_topic(self, chat: Chat, thread_id: int, name: str) -> None:
        with chat.lock:
            chat.topics[thread_id].name = name
            chat.add_service(self.user, thread_id, {"forum_topic_edited": {"name": name}})

    def set_blocked(self, chat: Chat, blocked: bool) -> None:
        """Blocks the bot in a private chat, or removes it from a group."""
        with chat.lock:
            chat.is_blocked = blocked
            for bot in chat.bots:
                member = {"user": bot.user, "status": "member"}
                kicked = {"user": bot.user, "status": "kicked", "until_date": 0}
                old, new = (member, kicked) if blocked else (kicked, member)
                body = {"chat": dict(chat.info), "from": self.user, "date": int(time.time())}
                bot.updates.push("my_chat_member", body | {"old_chat_member": old, "new_chat_member": new})

    def upgrade_group(self, chat: Chat, *, forum: bool) -> Chat:
        with chat.lock:
            info = chat.info | {"id": chat.id - 10**12, "type": "supergroup"} | ({"is_forum": True} if forum else {})
            upgraded = Chat(info, chat.bots)
            chat.migrated_to = upgraded.id
            chat.add_service(self.user, None, {"migrate_to_chat_id": upgraded.id})
            upgraded.add_service(self.user, None, {"migrate_from_chat_id": chat.id})
            return upgraded

    def _send(self, chat: Chat, thread_id: int | None, content: Json, reply_to: int | None) -> Json:
        with chat.lock:
            chat.is_started = True
            if thread_id is None and chat.is_private and chat.has_topics and chat.bots[0].lets_users_create_topics:
                return self._send_from_all(chat, content, reply_to)
            message = chat.add(self.user, thread_id, content, reply_to)
            self._tell_bots(chat, "message", message)
            return message

    def _send_from_all(self, chat: Chat, content: Json, reply_to: int | None) -> Json:
        """A reply, or more of an album, joins its topic. For anything else the app opens one."""
        album = content.get("media_group_id")
        parts = (each for each in chat.messages.values() if album and each.get("media_group_id") == album)
        if thread_id := next(parts, chat.messages.get(reply_to or 0, {})).get("message_thread_id"):
            return self._send(chat, thread_id, content, reply_to)
        name = one_line(content.get("text") or content.get("caption") or "New Chat", IMPLICIT_NAME_LENGTH)
        message = chat.add(self.user, chat.open_topic(self.user, name, is_name_implicit=True), content, reply_to)
        # The first message of a new topic has been seen to come without its flag.
        self._tell_bots(chat, "message", {key: value for key, value in message.items() if key != "is_topic_message"})
        return message

    def _tell_bots(self, chat: Chat, kind: str, message: Json) -> None:
        replied_to = message.get("reply_to_message", {}).get("from", {}).get("id")
        is_for_all = chat.is_private or message.get("text", "").startswith("/")
        for bot in chat.bots:
            if is_for_all or not bot.privacy_mode or replied_to == bot.id:
                bot.updates.push(kind, message)
        chat.lock.notify_all()


def _upload(chat: Chat, kind: str, name: str, content: bytes) -> Json:
    file_id = secrets.token_hex(16)
    return [bot.keep_file(kind, name, content, file_id) for bot in chat.bots][-1].as_fields()


def _words(text: str, text_key: str = "text") -> Json:
    return formatting.as_fields(read_marks(text), text_key)
