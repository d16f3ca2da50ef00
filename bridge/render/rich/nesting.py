"""Builds one rich message's tree of quotes, lists and tables from a flat row of pieces."""

import re

from bridge.render.markdown.blocks import BLANK_GAP, INDENT
from bridge.render.rich.pieces import MAX_BLOCKS, MAX_UNITS, Piece
from routing.calls import Json

# Telegram allows 16 levels. Half are kept for a fold, a table and the styles of its text. A list takes two.
MAX_MARGIN_LEVELS = 8

_NUMBER = re.compile(r"[0-9]+")
_BOXES: dict[str, Json] = {"☐": {"has_checkbox": True}, "☑": {"has_checkbox": True, "is_checked": True}}


class Tree:
    def __init__(self) -> None:
        self.blocks: list[Json] = []
        self.pieces: list[Piece] = []
        # As Telegram counts them: list items and table rows are blocks too.
        self.count = 0
        self.units = 0
        # The contents of the quotes that are open, and of the list items that are open in the innermost of them.
        self._quotes: list[list[Json]] = []
        self._items: list[list[Json]] = []

    def has_room_for(self, *pieces: Piece) -> bool:
        """Errs on the safe side: each piece might open all its quotes, a list, an item, and a table of two rows."""
        units = sum(piece.units + piece.heading_units for piece in pieces)
        count = sum(len(piece.block.margin["quotes"]) + 5 for piece in pieces)
        return self.units + units <= MAX_UNITS and self.count + count <= MAX_BLOCKS

    def add(self, piece: Piece) -> None:
        is_same_block = bool(self.pieces) and self.pieces[-1].block is piece.block
        if not is_same_block:
            self._enter_quotes(piece)
            self._enter_list(piece)
        self.pieces.append(piece)
        self.units += piece.units
        if piece.content is None:
            return
        if not piece.is_a("table"):
            self._append(piece.content)
        elif is_same_block:
            self._innermost()[-1]["cells"].append(piece.content["cells"][-1])
            self.count += 1
        else:
            self._append(piece.content | {"cells": list(piece.content["cells"])})
            self.count += len(piece.content["cells"])
            self.units += piece.heading_units

    def _enter_quotes(self, piece: Piece) -> None:
        depth = len(piece.block.margin["quotes"])
        kept = 0 if piece.block.margin["gap"] == BLANK_GAP else depth
        if len(self._quotes) != depth or kept != depth:
            self._items.clear()
        del self._quotes[kept:]
        while len(self._quotes) < depth:
            quoted: list[Json] = []
            self._append({"type": "blockquote", "blocks": quoted})
            self._quotes.append(quoted)

    def _enter_list(self, piece: Piece) -> None:
        """An item that lies deeper than Telegram allows joins the deepest list."""
        marker = piece.block.margin["marker"] if piece.begins_block else ""
        depth, deepest = len(piece.block.margin["indent"]) // len(INDENT), (MAX_MARGIN_LEVELS - len(self._quotes)) // 2
        del self._items[min(depth, deepest - 1) if marker else depth :]
        if not marker:
            return
        item, siblings = _item(marker), self._innermost()
        above = siblings[-1] if siblings else {}
        if above.get("type") != "list" or ("value" in above["items"][-1]) != ("value" in item):
            self._append({"type": "list", "items": []})
        siblings[-1]["items"].append(item)
        self.count += 1
        self._items.append(item["blocks"])

    def _append(self, block: Json) -> None:
        self._innermost().append(block)
        self.count += 1

    def _innermost(self) -> list[Json]:
        return (self._items or self._quotes or [self.blocks])[-1]


def _item(marker: str) -> Json:
    item: Json = {"blocks": [], **_BOXES.get(marker.rstrip()[-1], {})}
    if number := _NUMBER.match(marker):
        item |= {"type": "1", "value": int(number[0])}
    return item
