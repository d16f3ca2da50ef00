"""Reads Telegram's dialect of HTML, accepting and rejecting what Telegram does, in its words."""

import re
from dataclasses import dataclass, field

_STYLES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("tg-spoiler", "span"), "spoiler"),
    "a": "text_link",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
    "tg-emoji": "custom_emoji",
    "tg-time": "date_time",
}
_NAMED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}
_SPACE = r" \t\r\n\v\0"
_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]+)|#([0-9]+)|([A-Za-z]+));?")
_TAG_NAME = re.compile(rf"<(/?)([^{_SPACE}>]*)[{_SPACE}]*")
_ATTRIBUTE = re.compile(rf"([^{_SPACE}=>/\"']*)[{_SPACE}]*(=[{_SPACE}]*)?")
_VALUE = re.compile(rf"(?:\"([^\"]*)\"|'([^']*)'|([A-Za-z0-9.-]*)(?=[{_SPACE}>]))[{_SPACE}]*")


class MarkupError(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Span:
    """A formatted stretch of text, in code points. `kind` is the Bot API's entity type."""

    kind: str
    start: int
    end: int
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Formatted:
    text: str
    spans: list[Span]


def parse_html(source: str) -> Formatted:
    pieces: list[str] = []
    spans: list[Span] = []
    open_tags: list[tuple[str, int, dict[str, str]]] = []
    position = length = 0
    while True:
        start = source.find("<", position)
        pieces.append(_unescape(source[position : start if start >= 0 else None]))
        length += len(pieces[-1])
        if start < 0:
            break
        tag = _TAG_NAME.match(source, start)
        assert tag
        name, position = tag[2].lower(), tag.end()
        if not tag[1]:
            attributes, position = _read_start_tag(source, start, name, position)
            open_tags.append((name, length, attributes))
            continue
        if not open_tags:
            raise _error("Unexpected end tag", source, start)
        if source[position : position + 1] != ">":
            raise _error("Unclosed end tag", source, start)
        opened, began, attributes = open_tags.pop()
        if name not in ("", opened):
            raise _error("Unmatched end tag", source, start, f', expected "</{opened}>", found "</{name}>"')
        position += 1
        if length > began:
            _close(spans, Span(_STYLES[opened], began, length, attributes))
    if open_tags:
        raise MarkupError(f'Can\'t find end tag corresponding to start tag "{open_tags[-1][0]}"')
    text = "".join(pieces)
    if re.search("[\ud800-\udfff]", text):
        raise MarkupError(
            "Text contains invalid Unicode characters after decoding HTML entities, "
            "check for unmatched surrogate code units"
        )
    spans.reverse()  # Of two spans over the same text, the outer closed last and comes first.
    return Formatted(text, sorted(spans, key=lambda span: (span.start, -span.end)))


def _read_start_tag(source: str, start: int, name: str, position: int) -> tuple[dict[str, str], int]:
    if start + 1 + len(name) >= len(source):
        raise _error("Unclosed start tag", source, start)
    if name not in _STYLES:
        raise _error(f'Unsupported start tag "{name}"', source, start)
    attributes = {}
    while source[position : position + 1] != ">":
        attribute = _ATTRIBUTE.match(source, position)
        assert attribute
        if not attribute[1]:
            raise _error(f'Empty attribute name in the tag "{name}"', source, start)
        position, value = attribute.end(), ""
        if attribute[2] and (quoted := _VALUE.match(source, position)):
            position, value = quoted.end(), _unescape(quoted[1] or quoted[2] or (quoted[3] or "").lower())
        elif attribute[2] and source[position : position + 1] not in "\"'":
            raise _error("Unexpected end of name token", source, position)
        elif attribute[2] or position == len(source):
            raise _error("Unclosed start tag", source, start)
        attributes[attribute[1]] = value
    if name == "span" and attributes.get("class") != "tg-spoiler":
        raise _error('Tag "span" must have class "tg-spoiler"', source, start)
    return attributes, position + 1


def _close(spans: list[Span], span: Span) -> None:
    """Keeps only the attributes that mean something, and joins `<pre><code class="language-…">` into one span."""
    given, inner = span.attributes, spans[-1] if spans else None
    kind, kept = span.kind, {}
    if kind == "text_link":
        kept = {"url": given.get("href", "")}
    elif kind == "code" and given.get("class", "").startswith("language-") and given["class"] != "language-":
        kept = {"language": given["class"].removeprefix("language-")}
    elif kind == "blockquote" and "expandable" in given:
        kind = "expandable_blockquote"
    elif kind == "custom_emoji":
        if not re.fullmatch(r"-?[1-9][0-9]{0,18}", given.get("emoji-id", "")):
            raise MarkupError("Invalid custom emoji identifier specified")
        kept = {"custom_emoji_id": given["emoji-id"]}
    elif kind == "date_time":
        kept = {key: given[key] for key in ("unix", "format") if key in given}
    is_same_text = inner and (inner.start, inner.end) == (span.start, span.end)
    if inner and is_same_text and {inner.kind, kind} == {"pre", "code"} and (kept or inner.attributes):
        spans[-1] = Span("pre", span.start, span.end, kept or inner.attributes)
    else:
        spans.append(Span(kind, span.start, span.end, kept))


def _unescape(text: str) -> str:
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    if reference[3]:
        return _NAMED.get(reference[3], reference[0])
    if len(reference[0].rstrip(";")) >= 10:
        return reference[0]
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return chr(code) if 0 < code < 0x10FFFF else reference[0]


def _error(problem: str, source: str, position: int, more: str = "") -> MarkupError:
    return MarkupError(f"{problem} at byte offset {len(source[:position].encode())}{more}")
