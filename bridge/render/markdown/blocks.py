"""Block processors. Telegram has no list markup and no nested quotes, so the document is a flat row of blocks.

Each block records its margin: `quotes` and `indent`, the `marker` of the item that it begins, and the `gap` above it.
"""

import re
from collections import defaultdict, deque
from xml.etree.ElementTree import Element, SubElement

from markdown.blockparser import BlockParser
from markdown.blockprocessors import BlockProcessor, HashHeaderProcessor, ParagraphProcessor, SetextHeaderProcessor

MAX_QUOTES = 3
MAX_DEPTH = 8
# The gap above a block: none, an empty line, or one that holds only quote marks and so does not end the quote.
NO_GAP, BLANK_GAP, QUOTED_GAP = "", "blank", "quoted"
# What each level of a list is set in by.
INDENT = "   "
_CODE_INDENT = 4

# `>= 3`, `>5 ms` and Python's prompt keep their sign.
_QUOTE = r" *+>(?![=\d]|>> ) ?"
_MARKER = r"(?:[-*+]|[0-9]{1,9}[.)])(?: {1,4}(?! )| |$)"
_RULE = r"(?:(?:- *+){3,}+|(?:\* *+){3,}+|(?:_ *+){3,}+)$"
_FENCE = r"(?:`{3,}+(?!.*`)|~{3,}+)"
_HEADING = r"#{1,6} +(?=\S)"
_DEFINITION = (
    r"\[(?P<label>[^\[\]^][^\[\]]{0,998})\]: *<?(?P<target>[^\s<>]+)>?"
    r"""(?: +(?:"[^"]*"|'[^']*'|\([^()]*\)))? *$"""
)

_MARGIN = re.compile(rf"(?P<quote>{_QUOTE})| *+(?!{_RULE})(?P<marker>{_MARKER})(?:\[(?P<box>[ xX])\](?: +|$))?|")
_START = re.compile(rf"(?P<fence>{_FENCE})|(?P<heading>{_HEADING})|(?P<rule>{_RULE})|{_DEFINITION}")
_QUOTES = [re.compile(f"(?:{_QUOTE}){{{count}}}") for count in range(MAX_QUOTES + 1)]
_CODE_QUOTES = [re.compile(f"(?: *> ?){{{count}}}") for count in range(MAX_QUOTES + 1)]
_INTERRUPTION = re.compile(rf"{_QUOTE}| *+(?:$|{_MARKER}|{_RULE}|{_FENCE}|{_HEADING}|===+ *$)")
_UNDERLINE = re.compile(r" {0,3}(?:===+|---+) *")
_TABLE_RULE = re.compile(r"(?=.*\|) *+\|?+ *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *")
_LANGUAGE = re.compile(r"[\w+#-]{0,32}")


class HashHeading(HashHeaderProcessor):
    """The stock pattern takes `#tag` for a heading, and drops the sign from `# C#`."""

    RE = re.compile(r"\A(?P<level>#{1,6}) +(?P<header>\S.*?)(?: #+)?\Z")


class BlockSplitter(BlockProcessor):
    """Cuts the whole document into blocks anew, since models start a list or a fence with no blank line before it."""

    def test(self, parent: Element, block: str) -> bool:
        return True

    def run(self, parent: Element, blocks: list[str]) -> None:
        lines = deque("\n\n".join(blocks).split("\n"))
        blocks.clear()
        _LineReader(self.parser, parent, lines).read()


