import csv
import io
import os
import pty
import subprocess
import sys
import time

import pytest
from rich.cells import cell_len

from bridge.costs.prices import Prices
from bridge.usage.output import as_table
from bridge.usage.recorded import Query, recorded_entries
from bridge.usage.report import ESTIMATE, tally
from bridge.usage.wording import summary
from tests.usage.machine import claude_line, row, write


def test_nothing_to_report(machine):
    assert machine.run().stdout == f"No model calls were found.\n\n{ESTIMATE}\n"
    assert (machine.totals()["calls"], machine.totals()["cost_usd"]) == (0, 0)


def test_the_table(machine):
    machine.ledger(row(), row())
    machine.ledger(row(), b"cut\n", agent="助手")
    assert machine.run().stdout.splitlines() == [
        "Agent  Calls Fresh Read Written Output Reason   Hit     Cost",
        "scout      2   800 1.2k       0    100     40 60.0%  $0.0019 " + "█" * 24,
        "助手       1   400  600       0     50     20 60.0% ≥$0.0010 " + "█" * 12,
        "Total      3  1.2k 1.8k       0    150     60 60.0% ≥$0.0029",
        "",
        ESTIMATE,
        "Some logs could not be read, so the total is a lower bound.",
        "Skipped 1 line: 1 malformed, 0 with no tokens.",
    ]


def test_a_long_name_folds_to_fit_the_terminal(machine):
    machine.record({"follower": "x" * 100})
    lines = as_table(tally(recorded_entries(machine.database.rows, Query(), Prices()), "agent"), 80)
    assert max(map(cell_len, lines)) <= 80 and "".join(lines).count("x") == 100


def test_days_are_local_and_both_ends_are_included(machine, set_zone):
    set_zone("America/New_York")
    # The clocks go back on the first of November, which has 25 hours.
    moments = ("2026-11-01T03:59:59Z", "2026-11-01T04:00:00Z", "2026-11-02T04:59:59Z", "2026-11-02T05:00:00Z")
    machine.ledger(*(row(ts=ts) for ts in moments))
    machine.record({"at": 1793595599}, {"at": 1793595600})
    assert machine.groups("day") == {"2026-10-31": 1, "2026-11-01": 3, "2026-11-02": 2}
    assert machine.groups("source", "--since", "2026-11-01", "--until", "2026-11-01") == {"lingtai": 2, "opencode": 1}


def test_relative_days(machine):
    machine.ledger(row(ts=time.time()), row(ts=time.time() - 5 * 86400), row(ts=time.time() - 20 * 86400))
    assert [machine.totals("--since", since)["calls"] for since in ("yesterday", "7d", "0001-01-01")] == [1, 2, 3]


@pytest.mark.parametrize(
    "options", ["--since 01/02/2026", "--until 99999999999d", "--since today --until 7d", "--csv --json", "--by x"]
)
def test_bad_usage(machine, options):
    assert machine.run(*options.split()).exit_code == 2


def test_unpriced_calls_are_named_with_the_lines_that_price_them(machine):
    machine.ledger(row(), row(model='my "4.1"'))
    report, text = machine.report(), machine.run().stdout
    assert {"cost_usd": 0.00096, "unpriced_calls": 1, "is_lower_bound": True}.items() <= report["totals"].items()
    assert "≥$0.0010" in text and 'model not listed: my "4.1" (1)' in text
    assert all(line in text for line in report["config_lines"])
    machine.configure(extra="\n".join(report["config_lines"]).replace("...", "1"))
    assert (machine.totals()["cost_usd"], machine.totals()["unpriced_calls"]) == (0.00201, 0)


