"""Tables for a phone: a grid when it fits the screen, and otherwise a short record for each row."""

import re
from collections.abc import Callable
from itertools import accumulate

from rich.cells import cell_len

from bridge.render.markdown.inline import References, write_inline
from bridge.render.styled import BOLD, Look, Styled, pre_tag, within

# Monospaced characters across a phone's screen.
MAX_WIDTH = 36

# A bar inside a code span does not end the cell.
_CELL = re.compile(r"((?:\\.|`[^`]*+`|[^|])*+)\|")


def write_table(styled: Styled, source: str, look: Look, references: References) -> list[int]:
    """Returns where each row below the heading begins."""
    header, rule, *rows = map(cells_of, source.split("\n"))
    read: dict[str, tuple[str, bool]] = {}

    def bare(cell: str) -> str | None:
        """The cell without its formatting, if it is short and holds no link."""
        if cell not in read:
            write_inline(scratch := Styled(), cell, (), references)
            read[cell] = scratch.text, any(tag.startswith("<a") for each in scratch.looks for tag in each)
        text, has_link = read[cell]
        return None if has_link or len(text) > MAX_WIDTH else text

    def write_row(cells: list[str], look: Look) -> None:
        for column, cell in enumerate(cells):
            if column:
                styled.write(" | ", look)
            write_inline(styled, cell, look, references)

    if grid := _grid([header, *rows], rule, bare):
        line_starts = list(accumulate((len(line) + 1 for line in grid[:-1]), initial=styled.length))
        styled.write("\n".join(grid), within(look, pre_tag("")))
        return line_starts[2:]
    starts = []
    labels = [bare(cell) for cell in header]
    filled = {column for row in rows for column, cell in enumerate(row) if cell}
    if None in labels or any(label and column not in filled for column, label in enumerate(labels)):
        # As records, these would lose a heading or repeat a long one.
        write_row(header, within(look, BOLD))
        for row in rows:
            styled.write("\n", look)
            starts.append(styled.length)
            write_row(row, look)
        return starts
    gap = ""
    for row in rows:
        starts.append(styled.length)
        for column, cell in enumerate(row):
            if cell:
                cell_look = look if column else within(look, BOLD)
                styled.write(gap, look)
                if column < len(labels) and labels[column]:
                    styled.write(f"{labels[column]}: ", cell_look)
                write_inline(styled, cell, cell_look, references)
                gap = "\n"
        gap = gap and "\n\n"
    return starts


def cells_of(row: str) -> list[str]:
    cells = [cell.strip().replace("\\|", "|") for cell in _CELL.findall(row.strip().removeprefix("|") + " |")]
    return cells if cells[-1] else cells[:-1]


def alignment(rule_cell: str) -> str:
    return "left" if not rule_cell.endswith(":") else "center" if rule_cell.startswith(":") else "right"


def _grid(rows: list[list[str]], rule: list[str], bare: Callable[[str], str | None]) -> list[str] | None:
    columns = max(map(len, rows))
    if not 0 < 3 * columns - 2 <= MAX_WIDTH:
        return None
    widths, texts = [1] * columns, []
    for row in rows:
        texts.append(line := [""] * columns)
        for column, cell in enumerate(row):
            if (text := bare(cell)) is None:
                return None
            line[column], widths[column] = text, max(widths[column], cell_len(text))
        if sum(widths) + 2 * (columns - 1) > MAX_WIDTH:
            return None
    texts.insert(1, ["─" * width for width in widths])
    alignments = [*map(alignment, rule[:columns]), *["left"] * columns]
    return ["  ".join(map(_padded, line, widths, alignments)).rstrip() for line in texts]


def _padded(text: str, width: int, side: str) -> str:
    spare = width - cell_len(text)
    left = 0 if side == "left" else spare // 2 if side == "center" else spare
    return " " * left + text + " " * (spare - left)
