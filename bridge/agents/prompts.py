"""Makes one prompt of a gesture's messages. It downloads and transcribes, so only workers call it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bridge.agents import files
from bridge.agents.files import SavedFile
from bridge.agents.gestures import is_full_length, is_typed
from bridge.agents.transcriber import Transcriber
from bridge.errors import ThreadlineError
from routing.calls import Json

# Each with the name for a file that has none. An animation also appears as a document, so the first match counts.
ATTACHMENTS = {
    "photo": "photo.jpg",
    "animation": "animation.mp4",
    "document": "file",
    "video": "video.mp4",
    "audio": "audio.mp3",
    "voice": "voice.ogg",
    "video_note": "video_note.mp4",
}
SPOKEN = ("voice", "video_note")
DESCRIBED = ("venue", "location", "contact", "poll", "checklist", "dice", "rich_message")


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    files: tuple[SavedFile, ...] = ()
    transcripts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Reader:
    download: Callable[[str], bytes]
    folder: Path
    transcriber: Transcriber

    def read(self, messages: list[Json]) -> Prompt:
        """Raises a `ThreadlineError` if the agent would get less than the user sent."""
        parts, last = list(self._context(messages)), None
        for message in messages:
            part = self._read_one(message)
            if last and is_full_length(last) and is_typed(last) and is_typed(message):
                # Telegram trims the white space at the cut, which is most often a line break.
                part = Prompt(f"{parts.pop().text}\n{part.text}")
            parts.append(part)
            last = message
        if not any(part.text for part in parts):
            raise ThreadlineError("This kind of message cannot be passed on. Send text, a file or a voice note.")
        return _joined(parts)

    def _context(self, messages: list[Json]) -> Iterator[Prompt]:
        """What the gesture replies to. In a forum, a message that replies to nothing names the topic's first."""
        reply = next((each for each in messages if is_reply(each)), None)
        if reply is None or reply.get("text", "").startswith("/"):
            return
        try:
            quoted = self._read_one(reply.get("quote") or reply.get("reply_to_message") or reply["external_reply"])
        except ThreadlineError:
            quoted = Prompt("(an attachment that could not be read)")
        if quoted.text:
            yield Prompt("[In reply to]\n> " + quoted.text.replace("\n", "\n> "), quoted.files)

    def _read_one(self, message: Json) -> Prompt:
        origin = message.get("forward_origin")
        parts = [Prompt(f"[Forwarded from {_name_of(origin)}]" if origin else ""), Prompt(_words(message))]
        if kind := next((kind for kind in ATTACHMENTS if kind in message), None):
            parts.append(self._read_attachment(kind, message[kind][-1] if kind == "photo" else message[kind]))
        elif kind := next((kind for kind in DESCRIBED if kind in message), None):
            parts.append(Prompt(f"[{kind}: {json.dumps(message[kind], ensure_ascii=False)}]"))
        elif emoji := message.get("sticker", {}).get("emoji"):
            parts.append(Prompt(f"[sticker: {emoji}]"))
        return _joined(parts, "\n")

    def _read_attachment(self, kind: str, described: Json) -> Prompt:
        if kind in SPOKEN:
            self.transcriber.require()
        name = described.get("file_name") or ATTACHMENTS[kind]
        try:
            file = files.save(self.folder, name, self.download(described["file_id"]))
        except (ThreadlineError, OSError) as error:
            raise ThreadlineError(f"{files.safe_name(name)} could not be fetched: {error}") from None
        if kind in SPOKEN:
            transcript = self.transcriber.transcribe(file.path)
            return Prompt(transcript, transcripts=(transcript,))
        return Prompt(f"[Attached file: {file.path}]", (file,))


def is_reply(message: Json) -> bool:
    replied_to = message.get("reply_to_message")
    return "external_reply" in message or bool(replied_to and "forum_topic_created" not in replied_to)


def _joined(parts: list[Prompt], separator: str = "\n\n") -> Prompt:
    return Prompt(
        separator.join(part.text for part in parts if part.text),
        tuple(file for part in parts for file in part.files),
        tuple(transcript for part in parts for transcript in part.transcripts),
    )


def _words(message: Json) -> str:
    """The text, with what Telegram keeps beside it put back: the addresses of links, and the marks around code."""
    units = (message.get("text") or message.get("caption", "")).encode("utf-16-le", "surrogatepass")
    insertions = []
    for entity in message.get("entities") or message.get("caption_entities", ()):
        marks = {
            "text_link": ("", f" ({entity.get('url')})"),
            "code": ("`", "`"),
            "pre": (f"```{entity.get('language', '')}\n", "\n```"),
        }
        if entity["type"] in marks:
            opening, closing = marks[entity["type"]]
            insertions += [(entity["offset"], 1, opening), (entity["offset"] + entity["length"], 0, closing)]
    for offset, _, mark in sorted(insertions, reverse=True):
        units = units[: 2 * offset] + mark.encode("utf-16-le") + units[2 * offset :]
    return str(units.decode("utf-16-le", "replace"))


def _name_of(origin: Json) -> str:
    source = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    person = " ".join(filter(None, (source.get("first_name"), source.get("last_name"))))
    return str(source.get("title") or person or origin.get("sender_user_name") or "someone")
