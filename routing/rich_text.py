"""Writes a rich message's blocks as Markdown. Of a kind that is not known here, every string is kept."""

from collections.abc import Iterable, Iterator
from typing import Any

from routing.attachments import attachment_in
from routing.calls import Json
from routing.marks import QUOTE, STYLES, fence_marks, link_marks

_MARKS = STYLES | {
    "code": ("`", "`"),
    "marked": ("==", "=="),
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
}
# These are links whose target is no more than their text says, or a place in the same message.
_PLAIN = (
    *("mention", "text_mention", "hashtag", "cashtag", "bot_command", "bank_card_number", "date_time"),
    *("anchor_link", "reference", "reference_link"),
)
_TARGETS = ("url", "email_address", "phone_number")
_NOT_TEXT = ("type", "align", "valign", "style", "callback_data")
MAX_HEADING_LEVEL = 6


def as_markdown(rich_message: Json) -> str:
    return _blocks(rich_message.get("blocks", ()))


def _blocks(blocks: Iterable[Any], separator: str = "\n\n") -> str:
    return separator.join(filter(None, map(_block, blocks)))


def _block(block: Any) -> str:
    match block:
        case {"type": "heading", "text": text, "size": int(level)}:
            return f"{'#' * min(level, MAX_HEADING_LEVEL)} {_inline(text)}"
        case {"type": "pre", "text": text}:
            return _between(fence_marks(code := _inline(text), block.get("language", "")), code)
        case {"type": "divider"}:
            return "---"
        case {"type": "anchor"}:
            return ""
        case {"type": "mathematical_expression", "expression": expression}:
            return f"$${expression}$$"
        case {"type": "list", "items": items}:
            return "\n".join(map(_list_item, items))
        case {"type": "blockquote" | "expandable_blockquote" | "pullquote"}:
            quoted = _blocks([block.get("blocks"), {"text": block.get("text")}, {"text": block.get("credit")}])
            return QUOTE + quoted.replace("\n", f"\n{QUOTE}")
        case {"type": "details", "summary": summary, "blocks": blocks}:
            return _blocks([_inline(summary), *blocks])
        case {"type": "table", "cells": rows}:
            return _blocks([_inline(block.get("caption")), "\n".join(_table_lines(rows))])
        case {"type": "buttons", "buttons": buttons}:
            return " ".join(map(_button, buttons))
        case {"type": "map", "location": {"latitude": latitude, "longitude": longitude}}:
            return _blocks([f"[map: {latitude}, {longitude}]", block.get("caption")], "\n")
        case dict():
            return _blocks(_parts(block), "\n")
        case list():
            return _blocks(block)
        case _:
            return _inline(block)


def _parts(node: Json) -> Iterator[Any]:
    """A file leaves its kind where it stood, so that a reader can tell which words go with which picture."""
    if "file_id" in node:
        return
    if attachment := attachment_in(node):
        yield f"[{attachment.kind}]"
    for key, value in node.items():
        if key not in _NOT_TEXT:
            yield _inline(value) if key in ("text", "credit") else value


def _list_item(item: Json) -> str:
    label = item["label"] if any(map(str.isalnum, item.get("label", ""))) else "-"
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    indent = " " * len(f"{label} ")
    return f"{label} {box}" + _blocks(item.get("blocks", ()), "\n").replace("\n", f"\n{indent}")


def _table_lines(rows: list[list[Json]]) -> Iterator[str]:
    for number, row in enumerate(rows):
        yield f"| {' | '.join(_inline(cell.get('text')) for cell in row)} |"
        if number == 0 and any(cell.get("is_header") for cell in row):
            yield "|" + "---|" * len(row)


def _button(button: Json) -> str:
    marks = link_marks(button["url"]) if "url" in button else ("[", "]")
    return _between(marks, _inline(button.get("text")))


def _inline(text: Any) -> str:
    match text:
        case str():
            return text
        case list():
            return "".join(map(_inline, text))
        case {"type": kind, "text": inner} if kind in _MARKS:
            return _between(_MARKS[kind], _inline(inner))
        case {"type": kind, "text": inner} if kind in _PLAIN:
            return _inline(inner)
        case {"type": kind, "text": inner} if kind in _TARGETS and kind in text:
            label = _inline(inner)
            return label if label == text[kind] else _between(link_marks(text[kind]), label)
        case {"type": "custom_emoji", "alternative_text": emoji}:
            return str(emoji)
        case {"type": "mathematical_expression", "expression": expression}:
            return f"${expression}$"
        case {"type": "button", "button": button}:
            return _button(button)
        case {"type": "anchor"}:
            return ""
        case dict():
            return _blocks(_parts(text), " ")
        case _:
            return ""


def _between(marks: tuple[str, str], text: str) -> str:
    return f"{marks[0]}{text}{marks[1]}" if text else ""
