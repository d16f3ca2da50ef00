"""Markdown as models write it, read by Python-Markdown with our extension.

The library's own grammar misreads common model output and takes quadratic time on some of it, so the extension starts
from empty registries and brings processors that look at each character a bounded number of times.
"""

from collections import deque
from typing import Self, cast
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.blockparser import BlockParser
from markdown.preprocessors import NormalizeWhitespace
from markdown.util import Registry

from bridge.render.markdown.blocks import PROCESSORS, Margin
from bridge.render.markdown.layout import Layout
from bridge.render.styled import Styled


def from_markdown(source: str) -> Styled:
    """Each call has a parser of its own, so threads share nothing."""
    extension = TelegramExtension()
    # Telegram deletes the Unicode line and paragraph separators, which would join the words around them.
    _Bare(extensions=[extension]).convert(source.lstrip("\ufeff").replace("\u2028", "\n").replace("\u2029", "\n\n"))
    return extension.styled


class TelegramExtension(Extension):
    """Leaves the document in `styled`, since it has to be cut into messages before it can become HTML."""

    def __init__(self) -> None:
        super().__init__()
        self.styled = Styled()

    def extendMarkdown(self, md: Markdown) -> None:  # noqa: N802
        md.preprocessors.register(NormalizeWhitespace(md), "normalize_whitespace", 0)
        margin = Margin()
        for rank, processor in enumerate(PROCESSORS):
            md.parser.blockprocessors.register(processor(md.parser, margin), processor.__name__, -rank)
        md.treeprocessors.register(Layout(md, self.styled), "layout", 0)


class _Bare(Markdown):
    def build_parser(self) -> Self:
        self.preprocessors, self.inlinePatterns = Registry(), Registry()
        self.treeprocessors, self.postprocessors = Registry(), Registry()
        self.parser = _LineParser(self)
        return self


class _LineParser(BlockParser):
    def parseChunk(self, parent: Element, text: str) -> None:  # noqa: N802
        """Offers lines, since models start a list or a fence with no blank line before it."""
        self.parseBlocks(parent, cast("list[str]", deque(text.split("\n"))))
