"""What Telegram does to a text between the request and the stored message."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise

from msgspec.structs import replace

from bridge.sandbox.errors import bad_request
from bridge.sandbox.params import Params
from bridge.telegram.html import MAX_RAW_BYTES, Formatted, MarkupError, Span, checked_url, parse_html
from routing.calls import Json

MAX_ENTITIES = 100
MAX_LINK_BULK = 9_500

_ENTITIES_KEYS = {"text": "entities", "caption": "caption_entities"}
_REMOVED = re.compile("[\r\u2028-\u202e\u030a\u0333\u033f]")
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f]")
_BLANK = re.compile("[\\s\u180e\u200b-\u200f\u202e\u2800\ufeff\ufffc\U000e0000-\U000e007f]*")
_BARE = re.compile(
    r"(?P<url>https?://[^\s<>]*[^\s<>.,;:!?)]|(?<![\w@./-])(?:[\w-]+\.)+(?:com|org|net|io|dev|md|py|sh|rs|pl|so|cc|zip)\b)"
    r"|(?P<bot_command>(?<![\w/<>])/[A-Za-z0-9_]{1,64}(?:@\w+)?(?![\w/<>]))|(?P<mention>(?<!\w)@\w{4,32})"
)
_VERBATIM = ("pre", "code", "date_time")
_QUOTES = ("blockquote", "expandable_blockquote")
_STYLES = ("bold", "italic", "underline", "strikethrough", "spoiler")
# Which of two entities over the same text counts as the outer.
_PRECEDENCE = (*_QUOTES, *_VERBATIM, "text_link", "text_mention", *_STYLES)


def parse(params: Params, text_key: str = "text") -> Formatted:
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
    given = (params.json(_ENTITIES_KEYS[text_key]) or []) if mode in ("", "none") else []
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
        if entity["type"] == "text_link":
            extras["url"] = checked_url(extras.get("url", ""))
        if extras.get("url", "") is not None:
            spans.append(Span(entity["type"], start, end, extras))
    return Formatted(source, spans)


def as_fields(parsed: Formatted, text_key: str = "text") -> Json:
    """The message's fields for a text, which are absent where they would be empty."""
    text, entities = _repair(parsed)
    return {key: value for key, value in {text_key: text, _ENTITIES_KEYS[text_key]: entities}.items() if value}


def shifted(span: Span, removed: list[int]) -> Span:
    """Where a span lies once the characters at these sorted places are taken out."""
    start, end = (place - bisect_left(removed, place) for place in (span.start, span.end))
    return replace(span, start=start, end=end)


def _repair(parsed: Formatted) -> tuple[str, list[Json]]:
    """The stage that silently mends. A blank text comes back empty."""
    removed = [match.start() for match in _REMOVED.finditer(parsed.text)]
    text = _CONTROL.sub(" ", _REMOVED.sub("", parsed.text)).rstrip(" \n")
    if _BLANK.fullmatch(text):
        return "", []
    spans = [shifted(span, removed) for span in parsed.spans]
    spans = [replace(span, end=min(len(text), span.end)) for span in spans]
    spans = _nested_as_allowed([span for span in spans if span.end > span.start])[:MAX_ENTITIES]
    if sum(len(span.attributes.get("url", "")) + 20 for span in spans) > MAX_LINK_BULK:
        raise bad_request("ENTITIES_TOO_LONG")
    spans = sorted([*spans, *_detected(text, spans)], key=_outer_first)
    indent = min([len(text) - len(text.lstrip(" \n")), *(span.start for span in spans)])
    units = _utf16_offsets(text) if spans else []
    return text[indent:], [
        {
            "type": span.kind,
            "offset": units[span.start] - indent,
            "length": units[span.end] - units[span.start],
            **_details(span),
        }
        for span in spans
    ]


def _nested_as_allowed(spans: list[Span]) -> list[Span]:
    """Quotes do not nest, nor do links and code, which also may not cross the edge of a quote. Styles give way."""
    spans.sort(key=_outer_first)
    quotes = _disjoint(span for span in spans if span.kind in _QUOTES)
    edges = sorted(edge for quote in quotes for edge in (quote.start, quote.end))
    solid = [
        span
        for span in _disjoint(span for span in spans if span.kind not in _STYLES + _QUOTES)
        if bisect_right(edges, span.start) == bisect_left(edges, span.end)
    ]
    styles = [run for kind in _STYLES for run in _merged(span for span in spans if span.kind == kind)]
    cuts = sorted({*edges, *(span.end for span in solid), *(span.start for span in solid + styles)})
    verbatim = {place for span in solid if span.kind in _VERBATIM for place in range(span.start, span.end)}
    pieces = [
        Span(run.kind, start, end)
        for run in styles
        for start, end in pairwise([*cuts[bisect_left(cuts, run.start) : bisect_left(cuts, run.end)], run.end])
        if start not in verbatim
    ]
    return sorted(quotes + solid + pieces, key=_outer_first)


def _outer_first(span: Span) -> tuple[int, int, int]:
    return span.start, -span.end, _PRECEDENCE.index(span.kind) if span.kind in _PRECEDENCE else len(_PRECEDENCE)


def _disjoint(spans: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in spans:
        if not kept or kept[-1].end <= span.start:
            kept.append(span)
    return kept


def _merged(spans: Iterable[Span]) -> list[Span]:
    runs: list[Span] = []
    for span in spans:
        if runs and span.start <= runs[-1].end:
            runs[-1] = replace(runs[-1], end=max(runs[-1].end, span.end))
        else:
            runs.append(span)
    return runs


def _details(span: Span) -> Json:
    if "user_id" in span.attributes:
        return {"user": {"id": int(span.attributes["user_id"]), "is_bot": False, "first_name": "User"}}
    if span.kind == "date_time":
        return {key: int(value) if key == "unix_time" else value for key, value in span.attributes.items() if value}
    return {} if span.kind == "code" else span.attributes


def _detected(text: str, spans: list[Span]) -> list[Span]:
    taken = [span for span in spans if span.kind not in _STYLES + _QUOTES]
    return [
        Span(str(match.lastgroup), *match.span())
        for match in _BARE.finditer(text)
        if not any(span.start < match.end() and match.start() < span.end for span in taken)
    ]


def _utf16_offsets(text: str) -> list[int]:
    return [0, *accumulate(2 if character > "\uffff" else 1 for character in text)]
