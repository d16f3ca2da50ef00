"""Markdown as rich messages. Each is paired with the HTML of the same stretch of text, to be sent if it is refused."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise

from bridge.render.chunks import Chunk, RichChunk, html_chunks
from bridge.render.folds import CUT_NOTE, with_fold
from bridge.render.markdown.document import Document
from bridge.render.rich.nesting import Tree
from bridge.render.rich.pieces import MAX_BLOCKS, MAX_UNITS, pieces_of
from bridge.render.styled import CODE, Styled, is_pre
from routing.calls import Json

FOLD_TITLE = "Details"
# A post with more stays HTML. No real answer has so many, and building them would double the slowest rendering.
MAX_POST_BLOCKS = 10_000

_COMMAND = re.compile(r"(?<![^\s(])/[a-z][a-z0-9_]{0,31}(?![\w/-]|\.\w)")


def rich_chunks(document: Document, html: list[Chunk], fold: Document | None) -> list[RichChunk]:
    """`html` is the document's own HTML. Empty if rich messages would outnumber those, or have nothing to show."""
    # At least this many blocks would be made, which is quickly known.
    if sum(1 + len(block.row_starts) for block in document.blocks) > min(MAX_BLOCKS * len(html), MAX_POST_BLOCKS):
        return []
    trees, styled = list(islice(_trees(document), len(html) + 1)), document.styled
    if not 0 < len(trees) <= len(html):
        return []
    cuts = [0, *(tree.pieces[0].start for tree in trees[1:]), len(styled.text)]
    stretches = [styled.part(*each) for each in pairwise(cuts)] if len(trees) > 1 else [styled]
    chunks = [
        RichChunk(_message(tree.blocks, stretch), html if stretch is styled else html_chunks(stretch))
        for tree, stretch in zip(trees, stretches, strict=True)
    ]
    return _with_details(chunks, trees[-1], fold) if fold else chunks


def _trees(document: Document) -> Iterator[Tree]:
    """One for each message."""
    tree = Tree()
    for piece, following in pairwise(chain(pieces_of(document), [None])):
        assert piece
        # A heading stays with what it heads.
        together = (piece, following) if following and piece.is_a("heading") else (piece,)
        if tree.pieces and not tree.has_room_for(*together):
            yield tree
            tree = Tree()
        tree.add(piece)
    if tree.pieces:
        yield tree


def _with_details(chunks: list[RichChunk], last: Tree, fold: Document) -> list[RichChunk]:
    """As in HTML, the fold joins the last message if all of it fits there, or else takes one message of its own."""
    if not (trees := list(islice(_trees(fold), 2))):
        return chunks
    first, *rest = trees
    note = [{"type": "paragraph", "text": {"type": "italic", "text": CUT_NOTE}}] if rest else []
    details = {"type": "details", "summary": FOLD_TITLE, "blocks": [*first.blocks, *note]}
    if rest or last.units + first.units > MAX_UNITS or last.count + first.count > MAX_BLOCKS:
        return [*chunks, RichChunk(_message([details], Styled()), with_fold([], fold.styled))]
    message = chunks[-1].rich_message | {"blocks": [*last.blocks, details]}
    return [*chunks[:-1], RichChunk(message, with_fold(chunks[-1].html, fold.styled))]


def _message(blocks: list[Json], styled: Styled) -> Json:
    """Only Telegram's detection makes a command tappable, so it is left on for a text that offers one.

    File names are in code either way, as they are in HTML.
    """
    looks = (styled.looks[styled.run_at(found.start())] for found in _COMMAND.finditer(styled.text))
    offers_command = any(CODE not in look and not is_pre(look) for look in looks)
    return {"blocks": blocks, "skip_entity_detection": not offers_command}
