"""A group message, cut down to what personas use. Telegram's own JSON is not kept."""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.personas.text import mended
from routing.addressing import Utterance
from routing.attachments import Attachment, attachments_of
from routing.calls import Json
from routing.commands import command_of
from routing.words import mentions_in, source_of, words_of

Form = Literal["image", "video"]

_PARENT_LENGTH = 200
_OTHERS = ("poll", "venue", "location", "contact", "dice", "story", "checklist")


class Member(Struct, frozen=True, omit_defaults=True):
    id: int
    name: str
    username: str = ""
    is_bot: bool = False


class Media(Struct, frozen=True, omit_defaults=True):
    kind: str
    # The same for every bot, unlike a file id. Empty where there is no file.
    unique_id: str = ""
    # How a model can see it, if at all.
    form: Form | None = None
    emoji: str = ""
    size: int = 0


class Parent(Struct, frozen=True, omit_defaults=True):
    id: int
    author: Member | None = None
    text: str = ""


class Said(Struct, frozen=True, omit_defaults=True):
    id: int
    at: int
    author: Member
    text: str = ""
    topic: int | None = None
    parent: Parent | None = None
    quote: str = ""
    media: Media | None = None
    mentions: tuple[str | int, ...] = ()
    edited_at: int = 0
    is_forward: bool = False
    # A rich message can hold several files.
    more_media: tuple[Media, ...] = ()

    @property
    def all_media(self) -> tuple[Media, ...]:
        return (self.media, *self.more_media) if self.media else ()

    def for_each_media(self) -> list["Said"]:
        """This message once for each of its files, with that file alone."""
        return [replace(self, media=each, more_media=()) for each in self.all_media]

    def as_parent(self) -> Parent:
        return Parent(self.id, self.author, self.text[:_PARENT_LENGTH])

    def utterance(self, chat_id: int) -> Utterance:
        replied = self.parent.author.id if self.parent and self.parent.author else None
        return Utterance(chat_id, self.id, self.text, self.author.is_bot, self.mentions, replied)


def read_message(message: Json) -> Said:
    message = mended(message)
    media = [each for each, _ in read_media(message)]
    said = Said(
        message["message_id"],
        message["date"],
        _author(message) or Member(0, "someone"),
        words_of(message),
        # Replies outside any topic carry a thread id too.
        message.get("message_thread_id") if message.get("is_topic_message") else None,
        _parent(message.get("reply_to_message")),
        words_of(message.get("quote", {})),
        media[0] if media else None,
        tuple(mentions_in(message)),
        message.get("edit_date", 0),
        source_of(message) is not None,
        tuple(media[1:]),
    )
    # Structs check no types when built, and what is stored must be readable again.
    return msgspec.convert(msgspec.to_builtins(said), Said)


def read_media(message: Json) -> list[tuple[Media, str | None]]:
    """Each with its file id, which works only for the bot that was given it."""
    if attachments := attachments_of(message):
        return [(_media(each), each.file["file_id"]) for each in attachments]
    kind = next((kind for kind in _OTHERS if kind in message), None)
    return [(Media(kind), None)] if kind else []


def _media(attachment: Attachment) -> Media:
    kind, file = attachment.kind, attachment.file
    form: Form | None = None
    if kind in ("animation", "video", "video_note") or file.get("is_video"):
        form = "video"
    elif kind == "document":
        form = "video" if file.get("mime_type", "").startswith("video/") else None
    elif kind in ("photo", "sticker") and not file.get("is_animated"):
        form = "image"
    return Media(kind, file["file_unique_id"], form, file.get("emoji", ""), file.get("file_size", 0))


def read_user(user: Json) -> Member:
    name = " ".join(filter(None, (user.get("first_name"), user.get("last_name"), user.get("title"))))
    return Member(user["id"], name, user.get("username", ""), user.get("is_bot", False))


def _author(message: Json) -> Member | None:
    """An anonymous admin is a person, though Telegram names a bot as the sender. A channel's own post is not."""
    if chat := message.get("sender_chat"):
        return read_user(chat | {"is_bot": message.get("is_automatic_forward", False)})
    return read_user(message["from"]) if "from" in message else None


def _parent(replied: Json | None) -> Parent | None:
    # Every message in a topic counts as a reply to the one that opened it.
    if not replied or "forum_topic_created" in replied:
        return None
    return Parent(
        replied["message_id"], _author(replied), "" if command_of(replied) else words_of(replied)[:_PARENT_LENGTH]
    )
