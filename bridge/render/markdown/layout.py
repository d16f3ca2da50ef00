"""Writes the blocks out as chat text."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from markdown.treeprocessors import Treeprocessor

from bridge.render.markdown.blocks import BLANK_GAP, NO_GAP
from bridge.render.markdown.document import Document, PlacedBlock
from bridge.render.markdown.inline import References, write_inline
from bridge.render.markdown.tables import write_table
from bridge.render.styled import BOLD, CODE, QUOTE, Look, Styled, pre_tag, within

_RULE = "─" * 12


class Layout(Treeprocessor):
    document: Document

    def run(self, root: Element) -> Element:
        styled, references = self.document.styled, References(self.md.references)
        self.document.link_definitions = dict(self.md.references)
        above: Look | None = None
        gap = NO_GAP
        for block in root:
            # An empty list item has a margin and nothing else.
            margin, content = block.attrib, block[0] if len(block) else block
            gap = margin["gap"] or gap
            if content.tag == "definition" and content.get("target") in references.used and not margin["marker"]:
                continue
            look: Look = (QUOTE,) if margin["quotes"] else ()
            if above is not None:
                styled.write("\n\n" if gap else "\n", look if look == above and gap != BLANK_GAP else ())
            # Telegram cannot nest quotes, so the inner ones keep a mark.
            lead = "› " * (len(margin["quotes"]) - 1) + margin["indent"] + margin["marker"]
            if content.tag in ("pre", "table"):
                lead = f"{lead.rstrip()}\n" if margin["marker"] else ""
            line_start = styled.length
            if lead:
                styled.write(lead, look)
            row_starts: Sequence[int] = ()
            if content.tag == "table":
                row_starts = write_table(styled, content.text or "", look, references)
            else:
                _write(styled, content, look, references)
            placed = PlacedBlock(margin, content, line_start, line_start + len(lead), styled.length, row_starts)
            self.document.blocks.append(placed)
            above, gap = look, NO_GAP
        root.clear()  # Nothing is left for the library to write out as HTML.
        return root


def _write(styled: Styled, content: Element, look: Look, references: References) -> None:
    text = content.text or ""
    match content.tag:
        case "p":
            write_inline(styled, text, look, references)
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
            write_inline(styled, text, within(look, BOLD), references)
        case "hr":
            styled.write(_RULE, look)
        case "definition":
            styled.write(text, look)
        case "pre":
            if caption := content.get("caption"):
                styled.write(caption, within(look, CODE))
                styled.write("\n" if text else "", look)
            if text:
                styled.write(text, within(look, pre_tag(content.get("language", ""))))
