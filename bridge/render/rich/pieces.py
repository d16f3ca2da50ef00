"""Cuts a document into pieces: the smallest parts that a rich message takes whole. Most blocks are one piece."""

import sys
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from bridge.render.markdown.document import Document, PlacedBlock
from bridge.render.markdown.inline import References, write_inline
from bridge.render.markdown.tables import alignment, cells_of
from bridge.render.names import with_names_in_code
from bridge.render.rich.text import rich_text
from bridge.render.split import Room, split
from bridge.render.styled import BLANK, BOLD, Styled
from routing.calls import Json
from routing.utf16 import utf16_length

# Telegram takes 32,768 characters and 500 blocks. What is left over holds a fold's own block, title and note.
MAX_UNITS = 32_000
MAX_BLOCKS = 495
MAX_COLUMNS = 20

# A block that no message holds is cut into halves of one, so that the first can share with what comes before it.
_HALF = Room(MAX_UNITS // 2, sys.maxsize, sys.maxsize)


class Piece(Struct, frozen=True):
    block: PlacedBlock
    # Where it begins in the document's text. It lasts until the next piece.
    start: int
    # Nothing for an empty list item. For a table's row, a table of the heading and that row.
    content: Json | None
    units: int = 0
    # What a table's heading takes. A message holds it once, however many of the rows it has.
    heading_units: int = 0

    @property
    def begins_block(self) -> bool:
        return self.start == self.block.line_start

    def is_a(self, kind: str) -> bool:
        return self.content is not None and self.content["type"] == kind


def pieces_of(document: Document) -> Iterator[Piece]:
    # A second reading of the cells' links gets an allowance of its own.
    references = References(document.link_definitions)
    for block in document.blocks:
        rows = _table_rows(block, references) if block.content.tag == "table" else []
        pieces = rows or list(_text_pieces(document.styled, block))
        if not pieces and block.margin["marker"]:
            pieces = [Piece(block, block.line_start, None)]
        for index, piece in enumerate(pieces):
            yield piece if index else Piece(block, block.line_start, piece.content, piece.units, piece.heading_units)


def _text_pieces(styled: Styled, block: PlacedBlock) -> Iterator[Piece]:
    tag, start = block.content.tag, block.start
    if tag == "hr":
        yield Piece(block, start, {"type": "divider"})
        return
    if caption := block.content.get("caption"):
        yield from _cut(styled, block, start, start + len(caption), {"type": "paragraph"})
        start += len(caption) + len("\n")
    if tag == "pre":
        language = block.content.get("language")
        kind: Json = {"type": "pre", "language": language} if language else {"type": "pre"}
    elif tag.startswith("h"):
        kind = {"type": "heading", "size": int(tag[1])}
    else:
        kind = {"type": "paragraph"}
    yield from _cut(styled, block, start, block.end, kind)


def _cut(styled: Styled, block: PlacedBlock, start: int, end: int, kind: Json) -> Iterator[Piece]:
    if BLANK.fullmatch(text := styled.text[start:end]):
        return
    implied = (BOLD,) if kind["type"] == "heading" else ()
    for first, last in split(styled.part(start, end), _HALF) if utf16_length(text) > MAX_UNITS else [(0, len(text))]:
        words = text[first:last].removesuffix("\n")
        place = start + first
        shown = words if kind["type"] == "pre" else rich_text(styled, place, place + len(words), implied)
        yield Piece(block, place, kind | {"text": shown}, utf16_length(words))


def _table_rows(block: PlacedBlock, references: References) -> list[Piece]:
    """Empty for a table that is too wide for Telegram. It is then shown as it is in HTML, a record for each row."""
    heading, rule, *rows = map(cells_of, (block.content.text or "").split("\n"))
    columns = max(map(len, (heading, *rows)))
    if not 0 < columns <= MAX_COLUMNS:
        return []
    alignments = [alignment(cell) for cell in rule[:columns]] + ["left"] * (columns - len(rule))

    @cache
    def read(source: str) -> tuple[Json, int]:
        write_inline(styled := Styled(), source, (), references)
        text = rich_text(with_names_in_code(styled), 0, len(styled.text))
        return {"text": text} if text else {}, utf16_length(styled.text)

    def row_of(sources: list[str], **more: bool) -> tuple[list[Json], int]:
        cells = [read(source) for source in sources + [""] * (columns - len(sources))]
        row = [
            text | {"align": side, "valign": "top"} | more for (text, _), side in zip(cells, alignments, strict=True)
        ]
        return row, sum(units for _, units in cells)

    head, heading_units = row_of(heading, is_header=True)
    table = {"type": "table", "is_bordered": True, "is_compact": True}
    pieces = [
        Piece(block, start, table | {"cells": [head, row]}, units, heading_units)
        for start, (row, units) in zip(block.row_starts, map(row_of, rows), strict=True)
    ] or [Piece(block, block.start, table | {"cells": [head]}, 0, heading_units)]
    is_blank = not heading_units and not any(piece.units for piece in pieces)
    return [] if is_blank or any(heading_units + piece.units > MAX_UNITS for piece in pieces) else pieces
