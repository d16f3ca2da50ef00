"""Writes the blocks out as chat text."""

from xml.etree.ElementTree import Element

from markdown.treeprocessors import Treeprocessor

from bridge.render.markdown.blocks import BLANK_GAP, NO_GAP
from bridge.render.markdown.inline import References, write_inline
from bridge.render.markdown.tables import write_table
from bridge.render.styled import BOLD, CODE, QUOTE, Look, Styled, pre_tag, within

_RULE = "─" * 12


class Layout(Treeprocessor):
    styled: Styled

    def run(self, root: Element) -> Element:
        styled, references = self.styled, References(self.md.references)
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
            if lead:
                styled.write(lead, look)
            self._write(content, look, references)
            above, gap = look, NO_GAP
        root.clear()  # Nothing is left for the library to write out as HTML.
        return root

    def _write(self, content: Element, look: Look, references: References) -> None:
        styled, text = self.styled, content.text or ""
        match content.tag:
            case "p":
                write_inline(styled, text, look, references)
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                write_inline(styled, text, within(look, BOLD), references)
            case "table":
                write_table(styled, text, look, references)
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
