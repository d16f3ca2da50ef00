"""Puts file names in code, where Telegram would otherwise turn them into links to strangers' sites."""

import re

from bridge.render.styled import CODE, Styled, within

# Top-level domains that, in an agent's words, nearly always end a file name or an attribute: `NOTES.md`, `user.id`.
ENDINGS = (
    "md|py|sh|rs|pl|pm|so|cc|ml|tf|ps|mk|am|ac|in|mm|mo|pt|sv|gd|zip|mov|java|pub|properties|map|cu|build|work|"
    "id|name|data|date|email|host|info|call|click|open|read|run|save|search|select|show|style|target|total|next|"
    "now|today|group|post|events"
)

_ENDING = rf"\.(?:{ENDINGS})(?![\w/@-]|\.\w)"
_ANY_ENDING = re.compile(_ENDING, re.IGNORECASE)
_NAME = re.compile(
    rf"(?<![\w~./@+-])(?:(?:\w+://|www\.)\S+|[\w.+-]+@[\w.-]++(?!/)|(?P<name>[\w~./@+-]*\w{_ENDING}))", re.IGNORECASE
)


def with_names_in_code(styled: Styled) -> Styled:
    text = styled.text
    if not _ANY_ENDING.search(text):
        return styled
    result, position = Styled(), 0
    for name in _NAME.finditer(text):
        if name["name"]:
            for start, end, look in styled.runs(position, name.start()):
                result.write(text[start:end], look)
            for start, end, look in styled.runs(*name.span()):
                result.write(text[start:end], within(look, CODE))
            position = name.end()
    for start, end, look in styled.runs(position, len(text)):
        result.write(text[start:end], look)
    return result
