"""Makes one prompt of a gesture's messages. Attachments are downloaded and transcribed, which takes a worker."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bridge.errors import ThreadlineError
from bridge.follower import received_files
from bridge.follower.agents.incoming.transcriber import Transcriber
from bridge.follower.received_files import SavedFile
from routing.answers import answer_mark
from routing.attachments import Attachment, attachments_of
from routing.calls import Json
from routing.commands import as_plain_prompt, is_command
from routing.gestures import is_full_length
from routing.words import attributed_words, is_typed

SPOKEN = ("voice", "video_note")
DESCRIBED = ("venue", "location", "contact", "poll", "checklist", "dice")
# How the first line of a diff in the thread begins.
DIFF_TITLE = "Diff of "


class Prompt(Struct, frozen=True):
    text: str
    files: tuple[SavedFile, ...] = ()
    transcripts: tuple[str, ...] = ()


class PromptReader(Struct, frozen=True):
    download: Callable[[str], bytes]
    folder: Path
    transcriber: Transcriber

    def read(self, messages: list[Json]) -> Prompt:
        """Raises a `ThreadlineError` if the agent would get less than the user sent.

        The text starts with a slash only if the user typed a command.
        """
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
        prompt = _joined(parts)
        return prompt if is_command(messages[0]) else replace(prompt, text=as_plain_prompt(prompt.text))

    def _context(self, messages: list[Json]) -> Iterator[Prompt]:
        if not (message := _quoted_by(messages)):
            return
        try:
            quoted = self._read_one(message)
        except ThreadlineError:
            quoted = Prompt("(an attachment that could not be read)")
        if quoted.text:
            yield Prompt("[In reply to]\n> " + quoted.text.replace("\n", "\n> "), quoted.files)

    def _read_one(self, message: Json) -> Prompt:
        parts = [Prompt(attributed_words(message)), *map(self._read_attachment, attachments_of(message))]
        if kind := next((kind for kind in DESCRIBED if kind in message), None):
            parts.append(Prompt(f"[{kind}: {json.dumps(message[kind], ensure_ascii=False)}]"))
        return _joined(parts, "\n")

    def _read_attachment(self, attachment: Attachment) -> Prompt:
        kind, described = attachment.kind, attachment.file
        if kind == "sticker":
            return Prompt(f"[sticker: {described['emoji']}]" if described.get("emoji") else "")
        if kind in SPOKEN:
            self.transcriber.require()
        file = received_files.fetch(attachment, self.download, self.folder)
        if kind in SPOKEN:
            transcript = self.transcriber.transcribe(file.path)
            return Prompt(transcript, transcripts=(transcript,))
        return Prompt(file.mention, (file,))


def has_attachments(messages: list[Json]) -> bool:
    """If not, reading them waits for nothing."""
    return any(attachments_of(each) for each in (*messages, _quoted_by(messages)))


def _quoted_by(messages: list[Json]) -> Json:
    """What the gesture replies to. Empty if nothing."""
    reply = next(filter(is_reply, messages), None)
    # The agent knows what it asked.
    if reply is None or is_command(reply) or answer_mark(messages):
        return {}
    quoted: Json = reply.get("quote") or reply.get("reply_to_message") or reply["external_reply"]
    title = reply.get("reply_to_message", {}).get("text", "").partition("\n")[0]
    if "quote" in reply and title.startswith(DIFF_TITLE):  # A few lines of a diff do not say which it is.
        return quoted | {"text": f"{title}\n{quoted['text']}", "entities": []}
    return quoted


def is_reply(message: Json) -> bool:
    """In a forum, a message that replies to nothing names the topic's first."""
    replied_to = message.get("reply_to_message")
    return "external_reply" in message or bool(replied_to and "forum_topic_created" not in replied_to)


def _joined(parts: list[Prompt], separator: str = "\n\n") -> Prompt:
    return Prompt(
        separator.join(part.text for part in parts if part.text),
        tuple(file for part in parts for file in part.files),
        tuple(transcript for part in parts for transcript in part.transcripts),
    )
