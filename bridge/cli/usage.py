import io
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, timedelta

import click

from bridge.cli import common

GROUPINGS = ("agent", "project", "model", "day", "activity", "source")
QUIET_SECONDS = 0.3


def _read_day(_context: click.Context, _option: click.Parameter, text: str | None) -> date | None:
    if text is None:
        return None
    with suppress(ValueError, OverflowError):
        ago = re.fullmatch(r"(\d+)d", {"today": "0d", "yesterday": "1d"}.get(text.lower(), text))
        day = date.today() - timedelta(days=int(ago[1])) if ago else date.fromisoformat(text)
        return min(max(day, date(1970, 1, 1)), date(9000, 1, 1))
    raise click.BadParameter(f"{text!r} is not a day; write 2026-12-31, today, yesterday, or 7d for seven days ago.")


@click.command()
@click.option("--by", type=click.Choice(GROUPINGS), default="agent", show_default=True, help="What each row is.")
@click.option("--since", metavar="DAY", callback=_read_day, help="The first local day: 2026-12-01, today or 7d.")
@click.option("--until", metavar="DAY", callback=_read_day, help="The last local day, which is included.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@common.json_option
@click.option("--rebuild", is_flag=True, help="Read every log again.")
@click.option("--profile", metavar="NAME", help="Of what followers reported, count only this bot's.")
def usage(
    by: str, since: date | None, until: date | None, as_csv: bool, as_json: bool, rebuild: bool, profile: str | None
) -> None:
    """Show the tokens and list-price cost of every agent on this machine. It needs no bot."""
    from bridge.config import load_prices
    from bridge.costs.loader import PriceLoader
    from bridge.usage import output
    from bridge.usage.recorded import Query
    from bridge.usage.survey import Survey

    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    if since and until and since > until:
        raise click.UsageError("--since is after --until; swap them.")
    home, query = common.find_home(), Query(by, since, until)
    with common.no_collections(), _progress_bar() as progress:
        survey = Survey(home, PriceLoader(load_prices(home.config_file), home), query, profile)
        findings = survey.run(progress, rebuild=rebuild)

    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every locale can spell the bars, or an agent's name.
        sys.stdout.reconfigure(errors="replace")
    remarks = "\n".join(map(output.printable_line, output.remarks(findings, home.config_file)))
    if as_json:
        common.print_json(output.as_json(findings, query))
    elif as_csv:
        click.echo(output.as_csv(findings.report), nl=False)
        common.say(remarks)
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else common.PIPED_WIDTH
        heading, *rows = output.as_table(findings.report, width)
        click.echo("\n".join([click.style(heading, bold=True), *rows, "", remarks]))
    unreadable = (
        f"{path} was not fully read ({reason}); fix or remove it" for path, reason in findings.unreadable.items()
    )
    for problem in (*unreadable, *findings.warnings):
        common.say(f"threadline: {output.printable_line(problem)}")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Appears only on a terminal, and only once the scan has proved slow."""
    began, bar = time.monotonic(), None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if not bar and done < total and time.monotonic() - began > QUIET_SECONDS and sys.stderr.isatty():
            bar = stack.enter_context(click.progressbar(length=total, label="Reading logs", file=sys.stderr))
        if bar:
            bar.update(done - bar.pos)

    with ExitStack() as stack:
        yield show