def test_with_no_price_list_the_cost_is_unknown(machine):
    machine.ledger(row())
    machine.configure("missing.json")
    assert (machine.totals()["cost_usd"], machine.totals()["unpriced_calls"]) == (None, 1)
    assert "the price list could not be loaded" in machine.run().stderr


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "a;=1", 'a,"b"\r\n=1', "\x1b[2J"])
def test_names_stay_text(machine, name):
    machine.ledger(row(model=name))
    machine.ledger(row(), manifest={"nickname": "\ud800"}, agent="odd")
    text = machine.run("--csv", "--by", "model").stdout
    _, _, cells = csv.reader(io.StringIO(text))
    assert cells[-1] == ESTIMATE and not any(part.lstrip()[:1] in "=+-@" for part in cells[0].split(";"))
    assert "\x1b" not in text + machine.run("--by", "model").output + machine.run().output


def test_csv_has_plain_numbers_and_leaves_unknown_costs_empty(machine):
    machine.ledger(row(input=10, cached=0, output=0), row(model="unlisted"))
    rows = csv.DictReader(io.StringIO(machine.run("--csv", "--by", "model").stdout))
    assert [(row["model"], row["cost_usd"]) for row in rows] == [("plain", "0.00001"), ("unlisted", "")]


def test_a_session_has_one_billing_source(machine):
    ledger, log = machine.ledger(row()), machine.claude("one", claude_line("a"))
    (machine.user / "link").symlink_to(ledger.parent.parent)
    machine.record(
        {"follower": "shop-claude", "source": "claude", "session": "one"},
        {"follower": "shop-claude", "source": "claude", "session": "elsewhere"},
        {"follower": "watcher", "source": "lingtai", "session": str(machine.user / "link")},
        {"follower": "ci"},
    )
    assert machine.groups("agent", figure="cost_usd") == {"shop-claude": 0.50106, "ci": 0.5, "watcher": 0.00096}
    log.unlink()
    assert machine.groups("source", figure="cost_usd") == {"claude": 1.0, "opencode": 0.5, "lingtai": 0.00096}


def test_recorded_calls_keep_their_price_or_take_todays(machine):
    unpriced = {"cost_usd": None, "is_exact": 0}
    machine.record({}, {"is_exact": 0}, unpriced, unpriced | {"input": None, "cached": None, "output": None})
    counts = {"calls": 4, "cost_usd": 1.00096, "unpriced_calls": 1, "partly_priced_calls": 1, "uncounted_calls": 1}
    assert counts.items() <= machine.totals().items()


def test_profiles_that_are_busy_empty_or_broken(machine):
    machine.record({}, profile="other")
    machine.record({})
    write(machine.state / "profiles/empty.db")
    broken = write(machine.state / "profiles/broken.db", b"not a database, but long enough to be taken for one" * 9)
    with machine.database.transaction():
        machine.database.run("DELETE FROM model_calls")
        report = machine.report()
    assert (report["totals"]["calls"], [file["path"] for file in report["unreadable"]]) == (2, [str(broken)])
    assert machine.totals("--profile", "other")["calls"] == 1


def test_a_summary_for_a_chat(machine):
    def lines(**options):
        return summary(tally(recorded_entries(machine.database.rows, Query(), Prices("ok"), **options), "agent"))

    machine.record({}, {"follower": "ada", "model": "local", "cost_usd": None, "output": None})
    assert lines(follower="ci") == ["$0.5000 · 1 call", "in 1.0k · out 50 · cache 60.0%", ESTIMATE]
    assert lines(follower="nobody") == ["No model calls were recorded."]
    assert lines() == [
        "≥$0.5000 · 2 calls",
        "in 2.0k+ · out 50+ · cache 60.0%",
        "ci: $0.5000 · 1 call",
        "ada: ? · 1 call",
        ESTIMATE,
        "The total is a lower bound, with 1 call with no price:",
        "  model not listed: local (1)",
    ]


def test_a_slow_scan_shows_progress_on_a_terminal(machine):
    machine.ledger(row(), agent="one")
    machine.ledger(row(), agent="two")
    program = "from bridge.cli import main, usage; usage.QUIET_SECONDS = 0; main()"
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", program, "usage"], stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        text = shown.read(4096)
    assert b"Reading logs" in text and b"100%" in text
