"""Block processors. Telegram has no list markup and no nested quotes, so the document is a flat row of blocks.

Each block records its margin: `quotes` and `indent`, the `marker` of the item that it begins, and the `gap` above it.
"""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import ClassVar, cast
from xml.etree.ElementTree import Element, SubElement

from markdown.blockparser import BlockParser
from markdown.blockprocessors import BlockProcessor

MAX_QUOTES = 3
MAX_DEPTH = 8
_CODE_INDENT = 4

# `>= 3`, `>5 ms` and Python's prompt keep their sign.
_QUOTE = r" *+>(?![=\d]|>> ) ?"
_MARKER = r"(?:[-*+]|[0-9]{1,9}[.)])(?: {1,4}(?! )| |$)"
_RULE = r"(?:(?:- *+){3,}+|(?:\* *+){3,}+|(?:_ *+){3,}+)$"
_FENCE = r"(`{3,}+(?!.*`)|~{3,}+)"
_HEADING = r"#{1,6} +(?=\S)"

_MARGIN = re.compile(rf"(?P<quote>{_QUOTE})| *+(?!{_RULE})(?P<marker>{_MARKER})(?:\[(?P<box>[ xX])\](?: +|$))?|")
_QUOTES = [re.compile(f"(?:{_QUOTE}){{{count}}}") for count in range(MAX_QUOTES + 1)]
_CODE_QUOTES = [re.compile(f"(?: *> ?){{{count}}}") for count in range(MAX_QUOTES + 1)]
_INTERRUPTION = re.compile(rf"{_QUOTE}| *+(?:$|{_MARKER}|{_RULE}|{_FENCE}|{_HEADING}|===+ *$)")
_UNDERLINE = re.compile(r" {0,3}(?:===+|---+) *")
_TABLE_RULE = re.compile(r"(?=.*\|) *+\|?+ *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *")

Lines = deque[str]


@dataclass(slots=True)
class Margin:
    """What stands to the left of the line being read."""

    quotes: int = 0
    marker: str = ""
    gap: str = ""
    column: int = 0
    # For each level of quoting, the open list items: the column of each one's marker and of its content.
    items: defaultdict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, parent: Element, tag: str, text: str) -> Element:
        depth = min(len(self.items[self.quotes]), MAX_DEPTH)
        indent = "   " * (depth - bool(self.marker))
        block = SubElement(parent, tag, quotes=">" * self.quotes, indent=indent, marker=self.marker, gap=self.gap)
        block.text = text
        self.gap = ""
        return block

    def peek(self, lines: Lines, index: int = 0, quotes: list[re.Pattern[str]] = _QUOTES) -> str | None:
        """A line to come, without its quote marks. None if the quote or the document ends before it."""
        if index >= len(lines):
            return None
        if not self.quotes:
            return lines[index]
        marks = quotes[self.quotes].match(lines[index])
        return marks and lines[index][marks.end() :]


class _Processor(BlockProcessor):
    START: ClassVar[re.Pattern[str]] = re.compile("")

    def __init__(self, parser: BlockParser, margin: Margin) -> None:
        super().__init__(parser)
        self.margin = margin

    def test(self, parent: Element, block: str) -> bool:
        return self.START.match(block) is not None

    def run(self, parent: Element, blocks: list[str]) -> bool:
        return self.read(parent, cast(Lines, blocks))

    def read(self, parent: Element, lines: Lines) -> bool:
        """Takes one block off the front of `lines`, or returns False to let the next processor try."""
        raise NotImplementedError


class Containers(_Processor):
    """Moves a line's quote marks, indent and list marker to the margin. Takes blank lines and indented code itself."""

    def read(self, parent: Element, lines: Lines) -> bool:
        margin = self.margin
        while lines:
            margin.quotes, margin.marker = 0, ""
            line = lines.popleft()
            while content := line.lstrip(" "):
                margin.column = len(line) - len(content)
                items = margin.items[margin.quotes]
                # Two spaces nest an item, whatever the width of its parent's marker.
                while items and margin.column < items[-1][0] + 2:
                    items.pop()
                code_column = (items[-1][1] if items else 0) + _CODE_INDENT
                if margin.column >= code_column and (margin.gap or not len(parent) or parent[-1].tag != "p"):
                    self._read_code(parent, lines, line, code_column)
                    return True
                found = _MARGIN.match(line)
                assert found
                if found["quote"] and margin.quotes < MAX_QUOTES:
                    margin.quotes += 1
                    line = line[found.end() :]
                    continue
                if found["marker"]:
                    items.append((margin.column, found.end("marker")))
                    margin.marker = _shown(found["marker"].rstrip(), found["box"], len(items))
                    margin.column, content = found.end("marker"), line[found.end() :]
                lines.appendleft(content)
                return False
            # The block below a blank line inside a quote belongs to the same quote.
            margin.gap = "quoted" if margin.quotes and margin.gap != "blank" else "blank"
        return True

    def _read_code(self, parent: Element, lines: Lines, first: str, column: int) -> None:
        code = [first[column:]]
        while (line := self.margin.peek(lines)) is not None and not line[:column].strip():
            code.append(line[column:])
            lines.popleft()
        self.margin.add(parent, "pre", "\n".join(code).rstrip())
        self.margin.gap = "" if code[-1].strip() else "quoted" if self.margin.quotes else "blank"


