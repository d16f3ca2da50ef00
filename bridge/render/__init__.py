"""Turns a view's text into chunks that Telegram accepts."""

from dataclasses import dataclass
from typing import Literal

from bridge.telegram.html import MarkupError, parse_html
from routing.calls import Call, Json
from routing.failures import invalid

ParseMode = Literal["plain", "html", "markdown"]

MAX_LENGTH = 4096


@dataclass(frozen=True, slots=True)
class Chunk:
    # The text parameters of one `sendMessage`: `text`, and `parse_mode` or `entities`.
    params: Json
    visible: str


def render(text: str, parse_mode: ParseMode) -> list[Chunk]:
    """At least one chunk, or an `invalid-view` refusal that gives the reason."""
    if not text.strip():
        raise invalid("the text is empty")
    if parse_mode == "html":
        try:
            return [Chunk({"text": text, "parse_mode": "HTML"}, parse_html(text).text)]
        except MarkupError as error:
            raise invalid(f"Telegram would reject this HTML: {error}") from None
    pieces = (text[start : start + MAX_LENGTH] for start in range(0, len(text), MAX_LENGTH))
    return [Chunk({"text": piece}, piece) for piece in pieces if piece.strip()]


def without_formatting(call: Call) -> Call:
    """The same words as plain text, for a post whose formatting Telegram has refused."""
    plain = call.without("parse_mode", "entities", "caption_entities")
    if "parse_mode" not in call.params:
        return plain
    return plain.with_params(
        **{key: parse_html(call.params[key]).text for key in ("text", "caption") if key in call.params}
    )
