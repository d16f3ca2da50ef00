"""Finds the files that a message shows, whether it is a file with a caption or a rich message."""

from collections.abc import Iterator
from dataclasses import dataclass

from routing.calls import Json

# An animation is also listed as a document, so the first that matches counts.
KINDS = ("photo", "sticker", "animation", "video", "video_note", "voice", "audio", "document")


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: str
    # Telegram's description of the file, with its `file_id`. For a photo, that of the largest size.
    file: Json


def attachments_of(message: Json) -> list[Attachment]:
    """In the order in which a reader meets them."""
    return list(filter(None, map(attachment_in, (message, *nodes_in(message.get("rich_message"))))))


def attachment_in(holder: Json) -> Attachment | None:
    """The file that a message or one rich block holds itself."""
    fields = holder | {"voice": holder["voice_note"]} if "voice_note" in holder else holder
    kind = next((kind for kind in KINDS if isinstance(fields.get(kind), dict | list) and fields[kind]), None)
    if kind is None:
        return None
    return Attachment(kind, max(fields[kind], key=_area) if kind == "photo" else fields[kind])


def nodes_in(tree: object) -> Iterator[Json]:
    """Every object in a piece of JSON, each before those that it holds."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)


def _area(size: Json) -> int:
    return int(size.get("width", 0) * size.get("height", 0))
