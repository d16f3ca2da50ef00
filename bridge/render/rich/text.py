"""Runs as the text of a rich block. It is data and not markup, so nothing in it needs escaping."""

import re
from collections.abc import Iterator
from html import unescape

from bridge.render.styled import BOLD, CODE, ITALIC, QUOTE, STRIKE, Look, Styled
from bridge.telegram.html import checked_url
from routing.calls import Json

RichText = str | Json | list["RichText"]

_TYPES = {BOLD: "bold", ITALIC: "italic", STRIKE: "strikethrough", CODE: "code"}
_LINK_START, _LINK_END = '<a href="', '">'
# It may hold a pair of brackets, and leaves out the punctuation that follows it.
_ADDRESS = re.compile(
    r"""(?<![\w./@-])(?:https?://|www\.)(?:[.,:;!?'*]*+(?:[^\s<>()\[\]"`.,:;!?'*«»“”’、。，）]|\([^\s<>()]*+\)))++""",
    re.IGNORECASE,
)


def rich_text(styled: Styled, start: int, end: int, implied: Look = ()) -> RichText:
    """`implied` holds the styles that the block itself shows, as a heading does bold."""
    nodes: list[RichText] = []
    for first, last, look in styled.runs(start, end):
        if first == last:
            continue
        words, tags = styled.text[first:last], [tag for tag in look if tag != QUOTE and tag not in implied]
        is_prose = CODE not in tags and all(tag in _TYPES for tag in tags)
        node = _one(list(_with_addresses_linked(words))) if is_prose else words
        for tag in reversed(tags):
            node = {"type": _TYPES[tag], "text": node} if tag in _TYPES else _link(node, _target(tag))
        nodes += node if isinstance(node, list) else [node]
    return _one(nodes)


def _with_addresses_linked(words: str) -> Iterator[RichText]:
    """Telegram is asked to detect nothing, so that it links no file name. Addresses are linked here instead."""
    position = 0
    for address in _ADDRESS.finditer(words):
        if address.start() > position:
            yield words[position : address.start()]
        yield _link(address[0], address[0])
        position = address.end()
    if position < len(words):
        yield words[position:]


def _link(label: RichText, target: str) -> RichText:
    url = checked_url(target)
    return {"type": "url", "text": label, "url": url} if url else label


def _target(tag: str) -> str:
    return unescape(tag.removeprefix(_LINK_START).removesuffix(_LINK_END))


def _one(nodes: list[RichText]) -> RichText:
    return nodes[0] if len(nodes) == 1 else nodes
