"""Folded text in Telegram's HTML: an expandable quote, which never takes more than one message."""

from functools import reduce

from bridge.render.chunks import Chunk, html_chunks
from bridge.render.names import with_names_in_code
from bridge.render.split import MESSAGE, Room, reach, split
from bridge.render.styled import FOLD, ITALIC, Look, Styled, within
from bridge.render.tags import from_spans
from bridge.telegram.html import parse_html

CUT_NOTE = "… The rest was too long to show."

_ROOM_BESIDE_NOTE = Room(MESSAGE.units - 50, MESSAGE.entities - 1, MESSAGE.bulk - 100)
_FOLDED: Look = (FOLD,)


def with_fold(chunks: list[Chunk], fold: Styled) -> list[Chunk]:
    """Adds the fold to the last chunk if all of it fits there, or else as one more chunk."""
    quoted = Styled()
    for start, end, look in fold.runs(0, len(fold.text)):
        quoted.write(fold.text[start:end], reduce(within, look, _FOLDED))
    if chunks and _is_one_message(joined := _joined(chunks[-1], quoted)):
        return [*chunks[:-1], *html_chunks(joined)]
    return [*chunks, *html_chunks(quoted if _is_one_message(quoted) else _shortened(quoted))]


def _joined(chunk: Chunk, quoted: Styled) -> Styled:
    if "parse_mode" in chunk.params:
        text = from_spans(parse_html(chunk.params["text"]))
    else:
        text = with_names_in_code(Styled(chunk.visible))
    joined = text.part(0, len(text.text.rstrip()))
    joined.write("\n\n", ())
    joined.extend(quoted, 0, len(quoted.text))
    return joined


def _shortened(quoted: Styled) -> Styled:
    start, end = next(split(quoted, _ROOM_BESIDE_NOTE))
    kept = quoted.part(start, len(quoted.text[:end].rstrip()))
    kept.write(f"\n\n{CUT_NOTE}", (FOLD, ITALIC))
    return kept


def _is_one_message(styled: Styled) -> bool:
    return reach(styled, 0) == len(styled.text)
