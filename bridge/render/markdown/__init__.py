"""Markdown as models write it, read by Python-Markdown with our extension.

Stock processors read paragraphs and headings. The others misread common model output, or take quadratic time on
some of it, so the extension replaces them with ones that look at each character a bounded number of times.
"""

import threading

from markdown import Extension, Markdown

from bridge.render.markdown.blocks import BlockSplitter
from bridge.render.markdown.document import Document
from bridge.render.markdown.layout import Layout
from bridge.render.names import with_names_in_code
from bridge.render.styled import Styled


class TelegramExtension(Extension):
    """Leaves the document in `layout.document`, since it has to be cut into messages before it can become HTML."""

    def extendMarkdown(self, md: Markdown) -> None:  # noqa: N802
        md.preprocessors.deregister("html_block")  # Raw HTML is shown as it was written.
        md.parser.blockprocessors.register(BlockSplitter(md.parser), "splitter", 110)  # Ahead of all the stock ones.
        self.layout = Layout(md)
        md.treeprocessors.register(self.layout, "inline", 20)


class _Converter(threading.local):
    """One for each thread, since a parser holds the document that it is reading."""

    def __init__(self) -> None:
        self.extension = TelegramExtension()
        self.markdown = Markdown(extensions=[self.extension])


_converter = _Converter()


def from_markdown(source: str) -> Document:
    document = _converter.extension.layout.document = Document(Styled())
    # Telegram deletes the Unicode line and paragraph separators, which would join the words around them.
    _converter.markdown.reset().convert(source.lstrip("\ufeff").replace("\u2028", "\n").replace("\u2029", "\n\n"))
    document.styled = with_names_in_code(document.styled)
    return document
