"""Telegram's own parser, from TDLib, as an offline oracle. Only synchronous calls are used: no client, no network."""

import json
from importlib.util import find_spec

import pytest

needs_oracle = pytest.mark.skipif(not find_spec("tdjson"), reason="tdjson is installed on Linux x86-64 only")

# The Bot API server applies this to the raw text before it calls the parser.
MAX_RAW_BYTES = 32_768

_KINDS = {
    "PreCode": "pre",
    "ExpandableBlockQuote": "expandable_blockquote",
    "TextUrl": "text_link",
    "MentionName": "text_mention",
    "CustomEmoji": "custom_emoji",
    "DateTime": "date_time",
}


class Rejection(Exception):
    pass


def parse(html, *, repair=False):
    """The text and its entities, each as (type, UTF-16 offset, length, url or language or id).

    `repair` adds the clean-up that Telegram does on sending. The call that does it also reads Markdown, so it can be
    trusted only for a text with none of: ** __ ~~ || ` [label](url)
    """
    if len(html.encode()) > MAX_RAW_BYTES:
        raise Rejection("Text is too long")
    reply = _execute("parseTextEntities", text=html, parse_mode={"@type": "textParseModeHTML"})
    if repair:
        reply = _execute("parseMarkdown", text=reply)
    return reply["text"], [_entity(entity) for entity in reply["entities"]]


def parse_typed(typed):
    """What an app sends for a text that was typed with marks."""
    reply = _execute("parseMarkdown", text={"text": typed, "entities": []})
    return reply["text"], [_entity(entity) for entity in reply["entities"]]


def detect(text):
    """The entities that Telegram finds by itself in a bare text."""
    return [_entity(entity) for entity in _execute("getTextEntities", text=text)["entities"]]


def _execute(method, **params):
    from tdjson import td_execute

    td_execute(b'{"@type": "setLogVerbosityLevel", "new_verbosity_level": 0}')
    reply = json.loads(td_execute(json.dumps({"@type": method, **params}).encode()))
    if reply["@type"] == "error":
        raise Rejection(reply["message"].removeprefix("Can't parse entities: "))
    return reply


def _entity(entity):
    name = entity["type"].pop("@type").removeprefix("textEntityType")
    detail = str(next(iter(entity["type"].values()), ""))
    return _KINDS.get(name, name.lower()), entity["offset"], entity["length"], detail