class Fence(_Processor):
    START = re.compile(_FENCE)
    _LANGUAGE = re.compile(r"[\w+#-]{0,32}")

    def read(self, parent: Element, lines: Lines) -> bool:
        opening, column = lines.popleft(), self.margin.column
        info = opening.lstrip(opening[0])
        fence, code = opening[: len(opening) - len(info)], []
        while (line := self.margin.peek(lines, quotes=_CODE_QUOTES)) is not None:
            lines.popleft()
            content = line.lstrip(" ")
            indent = len(line) - len(content)
            if content.startswith(fence) and not content.rstrip().strip(fence[0]) and indent < column + _CODE_INDENT:
                break
            code.append(line[min(indent, column) :])
        text = "\n".join(code).strip("\n").rstrip()
        language, _, caption = info.strip().partition(" ")
        if not text or not self._LANGUAGE.fullmatch(language):
            language, caption = "", info.strip()
        self.margin.add(parent, "pre", text).attrib |= {"language": language, "caption": caption.strip()}
        return True


class Heading(_Processor):
    START = re.compile(_HEADING)

    def read(self, parent: Element, lines: Lines) -> bool:
        title = lines.popleft().lstrip("#").strip()
        unclosed = title.rstrip("#")
        self.margin.add(parent, "h", unclosed.rstrip() if unclosed.endswith(" ") else title)
        return True


class Rule(_Processor):
    START = re.compile(_RULE)

    def read(self, parent: Element, lines: Lines) -> bool:
        self.margin.add(parent, "hr", lines.popleft())
        return True


class Definition(_Processor):
    """`[label]: target`. The line is kept as a block, to be shown if no link has used it."""

    START = re.compile(r"""\[([^\[\]^][^\[\]]{0,998})\]: *<?([^\s<>]+)>?(?: +(?:"[^"]*"|'[^']*'|\([^()]*\)))? *$""")

    def read(self, parent: Element, lines: Lines) -> bool:
        found = self.START.match(lines.popleft())
        assert found
        self.parser.md.references.setdefault(reference_key(found[1]), (found[2], ""))
        self.margin.add(parent, "definition", found[0]).set("target", found[2])
        return True


class Table(_Processor):
    START = re.compile(r"[^|]*\|")

    def read(self, parent: Element, lines: Lines) -> bool:
        if not _TABLE_RULE.fullmatch(self.margin.peek(lines, 1) or ""):
            return False
        rows = [lines.popleft(), self.margin.peek(lines) or ""]
        lines.popleft()
        while (row := self.margin.peek(lines)) and "|" in row and not _INTERRUPTION.match(row):
            rows.append(row)
            lines.popleft()
        self.margin.add(parent, "table", "\n".join(rows))
        return True


class Paragraph(_Processor):
    """Keeps line breaks and the indents after them, as a chat does."""

    def read(self, parent: Element, lines: Lines) -> bool:
        margin, text, tag = self.margin, [lines.popleft().rstrip()], "p"
        while (line := margin.peek(lines)) and not _INTERRUPTION.match(line):
            if "|" in line and _TABLE_RULE.fullmatch(margin.peek(lines, 1) or ""):
                break
            text.append(line.rstrip())
            lines.popleft()
        if line and len(text) == 1 and not margin.marker and _UNDERLINE.fullmatch(line):
            tag = "h"
            lines.popleft()
        margin.add(parent, tag, "\n".join(text))
        return True


PROCESSORS = (Containers, Fence, Heading, Rule, Definition, Table, Paragraph)


def reference_key(label: str) -> str:
    return " ".join(label.casefold().split())


def _shown(marker: str, box: str | None, depth: int) -> str:
    number = f"{marker} " if marker[0].isdigit() else ""
    if box:
        return number + ("☐ " if box == " " else "☑ ")
    return number or ("• " if depth % 2 else "◦ ")
