"""What Telegram does to a text between the request and the stored message."""

import re
from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate

from bridge.sandbox.errors import bad_request
from bridge.sandbox.params import Params
from bridge.telegram.html import Formatted, MarkupError, Span, parse_html
from routing.calls import Json

MAX_RAW_BYTES = 32_768
MAX_ENTITIES = 100
MAX_LINK_BULK = 9_500

_REMOVED = re.compile("[\r\u2028-\u202e\u030a\u0333\u033f]")
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f]")
_BLANK = re.compile("[\\s\u180e\u200b-\u200f\u202e\u2800\ufeff\ufffc\U000e0000-\U000e007f]*")
_WEB_LINK = re.compile(
    r"(?:https?://)?(?:[^\s/@]*@)?[\w-]+(?:\.[\w-]+)*\.(?:[^\W\d_]{2,}|\d+)(?::\d+)?(?:[/?#].*)?", re.IGNORECASE
)
_BARE = re.compile(
    r"(?P<url>https?://[^\s<>]*[^\s<>.,;:!?)]|(?<![\w@./-])(?:[\w-]+\.)+(?:com|org|net|io|dev|md|py|sh|rs|pl|so|cc|zip)\b)"
    r"|(?P<bot_command>(?<![\w/<>])/[A-Za-z0-9_]{1,64}(?:@\w+)?(?![\w/<>]))|(?P<mention>(?<!\w)@\w{4,32})"
)
_VERBATIM = ("code", "pre")
_QUOTES = ("blockquote", "expandable_blockquote")
_STYLES = ("bold", "italic", "underline", "strikethrough", "spoiler")


def parse(params: Params, text_key: str, entities_key: str) -> Formatted:
    """The stage that may reject. Markdown modes are accepted, and their text is kept as it was written."""
    source, mode = params.text(text_key), params.text("parse_mode").lower()
    if len(source.encode(errors="replace")) > MAX_RAW_BYTES:
        raise bad_request("text is too long")
    if re.search("[\ud800-\udfff]", source):
        raise bad_request("strings must be encoded in UTF-8")
    if mode not in ("", "none", "html", "markdown", "markdownv2"):
        raise bad_request("unsupported parse_mode")
    if mode == "html":
        try:
            return parse_html(source)
        except MarkupError as error:
            raise bad_request(f"can't parse entities: {error}") from None
    given = (params.json(entities_key) or []) if mode in ("", "none") else []
    units = _utf16_offsets(source) if given else []
    spans = []
    for entity in given:
        first, last = entity["offset"], entity["offset"] + entity["length"]
        start, end = bisect_left(units, first), bisect_left(units, last)
        if end > len(source) or (units[start], units[end]) != (first, last):
            raise bad_request(
                f"entity beginning at UTF-16 offset {first} ends after the end of the text or in the middle of a symbol"
            )
        extras = {key: value for key, value in entity.items() if key not in ("type", "offset", "length")}
        spans.append(Span(entity["type"], start, end, extras))
    return Formatted(source, spans)


def as_fields(parsed: Formatted, text_key: str, entities_key: str) -> Json:
    """The message's fields for a text, which are absent where they would be empty."""
    return {key: value for key, value in zip((text_key, entities_key), _repair(parsed), strict=True) if value}


def _repair(parsed: Formatted) -> tuple[str, list[Json]]:
    """The stage that silently mends. A blank text comes back empty."""
    removed = [match.start() for match in _REMOVED.finditer(parsed.text)]
    text = _CONTROL.sub(" ", _REMOVED.sub("", parsed.text)).rstrip(" \n")
    if _BLANK.fullmatch(text):
        return "", []
    spans = [
        replace(
            span,
            start=span.start - bisect_left(removed, span.start),
            end=min(len(text), span.end - bisect_left(removed, span.end)),
        )
        for span in parsed.spans
    ]
    spans = _without_forbidden_nesting(
        [fixed for span in spans if span.end > span.start for fixed in _checked(span, text)]
    )
    if sum(len(span.attributes.get("url", "")) + 20 for span in spans[:MAX_ENTITIES]) > MAX_LINK_BULK:
        raise bad_request("ENTITIES_TOO_LONG")
    spans = sorted([*spans[:MAX_ENTITIES], *_detected(text, spans)], key=lambda span: (span.start, -span.end))
    indent = min([len(text) - len(text.lstrip(" \n")), *(span.start for span in spans)])
    units = _utf16_offsets(text) if spans else []
    return text[indent:], [
        {
            "type": span.kind,
            "offset": units[span.start] - indent,
            "length": units[span.end] - units[span.start],
            **span.attributes,
        }
        for span in spans
    ]


def _checked(span: Span, text: str) -> list[Span]:
    if span.kind == "code":
        return [replace(span, attributes={})]
    if span.kind != "text_link":
        return [span]
    url = span.attributes.get("url") or text[span.start : span.end]
    if not url.startswith("tg://") and not _WEB_LINK.fullmatch(url):
        return []
    return [replace(span, attributes={"url": url if re.match("(?i)(tg|https?)://", url) else f"http://{url.lower()}/"})]


def _without_forbidden_nesting(spans: list[Span]) -> list[Span]:
    def inside(span: Span, kinds: tuple[str, ...], among: list[Span]) -> bool:
        return any(other.kind in kinds and other.start <= span.start and span.end <= other.end for other in among)

    kept: list[Span] = []
    for span in sorted(
        spans, key=lambda span: (span.start, -span.end, span.kind not in _QUOTES, span.kind not in _VERBATIM)
    ):
        barred = (
            _QUOTES + _VERBATIM
            if span.kind in _QUOTES
            else _VERBATIM
            if span.kind in _STYLES
            else (*_VERBATIM, "text_link")
        )
        if not inside(span, barred, kept):
            kept.append(span)
    pieces = []
    for span in kept:
        start = span.start
        for code in kept if span.kind in _STYLES else ():
            if code.kind in _VERBATIM and start <= code.start < span.end:
                pieces.append(replace(span, start=start, end=code.start))
                start = code.end
        pieces.append(replace(span, start=start))
    return sorted((piece for piece in pieces if piece.end > piece.start), key=lambda span: span.start)


def _detected(text: str, spans: list[Span]) -> list[Span]:
    taken = [span for span in spans if span.kind not in _STYLES + _QUOTES]
    return [
        Span(str(match.lastgroup), *match.span())
        for match in _BARE.finditer(text)
        if not any(span.start < match.end() and match.start() < span.end for span in taken)
    ]


def _utf16_offsets(text: str) -> list[int]:
    return [0, *accumulate(2 if character > "\uffff" else 1 for character in text)]
