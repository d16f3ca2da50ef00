"""Errors in words. Agents pass on their provider's JSON, in an error or as if they had said it."""

import json
import re
from typing import Any

from bridge.json_values import dig
from routing.utf16 import well_formed

MAX_ERROR = 1000
# No more of an error is read than this, and no deeper.
MAX_READ = 20_000
MAX_DEPTH = 8
_WORDED_KEYS = ("error", "message", "details", "detail")
_JSON_START = re.compile(r'(\[\s*)?\{\s*"')
# How Claude and Codex begin to say an error.
_API_ERROR = "API Error"
_HTTP_FAILURE = re.compile(r"(exceeded retry limit, last status:|unexpected status) [45]\d\d ")
# JSON-RPC's name for any failure.
_NO_NEWS = "Internal error: "


def explain_error(message: str, detail: Any) -> str:
    message, more = _words(message), _words(detail)
    words = f"{message}: {more}" if message and more not in message else message or more
    return well_formed(words.removeprefix(_NO_NEWS) or "it gave no reason")[:MAX_ERROR]


def said_error(text: str, *, has_message_id: bool) -> str:
    """The words for a chunk of a message that is a provider's error, and otherwise empty.

    Codex sends one as a whole paragraph that belongs to no message, and then ends its turn as if all were well.
    """
    is_adapters = not has_message_id and text.endswith("\n\n") and "`" not in text.partition("{")[0]
    if is_adapters and _HTTP_FAILURE.match(text):
        return explain_error(text, None)
    if (is_adapters or text.startswith(_API_ERROR)) and (start := _JSON_START.search(text, endpos=MAX_ERROR)):
        value, rest = _decoded(text[start.start() : MAX_READ])
        if (dig(value, "error") or dig(value, "detail")) and "\n" not in f"{text[: start.start()]}{rest}".strip():
            return explain_error(text, None)
    return ""


def _words(value: Any, depth: int = 0) -> str:
    """A provider's JSON may hold more JSON, as text."""
    if depth > MAX_DEPTH:
        return ""
    if isinstance(value, list) and value:
        return _words(value[0], depth + 1)
    if isinstance(value, dict):
        return next(filter(None, (_words(value.get(key), depth + 1) for key in _WORDED_KEYS)), "")
    if not isinstance(value, str):
        return ""
    words, rest = "", value[:MAX_READ]
    while start := _JSON_START.search(rest):
        found, after = _decoded(rest[start.start() :])
        words, rest = words + rest[: start.start()] + _words(found, depth + 1), after
    return (words + rest).strip().removesuffix(":")


def _decoded(text: str) -> tuple[Any, str]:
    """The JSON that the text begins with, and what follows. Of JSON that was cut short, only its message."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text)
    except (ValueError, RecursionError):
        message = re.search(r'"message":\s*"([^"{]*)', text)
        return message and message[1], ""
    return value, text[end:]