class _LineReader:
    """Hands headings and paragraphs straight to their stock processors: the parser would test each block again."""

    def __init__(self, parser: BlockParser, root: Element, lines: deque[str]) -> None:
        self.parser, self.root, self.lines = parser, root, lines
        self.hash_heading, self.underlined_heading = HashHeading(parser), SetextHeaderProcessor(parser)
        self.paragraph = ParagraphProcessor(parser)
        self.quotes, self.marker, self.gap = 0, "", NO_GAP
        self.is_below_paragraph = False
        # For each level of quoting, the open list items: the column of each one's marker and of its content.
        self.items: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def read(self) -> None:
        while self.lines:
            self.quotes, self.marker = 0, ""
            self._read_margin(self.lines.popleft())

    def _read_margin(self, line: str) -> None:
        """Takes the quote marks, indent and list marker off a line, and then reads the block that it begins."""
        while content := line.lstrip(" "):
            column, items = len(line) - len(content), self.items[self.quotes]
            # Two spaces nest an item, whatever the width of its parent's marker.
            while items and column < items[-1][0] + 2:
                items.pop()
            code_column = (items[-1][1] if items else 0) + _CODE_INDENT
            if column >= code_column and (self.gap or not self.is_below_paragraph):
                self._read_indented_code(line, code_column)
                return
            found = _MARGIN.match(line)
            assert found
            if found["quote"] and self.quotes < MAX_QUOTES:
                self.quotes += 1
                line = line[found.end() :]
                continue
            if found["marker"]:
                items.append((column, found.end("marker")))
                self.marker = _shown(found["marker"].rstrip(), found["box"], len(items))
                column, content = found.end("marker"), line[found.end() :]
            self._read_block(content, column)
            return
        self.gap = QUOTED_GAP if self.quotes and self.gap != BLANK_GAP else BLANK_GAP

    def _read_block(self, first: str, column: int) -> None:
        if not (start := _START.match(first)):
            if self._is_table_heading(first, 0):
                self._read_table(first)
            else:
                self._read_paragraph(first)
        elif start["fence"]:
            self._read_fence(start["fence"], first[start.end() :].strip(), column)
        elif start["heading"]:
            self.hash_heading.run(self._add_block(), [first.rstrip()])
        elif start["rule"]:
            SubElement(self._add_block(), "hr")
        else:
            # The line is kept as a block, to be shown if no link has used it.
            self.parser.md.references.setdefault(reference_key(start["label"]), (start["target"], ""))
            SubElement(self._add_block(), "definition", target=start["target"]).text = first

    def _read_indented_code(self, first: str, column: int) -> None:
        code = [first[column:]]
        while (line := self._peek()) is not None and not line[:column].strip():
            code.append(line[column:])
            self.lines.popleft()
        SubElement(self._add_block(), "pre").text = "\n".join(code).rstrip()
        if not code[-1].strip():
            self.gap = QUOTED_GAP if self.quotes else BLANK_GAP

    def _read_fence(self, fence: str, info: str, column: int) -> None:
        code = []
        while (line := self._peek(quotes=_CODE_QUOTES)) is not None:
            self.lines.popleft()
            content = line.lstrip(" ")
            indent = len(line) - len(content)
            if content.startswith(fence) and not content.rstrip().strip(fence[0]) and indent < column + _CODE_INDENT:
                break
            code.append(line[min(indent, column) :])
        text = "\n".join(code).strip("\n").rstrip()
        language, _, caption = info.partition(" ")
        if not text or not _LANGUAGE.fullmatch(language):
            language, caption = "", info
        SubElement(self._add_block(), "pre", language=language, caption=caption.strip()).text = text

    def _read_table(self, heading: str) -> None:
        rows = [heading, self._peek() or ""]
        self.lines.popleft()
        while (row := self._peek()) and "|" in row and not _INTERRUPTION.match(row):
            rows.append(row)
            self.lines.popleft()
        SubElement(self._add_block(), "table").text = "\n".join(rows)

    def _read_paragraph(self, first: str) -> None:
        """Keeps line breaks and the indents after them, as a chat does."""
        text = [first.rstrip()]
        while (line := self._peek()) and not _INTERRUPTION.match(line) and not self._is_table_heading(line, 1):
            text.append(line.rstrip())
            self.lines.popleft()
        if line and len(text) == 1 and not self.marker and _UNDERLINE.fullmatch(line):
            self.lines.popleft()
            self.underlined_heading.run(self._add_block(), [f"{text[0]}\n{line}"])
        else:
            self.paragraph.run(self._add_block(), ["\n".join(text)])
            self.is_below_paragraph = True

    def _is_table_heading(self, line: str, index_below: int) -> bool:
        return "|" in line and _TABLE_RULE.fullmatch(self._peek(index_below) or "") is not None

    def _add_block(self) -> Element:
        depth = min(len(self.items[self.quotes]), MAX_DEPTH)
        indent = INDENT * (depth - 1 if self.marker else depth)
        block = SubElement(
            self.root, "block", quotes=">" * self.quotes, indent=indent, marker=self.marker, gap=self.gap
        )
        self.gap, self.is_below_paragraph = NO_GAP, False
        return block

    def _peek(self, index: int = 0, quotes: list[re.Pattern[str]] = _QUOTES) -> str | None:
        """A line to come, without its quote marks. None if the quote or the document ends before it."""
        if index >= len(self.lines):
            return None
        if not self.quotes:
            return self.lines[index]
        marks = quotes[self.quotes].match(self.lines[index])
        return marks and self.lines[index][marks.end() :]


def reference_key(label: str) -> str:
    return " ".join(label.casefold().split())


def _shown(marker: str, box: str | None, depth: int) -> str:
    number = f"{marker} " if marker[0].isdigit() else ""
    if box:
        return number + ("☐ " if box == " " else "☑ ")
    return number or ("• " if depth % 2 else "◦ ")
