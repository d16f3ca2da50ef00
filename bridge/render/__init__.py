"""Turns a view's text into chunks that Telegram accepts. Every mode yields runs, and one splitter cuts them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from bridge.render.chunks import Chunk, RichChunk, html_chunks
from bridge.render.folds import with_fold
from bridge.render.names import with_names_in_code
from bridge.render.split import MAX_UNITS, reach, split
from bridge.render.styled import BLANK, Styled
from bridge.render.tags import from_spans
from bridge.telegram.html import MAX_RAW_BYTES, MarkupError, parse_html
from routing.calls import ApiCall, Json
from routing.failures import invalid
from routing.utf16 import utf16_length, well_formed

if TYPE_CHECKING:
    from bridge.render.markdown.document import Document

__all__ = [
    "MAX_CAPTION_LENGTH",
    "Chunk",
    "ParseMode",
    "render",
    "render_fold",
    "render_post",
    "with_names_unlinked",
    "without_formatting",
]

ParseMode = Literal["plain", "html", "markdown"]

MAX_CAPTION_LENGTH = 1024
_LIMITS = {"text": MAX_UNITS, "caption": MAX_CAPTION_LENGTH}


def render(text: str, parse_mode: ParseMode) -> list[Chunk]:
    """At least one chunk, or an `invalid-view` refusal that gives the reason."""
    read = {"plain": _plain, "html": _html, "markdown": _markdown}[parse_mode]
    if chunks := read(well_formed(text)):
        return chunks
    raise invalid("the text is empty")


def render_post(text: str, parse_mode: ParseMode, folded: str = "") -> Sequence[Chunk | RichChunk]:
    """An answer or a post, with the Markdown in `folded` after it. It is rich where that gains."""
    fold = _read_fold(folded) if folded else None
    document = _read_markdown(well_formed(text)) if parse_mode == "markdown" else None
    chunks = html_chunks(document.styled) if document else []
    if document and chunks and (fold or len(chunks) > 1 or document.has_table):
        from bridge.render.rich import rich_chunks

        if rich := rich_chunks(document, chunks, fold):
            return rich
    chunks = chunks or render(text, parse_mode)
    return with_fold(chunks, fold.styled) if fold else chunks


def render_fold(folded: str) -> list[Chunk]:
    """For a file that has no other words. At most one chunk."""
    return with_fold([], fold.styled) if folded and (fold := _read_fold(folded)) else []


def with_names_unlinked(html: str) -> str:
    """For our own HTML around an agent's words. It is left as it is if more formatting would not fit one message."""
    styled = from_spans(parse_html(html))
    guarded = with_names_in_code(styled)
    chunks = html_chunks(guarded) if guarded is not styled else []
    return chunks[0].params["text"] if len(chunks) == 1 else html


def without_formatting(call: ApiCall) -> ApiCall:
    """The same words as plain text, for a post whose formatting Telegram has refused."""
    plain = call.without("parse_mode", "entities", "caption_entities")
    if isinstance(media := call.params.get("media"), dict | list):
        plain = plain.with_params(media=_plain_media(media))
    if call.params.get("parse_mode", "").lower() != "html":
        return plain
    return plain.with_params(
        **{key: _spelled_out(call.params[key], limit) for key, limit in _LIMITS.items() if key in call.params}
    )


def _plain_media(media: Json | list[Json]) -> object:
    if isinstance(media, list):
        return [_plain_media(each) for each in media]
    return without_formatting(ApiCall("", media)).params


def _spelled_out(html: str, limit: int) -> str:
    """The text, with each link's address after its label for as long as there is room."""
    parsed = parse_html(html)
    text = parsed.text
    for span in sorted(parsed.spans, key=lambda span: -span.end):
        url = span.attributes.get("url", "")
        if url.rstrip("/") not in parsed.text[span.start : span.end] and len(f"{text} ({url})") <= limit:
            text = f"{text[: span.end]} ({url}){text[span.end :]}"
    return text


def _plain(text: str) -> list[Chunk]:
    styled, chunks = with_names_in_code(Styled(text)), []
    for start, end in split(styled):
        entities, offset = [], 0
        for first, last, look in styled.runs(start, end):
            length = utf16_length(text[first:last])
            if look:
                entities.append({"type": "code", "offset": offset, "length": length})
            offset += length
        chunks.append(Chunk({"text": text[start:end]} | ({"entities": entities} if entities else {}), text[start:end]))
    return chunks


def _html(source: str) -> list[Chunk]:
    try:
        parsed = parse_html(source)
    except MarkupError as error:
        raise invalid(f"Telegram would reject this HTML: {error}") from None
    styled = from_spans(parsed)
    is_one_message = styled.text == parsed.text and reach(styled, 0) == len(parsed.text)
    if is_one_message and len(source.encode()) <= MAX_RAW_BYTES and not BLANK.fullmatch(parsed.text):
        return [Chunk({"text": source, "parse_mode": "HTML"}, parsed.text)]
    return html_chunks(styled)


def _markdown(source: str) -> list[Chunk]:
    # A source that is all markup, such as an empty fence, is shown as it was written.
    return html_chunks(_read_markdown(source).styled) or html_chunks(Styled(source))


def _read_markdown(source: str) -> "Document":
    # Imported on first use: a leader that never sees Markdown does not pay for the parser.
    from bridge.render.markdown import from_markdown

    return from_markdown(source)


def _read_fold(folded: str) -> "Document | None":
    fold = _read_markdown(well_formed(folded))
    return None if BLANK.fullmatch(fold.styled.text) else fold
