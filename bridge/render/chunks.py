"""The content of one message, ordinary or rich."""

from dataclasses import dataclass

from bridge.render.split import split
from bridge.render.styled import Styled
from bridge.render.tags import to_html
from routing.calls import Json


@dataclass(frozen=True, slots=True)
class Chunk:
    # The text parameters of one `sendMessage`: `text`, and `parse_mode` or `entities`.
    params: Json
    visible: str


@dataclass(frozen=True, slots=True)
class RichChunk:
    rich_message: Json
    # The same words, for when the rich message cannot be sent.
    html: list[Chunk]


def html_chunks(styled: Styled) -> list[Chunk]:
    return [
        Chunk({"text": to_html(styled, start, end), "parse_mode": "HTML"}, styled.text[start:end])
        for start, end in split(styled)
    ]
