"""Reads the content blocks that an agent sends: each becomes Markdown, a file or nothing."""

import base64
import mimetypes
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from bridge.follower.agents.events import SentFile
from bridge.follower.received_files import safe_name
from bridge.json_values import dig, items_at, text_at
from bridge.text import markdown_literal, one_line
from bridge.watched_files import open_regular
from routing.methods import MAX_UPLOAD_BYTES

MAX_INLINE_TEXT = 3000
MAX_LABEL = 1000
UNREADABLE = "(The agent sent a file that could not be read.)"
_WEB = ("http://", "https://")


def read_block(block: Any) -> str | SentFile | None:
    """For any block of a message but its text."""
    match block:
        case {"type": "image" | "audio" as kind, "data": str(data)} if data:
            return _decoded(data, text_at(block, "uri") or kind, text_at(block, "mimeType"))
        case {"type": "resource", "resource": {"blob": str(data)} as resource}:
            return _decoded(data, text_at(resource, "uri"), text_at(resource, "mimeType"))
        case {"type": "resource", "resource": {"text": str()} as resource}:
            return _text_resource(text_at(resource, "uri"), text_at(resource, "text"))
        case {"type": "image" | "audio" | "resource_link", "uri": str(uri)} if uri:
            return _linked(text_at(block, "uri"), text_at(block, "title") or text_at(block, "name"))
        case {"type": "image" | "audio" | "resource" | "resource_link"}:
            return UNREADABLE
    return None


def files_of_tool(update: Any) -> list[SentFile]:
    """A tool's text and links are for the model to read, so only its files are taken."""
    blocks = (dig(item, "content") for item in items_at(update, "content"))
    read = (read_block(block) for block in blocks if not dig(block, "resource", "text"))
    return [replace(each, is_from_tool=True) for each in read if isinstance(each, SentFile)]


def _decoded(data: str, uri: str, mime_type: str) -> str | SentFile:
    try:
        content = base64.b64decode(data)
    except ValueError:
        return UNREADABLE
    name = _name_in(uri)
    if not Path(name).suffix:
        name += mimetypes.guess_extension(mime_type) or ""
    return SentFile(name, mime_type or _type_of(name), content) if content else UNREADABLE


def _text_resource(uri: str, text: str) -> str | SentFile:
    if len(text) > MAX_INLINE_TEXT:
        return SentFile(_name_in(uri), "text/plain", text.encode())
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{_literal(uri)}\n\n{fence}\n{text}\n{fence}"


def _linked(uri: str, label: str) -> str | SentFile:
    if uri.startswith(_WEB):
        return f"[{_literal(label or uri)}]({quote(uri, safe='%/:?#@!$&+,;=')})"
    place = unquote(uri.removeprefix("file://")) if uri.startswith("file://") else uri
    if file := _local_media(Path(place)):
        return file
    return _literal(place if label in place else f"{label}: {place}")


def _local_media(path: Path) -> SentFile | None:
    """Any other file is only named: a link to `.env` is no request to upload it."""
    mime_type = _type_of(path.name)
    if path.is_absolute() and mime_type.startswith(("image/", "audio/")):
        with suppress(OSError, ValueError), open(path, "rb", opener=open_regular) as file:
            if 0 < len(content := file.read(MAX_UPLOAD_BYTES + 1)) <= MAX_UPLOAD_BYTES:
                return SentFile(safe_name(path.name), mime_type, content)
    return None


def _name_in(uri: str) -> str:
    return safe_name(unquote(uri.partition("?")[0]))


def _type_of(name: str) -> str:
    return mimetypes.guess_type(name)[0] or ""


def _literal(text: str) -> str:
    return markdown_literal(one_line(text, MAX_LABEL))
