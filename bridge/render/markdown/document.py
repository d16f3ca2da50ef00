"""What one reading of Markdown yields. Both the HTML and the rich message are made from it."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from msgspec import Struct

from bridge.render.styled import Styled


class PlacedBlock(Struct, frozen=True, gc=False):
    """A block, and where it stands in the document's text."""

    margin: dict[str, str]
    content: Element
    # Where its line begins, and where its content does, after any list marker.
    line_start: int
    start: int
    end: int
    # For a table, where each row below the heading begins.
    row_starts: Sequence[int]


class Document(Struct):
    # The whole text, laid out for an ordinary message.
    styled: Styled
    blocks: list[PlacedBlock] = []
    link_definitions: dict[str, tuple[str, str | None]] = {}

    @property
    def has_table(self) -> bool:
        return any(block.content.tag == "table" for block in self.blocks)
