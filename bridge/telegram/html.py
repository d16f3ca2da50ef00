"""Reads Telegram's dialect of HTML, accepting and rejecting what Telegram does, in its words."""

import re
from contextlib import suppress
from ipaddress import IPv6Address

from msgspec import Struct

# Telegram refuses a longer text before it looks at the markup.
MAX_RAW_BYTES = 32_768

_KINDS = {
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
_SPACE = r" \t\r\n\v"
_REFERENCE = re.compile(r"&(?:#[xX]([0-9a-fA-F]+)|#([0-9]+)|([A-Za-z]+));?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_START_TAG = re.compile(rf"<([^{_SPACE}\0>]*)")
_END_TAG = re.compile(rf"</([^{_SPACE}\0>]*)[{_SPACE}]*(>?)")
_ATTRIBUTE = re.compile(rf"[{_SPACE}]*(?:(>)|([^{_SPACE}\0=>/\"']*)[{_SPACE}]*(=[{_SPACE}]*)?)")
_VALUE = re.compile(r"\"([^\"\0]*)\"?|'([^'\0]*)'?|([A-Za-z0-9.-]*)")

_URL = re.compile(
    r"(?:(?P<scheme>https?)://|(?![^:/?#@\[\]]*://))(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#@:\[\]]++|\[[0-9a-f:.]+\])"
    r"(?::0*(?P<port>[1-9][0-9]{0,4}))?(?P<path>[/?#].*)?",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)
_AUTHORITY = re.compile(r"(?:%[0-9A-Fa-f]{2}|[-.\w!$,~*'();&+=:\x80-\U0010ffff])*+", re.ASCII)
_APP_SCHEME = re.compile(r"(tg|ton|tonsite):(?://)?", re.ASCII | re.IGNORECASE)
_MENTION = re.compile(r"tg:(?://)?user/?\?(?:[^#]*?&)??id=([1-9][0-9]{0,11})(?:[&#]|\Z)", re.ASCII | re.IGNORECASE)


class MarkupError(ValueError):
    pass


class Span(Struct, frozen=True):
    """A formatted stretch of text, in code points. `kind` is the Bot API's entity type."""

    kind: str
    start: int
    end: int
    attributes: dict[str, str] = {}


class Formatted(Struct, frozen=True):
    text: str
    spans: list[Span]


def parse_html(source: str) -> Formatted:
    """The spans come in the order in which they open. A link that Telegram would drop has none."""
    pieces: list[str] = []
    spans: list[Span] = []
    open_tags: list[tuple[str, dict[str, str], int, int]] = []
    position = length = 0
    label_allowance = 8 * len(source)  # Only links nested deep in links use it up, and they would take quadratic time.
    while True:
        start = source.find("<", position)
        if piece := _unescape(source[position : start if start >= 0 else None]):
            pieces.append(piece)
            length += len(piece)
        if start < 0:
            break
        if not (end_tag := _END_TAG.match(source, start)):
            name, attributes, position = _read_start_tag(source, start)
            open_tags.append((name, attributes, length, len(pieces)))
            continue
        if not open_tags:
            raise _error("Unexpected end tag", source, start)
        if not end_tag[2]:
            raise _error("Unclosed end tag", source, start)
        name, attributes, began, first_piece = open_tags.pop()
        if (found := _lower(end_tag[1])) not in ("", name):
            raise _error("Unmatched end tag", source, start, f', expected "</{name}>", found "</{found}>"')
        position = end_tag.end()
        if name == "a" and not attributes.get("href") and length - began <= label_allowance:
            label_allowance -= length - began
            attributes["href"] = "".join(pieces[first_piece:])
        if length > began and (meaning := _meaning(_KINDS[name], attributes)):
            _add(spans, Span(meaning[0], began, length, meaning[1]))
    if open_tags:
        raise MarkupError(f'Can\'t find end tag corresponding to start tag "{open_tags[-1][0]}"')
    text = "".join(pieces)
    if _SURROGATE.search(text) or any(_SURROGATE.search(value) for span in spans for value in span.attributes.values()):
        raise MarkupError(
            "Text contains invalid Unicode characters after decoding HTML entities, "
            "check for unmatched surrogate code units"
        )
    spans.reverse()  # Of two spans over the same text, the outer closed last and comes first.
    return Formatted(text, sorted(spans, key=lambda span: (span.start, -span.end)))


def checked_url(link: str) -> str | None:
    """The address as Telegram stores it, or None if Telegram would silently drop a link to it."""
    app = _APP_SCHEME.match(link)
    url = _URL.fullmatch(link[app.end() :] if app else link)
    if not url or int(url["port"] or 0) > 65_535 or url["host"] == ".":
        return None
    host = _lower(url["host"])
    path = re.sub(r"[\0- ]", lambda blank: f"%{ord(blank[0]):02X}", (url["path"] or "").rstrip(" \t\r\n\v\0"))
    path = path if path.startswith("/") else f"/{path}"
    if app:
        scheme = app[1].lower()
        is_name = re.fullmatch(r"[-\w.]+" if scheme == "tonsite" else r"[-\w]+", host, re.ASCII)
        if not is_name or url["scheme"] or url["user"] or url["port"]:
            return None
        return f"{scheme}://{host}{path[1:] if path.startswith('/?') else path}"
    is_domain = "." in host and _AUTHORITY.fullmatch(f"{url['user'] or ''}:{host}")
    if not (_is_ipv6(host[1:-1]) if host.startswith("[") else is_domain):
        return None
    user, port = f"{url['user']}@" if url["user"] else "", f":{url['port']}" if url["port"] else ""
    return f"{(url['scheme'] or 'http').lower()}://{user}{host}{port}{path}"


def _read_start_tag(source: str, start: int) -> tuple[str, dict[str, str], int]:
    tag = _START_TAG.match(source, start)
    assert tag
    name, position = _lower(tag[1]), tag.end()
    if _ends_at(source, position):
        raise _error("Unclosed start tag", source, start)
    if name not in _KINDS:
        raise _error(f'Unsupported start tag "{name}"', source, start)
    attributes: dict[str, str] = {}
    while True:
        attribute = _ATTRIBUTE.match(source, position)
        assert attribute
        position = attribute.end()
        if attribute[1]:
            break
        if not attribute[2]:
            raise _error(f'Empty attribute name in the tag "{name}"', source, start)
        if _ends_at(source, position):
            raise _error(f'Unclosed start tag "{name}"', source, start)
        if not attribute[3]:
            attributes.setdefault(attribute[2], "")
            continue
        value = _VALUE.match(source, position)
        assert value
        position = value.end()
        if _ends_at(source, position):
            raise _error("Unclosed start tag", source, start)
        if value[3] is not None and source[position] not in " \t\r\n\v>":
            raise _error("Unexpected end of name token", source, value.start())
        given = _unescape(value[1] or value[2] or (value[3] or "").lower())
        if attribute[2] != "class" or given.startswith("tg-" if name == "span" else "language-"):
            attributes[attribute[2]] = given
    if name == "span" and attributes.get("class") != "tg-spoiler":
        raise _error('Tag "span" must have class "tg-spoiler"', source, start)
    return name, attributes, position


def _meaning(kind: str, given: dict[str, str]) -> tuple[str, dict[str, str]] | None:
    """The entity that a tag stands for, with only the attributes that count."""
    match kind:
        case "text_link" if mention := _MENTION.match(given.get("href", "")):
            return "text_mention", {"user_id": mention[1]}
        case "text_link":
            url = checked_url(given.get("href", ""))
            return (kind, {"url": url}) if url else None
        case "code" if language := re.fullmatch("language-(.+)", given.get("class", ""), re.DOTALL):
            return kind, {"language": language[1]}
        case "blockquote" if "expandable" in given:
            return "expandable_blockquote", {}
        case "custom_emoji":
            number = given.get("emoji-id", "")
            if not re.fullmatch("-?[1-9][0-9]{0,18}", number) or not -(2**63) <= int(number) < 2**63:
                raise MarkupError("Invalid custom emoji identifier specified")
            return kind, {"custom_emoji_id": number}
        case "date_time":
            if not re.fullmatch("[rR]|[tTdDwW]*", style := given.get("format", "")):
                raise MarkupError("Invalid date format used")
            time = re.match("0*([1-9][0-9]{0,9})", given.get("unix", ""))
            return (kind, {"unix_time": time[1], "date_time_format": style}) if time else None
    return kind, {}


def _add(spans: list[Span], span: Span) -> None:
    """Joins `<pre><code class="language-…">` into one span, when both cover the same text."""
    if span.kind in ("pre", "code") and spans and (spans[-1].start, spans[-1].end) == (span.start, span.end):
        by_kind = {each.kind: each.attributes for each in (spans[-1], span)}
        if by_kind.get("code") and by_kind.get("pre") == {}:
            spans[-1] = Span("pre", span.start, span.end, by_kind["code"])
            return
    spans.append(span)


def _unescape(text: str) -> str:
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    if reference[3]:
        return _NAMED.get(reference[3], reference[0])
    if len(reference[0].rstrip(";")) >= 10:
        return reference[0]
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return chr(code) if 0 < code < 0x10FFFF else reference[0]


def _ends_at(source: str, position: int) -> bool:
    """Inside a tag, Telegram takes a NUL for the end of the text."""
    return source[position : position + 1] in ("", "\0")


def _lower(name: str) -> str:
    """Telegram folds the case of ASCII letters only."""
    return name.lower() if name.isascii() else re.sub("[A-Z]+", lambda capitals: capitals[0].lower(), name)


def _is_ipv6(host: str) -> bool:
    with suppress(ValueError):
        return bool(IPv6Address(host))
    return False


def _error(problem: str, source: str, position: int, more: str = "") -> MarkupError:
    return MarkupError(f"{problem} at byte offset {len(source[:position].encode(errors='surrogatepass'))}{more}")
