"""A survey's findings as a table, JSON or CSV."""

import io
from pathlib import Path
from typing import Any

from bridge.text import plural, printable
from bridge.usage import wording
from bridge.usage.recorded import Query
from bridge.usage.report import ESTIMATE, UsageReport, UsageTotals
from bridge.usage.survey import Findings

BAR_CELLS = (6, 24)
MIN_NAME_CELLS = 16
_HEADINGS = ("Calls", "Fresh", "Read", "Written", "Output", "Reason", "Hit", "Cost")


def as_json(findings: Findings, query: Query) -> dict[str, Any]:
    report = findings.report
    return {
        "note": ESTIMATE,
        "by": query.by,
        "since": query.since and query.since.isoformat(),
        "until": query.until and query.until.isoformat(),
        "prices": findings.prices,
        "totals": report.totals.figures(),
        "groups": [{"name": name, **totals.figures()} for name, totals in report.groups.items()],
        "unpriced": [{"model": model, "reason": why, "calls": calls} for (model, why), calls in report.gaps.items()],
        "config_lines": wording.config_lines(report),
        "skipped_lines": findings.malformed_lines + findings.zero_lines,
        "malformed_lines": findings.malformed_lines,
        "zero_lines": findings.zero_lines,
        "undated_calls": findings.undated_calls,
        "unreadable": [{"path": path, "reason": reason} for path, reason in findings.unreadable.items()],
    }


def as_csv(report: UsageReport) -> str:
    """One row a group and none for the total, so that a column can be summed."""
    import csv

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([report.by, *report.totals.figures(), "note"])
    for name, totals in report.groups.items():
        writer.writerow([_inert(name), *map(_number, totals.figures().values()), ESTIMATE])
    return text.getvalue()


def as_table(report: UsageReport, width: int) -> list[str]:
    """Padded here, because importing and laying out a rich table would take as long as the whole report."""
    from rich.cells import cell_len, chop_cells

    if not report.groups:
        return ["No model calls were found."]
    names = [report.by.capitalize(), *map(printable_line, report.groups), "Total"]
    cells = [_HEADINGS, *map(_cells, report.groups.values()), _cells(report.totals)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    figures = [" ".join(cell.rjust(size) for cell, size in zip(row, widths, strict=True)) for row in cells]
    room = width - len(figures[0]) - 3
    name_cells = min(max(map(cell_len, names)), max(MIN_NAME_CELLS, room - BAR_CELLS[0]))
    bars = ["", *_bars(report, max(BAR_CELLS[0], min(BAR_CELLS[1], room - name_cells))), ""]
    lines = []
    for name, row, bar in zip(names, figures, bars, strict=True):
        first, *rest = chop_cells(name, name_cells) or [""]
        lines += [f"{first}{' ' * (name_cells - cell_len(first))}  {row} {bar}".rstrip(), *rest]
    return lines


def remarks(findings: Findings, config_file: Path) -> list[str]:
    lines = wording.caveats(findings.report)
    if tables := wording.config_lines(findings.report):
        lines += [
            f"To price them, add their dollars per million tokens to {config_file}:",
            *(f"  {it}" for it in tables),
        ]
    if findings.prices == "stale":
        lines.append("The price list is out of date.")
    if skipped := findings.malformed_lines + findings.zero_lines:
        kinds = f"{findings.malformed_lines:,} malformed, {findings.zero_lines:,} with no tokens"
        lines.append(f"Skipped {plural(skipped, 'line')}: {kinds}.")
    if findings.undated_calls:
        lines.append(f"No readable time on {plural(findings.undated_calls, 'call')}, which no period includes.")
    return lines


def printable_line(text: str) -> str:
    """Also replaces what cannot be encoded, as in the name of a file that is not UTF-8."""
    return printable(text.encode(errors="replace").decode()).replace("\n", " ").replace("\t", " ")


def _cells(totals: UsageTotals) -> tuple[str, ...]:
    counts = totals.fresh_input, totals.cache_read, totals.cache_write, totals.output, totals.reasoning
    tokens = (wording.tokens(totals, number) for number in counts)
    return f"{totals.calls:,}", *tokens, wording.hit_rate(totals), wording.cost(totals)


def _bars(report: UsageReport, cells: int) -> list[str]:
    """Of cost, or of tokens when nothing has a price."""
    sizes = [it.nanodollars if report.totals.nanodollars else it.input + it.output for it in report.groups.values()]
    largest = max(sizes) or 1
    eighths = (-(-8 * cells * size // largest) for size in sizes)
    return ["█" * (length // 8) + " ▏▎▍▌▋▊▉"[length % 8] for length in eighths]


def _inert(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some start a new cell at each semicolon."""
    parts = printable_line(name).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part for part in parts)


def _number(value: object) -> object:
    return f"{value:.9f}".rstrip("0").rstrip(".") if isinstance(value, float) else value
