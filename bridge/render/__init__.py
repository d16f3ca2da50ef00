"""Turns a view's text into chunks that Telegram accepts. Every mode yields runs, and one splitter cuts them."""

from dataclasses import dataclass
from typing import Literal

from bridge.render.folds import MAX_FOLDED_LENGTH, after, alone
from bridge.render.names import with_names_in_code
from bridge.render.split import MAX_UNITS, reach, split
from bridge.render.styled import BLANK, Styled
from bridge.render.tags import from_spans, to_html
from bridge.telegram.html import MAX_RAW_BYTES, MarkupError, parse_html
from routing.calls import ApiCall, Json
from routing.failures import invalid
from routing.utf16 import utf16_length, well_formed

ParseMode = Literal["plain", "html", "markdown"]

MAX_CAPTION_LENGTH = 1024
_LIMITS = {"text": MAX_UNITS, "caption": MAX_CAPTION_LENGTH}


@dataclass(frozen=True, slots=True)
class Chunk:
    # The text parameters of one `sendMessage`: `text`, and `parse_mode` or `entities`.
    params: Json
    visible: str


def render(text: str, parse_mode: ParseMode) -> list[Chunk]:
    """At least one chunk, or an `invalid-view` refusal that gives the reason."""
    read = {"plain": _plain, "html": _html, "markdown": _markdown}[parse_mode]
    if chunks := read(well_formed(text)):
        return chunks
    raise invalid("the text is empty")


def with_fold(chunks: list[Chunk], folded: str) -> list[Chunk]:
    """Adds Markdown as an expandable quote: to the last chunk if all of it fits there, or else as one more."""
    from bridge.render.markdown import from_markdown

    if not folded:
        return chunks
    fold = with_names_in_code(from_markdown(well_formed(folded[:MAX_FOLDED_LENGTH])))
    if BLANK.fullmatch(fold.text):
        return chunks
    if chunks and (joined := after(_styled(chunks[-1]), fold)):
        return [*chunks[:-1], *_html_chunks(joined)]
    return [*chunks, *_html_chunks(alone(fold))]


def _styled(chunk: Chunk) -> Styled:
    if "parse_mode" in chunk.params:
        return from_spans(parse_html(chunk.params["text"]))
    return with_names_in_code(Styled(chunk.visible))


def with_names_unlinked(html: str) -> str:
    """For our own HTML around an agent's words. It is left as it is if more formatting would not fit one message."""
    styled = from_spans(parse_html(html))
    guarded = with_names_in_code(styled)
    chunks = _html_chunks(guarded) if guarded is not styled else []
    return chunks[0].params["text"] if len(chunks) == 1 else html


def without_formatting(call: ApiCall) -> ApiCall:
    """The same words as plain text, for a post whose formatting Telegram has refused."""
    plain = call.without("parse_mode", "entities", "caption_entities")
    if "parse_mode" not in call.params:
        return plain
    return plain.with_params(
        **{key: _spelled_out(call.params[key], limit) for key, limit in _LIMITS.items() if key in call.params}
    )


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
    return _html_chunks(styled)


def _markdown(source: str) -> list[Chunk]:
    # Imported on first use: a leader that never sees Markdown does not pay for the parser.
    from bridge.render.markdown import from_markdown

    # A source that is all markup, such as an empty fence, is shown as it was written.
    return _html_chunks(with_names_in_code(from_markdown(source))) or _html_chunks(Styled(source))


def _html_chunks(styled: Styled) -> list[Chunk]:
    return [
        Chunk({"text": to_html(styled, start, end), "parse_mode": "HTML"}, styled.text[start:end])
        for start, end in split(styled)
    ]
