"""Writes the blocks out as chat text."""

from xml.etree.ElementTree import Element

from markdown import Markdown
from markdown.treeprocessors import Treeprocessor

from bridge.render.markdown.inline import References, write_inline
from bridge.render.markdown.tables import write_table
from bridge.render.styled import BOLD, CODE, QUOTE, Look, Styled, pre_tag, within

_RULE = "─" * 12


class Layout(Treeprocessor):
    def __init__(self, md: Markdown, styled: Styled) -> None:
        super().__init__(md)
        self.styled = styled

    def run(self, root: Element) -> Element:
        styled, references = self.styled, References(self.md.references)
        above: Look | None = None
        gap = ""
        for block in root:
            margin, tag = block.attrib, block.tag
            gap = margin["gap"] or gap
            if tag == "definition" and margin["target"] in references.used and not margin["marker"]:
                continue
            look: Look = (QUOTE,) if margin["quotes"] else ()
            if above is not None:
                styled.write("\n\n" if gap else "\n", look if look == above and gap != "blank" else ())
            # Telegram cannot nest quotes, so the inner ones keep a mark.
            lead = "› " * (len(margin["quotes"]) - 1) + margin["indent"] + margin["marker"]
            if tag in ("pre", "table"):
                lead = f"{lead.rstrip()}\n" if margin["marker"] else ""
            if lead:
                styled.write(lead, look)
            self._write(block, look, references)
            above, gap = look, ""
        return Element(root.tag)

    def _write(self, block: Element, look: Look, references: References) -> None:
        styled, text = self.styled, block.text or ""
        match block.tag:
            case "p":
                write_inline(styled, text, look, references)
            case "h":
                write_inline(styled, text, within(look, BOLD), references)
            case "table":
                write_table(styled, text, look, references)
            case "hr":
                styled.write(_RULE, look)
            case "definition":
                styled.write(text, look)
            case "pre":
                if caption := block.get("caption"):
                    styled.write(caption, within(look, CODE))
                    styled.write("\n" if text else "", look)
                if text:
                    styled.write(text, within(look, pre_tag(block.get("language", ""))))
