"""Terminal tables whose cells are literal text, never rich's markup or a control sequence."""

from collections.abc import Iterable, Sequence

from rich.table import Column, Table
from rich.text import Text

from bridge.text import printable

Row = Sequence[object]


def plain_table(headings: Sequence[str], rows: Iterable[Row]) -> Table:
    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else literal("-" if cell is None else cell) for cell in row))
    return table


def literal(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)
