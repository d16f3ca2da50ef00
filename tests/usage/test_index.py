import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.costs.litellm import read_entry
from bridge.costs.pricing import Tokens, price
from bridge.usage import pages, tail
from bridge.usage.calls import LoggedCall
from bridge.usage.sums import NOT_LOGGED, RateBoundaries, add_up
from tests.usage.machine import PLAIN, WRITING, claude_line, codex_count, codex_line, row, write
from tools.make_logs import make_ledgers

DEAR_ABOVE_2K = PLAIN | {f"{key}_above_2k_tokens": 2 * rate for key, rate in PLAIN.items()}


@pytest.fixture
def bytes_read(monkeypatch):
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *args: (data := pread(*args), sizes.append(len(data)))[0])
    return sizes


def test_only_appended_bytes_are_read(machine, bytes_read):
    machine.ledger(*[row()] * 1000)
    machine.report()
    bytes_read.clear()
    assert (machine.totals()["calls"], bytes_read) == (1000, [])
    machine.ledger(row(ts="2020-01-01T00:00:00Z"), mode="a")
    assert machine.groups("day") == {"2020-01-01": 1, "2026-12-10": 1000}
    assert sum(bytes_read) < 3000


def test_a_half_written_line_waits_for_the_rest(machine):
    line = json.dumps(row()).encode()
    for piece, calls, skipped in ((line[:30], 0, 0), (line[30:], 1, 0), (b"\n" + line, 2, 0), (b"x\n", 1, 1)):
        machine.ledger(piece, mode="a")
        assert (machine.totals()["calls"], machine.report()["skipped_lines"]) == (calls, skipped)


def test_a_change_deep_inside_a_file_is_noticed(machine):
    padding = [row()] * 50
    path = machine.ledger(*padding, row(output=10), *padding)
    assert machine.totals()["output"] == 5010
    machine.ledger(*padding, row(output=20), *padding)
    assert machine.totals()["output"] == 5020
    write(machine.user / "new", *padding, row(output=30), *padding, row()).replace(path)
    assert machine.totals()["output"] == 5080


def test_new_prices_bands_and_zones_need_no_rescan(machine, bytes_read, set_zone):
    machine.ledger(row(input=2000, cached=0, output=0), row(input=2001, cached=0, output=0))
    assert machine.totals()["cost_usd"] == 0.004001
    bytes_read.clear()
    machine.list_prices(plain=DEAR_ABOVE_2K)
    assert machine.totals()["cost_usd"] == 0.006002
    machine.list_prices(writing=WRITING)
    set_zone("Pacific/Auckland")
    assert machine.groups("day", figure="cost_usd") == {"2026-12-11": 0.006002}
    assert bytes_read == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: write(path, b"not a database"),
        lambda path: write(path, path.read_bytes()[:9000]),
        lambda path: write(path, path.read_bytes().replace(b"plain", b"plaim")),
        lambda path: write(path.with_suffix(".lock"), b"\xff"),
    ],
)
def test_a_damaged_index_is_rebuilt(machine, damage):
    machine.ledger(row())
    before = machine.report()
    damage(machine.state / "usage.db")
    assert machine.report() == before


def test_a_report_is_given_even_if_the_index_cannot_be_saved(machine):
    machine.ledger(row())
    (machine.state / "usage.lock").mkdir()
    assert machine.totals()["calls"] == 1
    assert "the index could not be saved" in machine.run().stderr


def test_reports_at_once_agree_and_use_workers(machine):
    expected = make_ledgers(machine.user / ".lingtai", 100_000)
    command = [sys.executable, "-m", "bridge", "usage", "--json"]
    reports = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(3)]
    printed = [report.communicate() for report in reports]
    assert [json.loads(output)["totals"]["calls"] for output, _ in printed] == [expected["calls"]] * 3
    assert all(b"could not be read" in line for _, errors in printed for line in errors.splitlines())


def test_prices_are_fetched_during_the_scan(machine, monkeypatch):
    asked, read_page = threading.Event(), pages.read_page

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.set()

    def read_once_asked(*args, **options):
        assert asked.wait(10)
        return read_page(*args, **options)

    monkeypatch.setattr("bridge.usage.scan.read_page", read_once_asked)
    machine.ledger(row())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=machine.state)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            machine.configure(f"http://127.0.0.1:{server.server_port}/list.json")
            assert machine.totals()["cost_usd"] == 0.00096
        finally:
            server.shutdown()


times = st.sampled_from(["2026-12-10T12:00:00Z", "2026-12-09T23:30:00Z", "2026-01-01T00:00:00Z", "never"])
models = st.sampled_from(["plain", "writing", "unlisted", None])
LINES = {
    "ledger": st.builds(row, ts=times, model=models, input=st.sampled_from([0, 1000, 5000])),
    "claude": st.builds(claude_line, st.sampled_from("abcd"), st.sampled_from([2, 50]), timestamp=times, model=models),
    "codex": st.builds(codex_count, st.integers(1, 4), times)
    | st.builds(codex_line, st.sampled_from(["session_meta", "turn_context"]), id=st.just("a"), model=models),
}
edits = st.one_of(
    st.tuples(st.sampled_from("aaaw"), st.just(kind), st.sampled_from("xyz"), st.lists(lines, max_size=5), cut)
    for kind, lines in LINES.items()
    for cut in [st.sampled_from([None, None, None, -1, -20])]
)
others = st.tuples(st.sampled_from(["delete", "truncate", "zone", "prices"]), st.integers(0, 500))


@settings(max_examples=40)
@given(st.lists(edits | edits | others, min_size=3, max_size=12), st.sampled_from(["day", "model", "project"]))
def test_a_cached_report_equals_a_fresh_one(machine, monkeypatch, set_zone, steps, by):
    shutil.rmtree(machine.user)
    for step in steps:
        files = sorted(machine.user.rglob("*.jsonl"))
        match step:
            case "zone", number:
                set_zone(["UTC", "Asia/Kolkata", "America/Los_Angeles"][number % 3])
            case "prices", number:
                machine.list_prices(plain=[PLAIN, DEAR_ABOVE_2K][number % 2], writing=WRITING)
            case "delete", number if files:
                files[number % len(files)].unlink()
            case "truncate", number if files:
                write(path := files[number % len(files)], path.read_bytes()[:number])
            case mode, kind, name, lines, cut:
                text = "".join(f"{json.dumps(line)}\n" for line in lines).encode()[:cut]
                save = (
                    partial(machine.ledger, agent=name) if kind == "ledger" else partial(getattr(machine, kind), name)
                )
                save(text, mode=mode)
        with monkeypatch.context() as tiny_pages:
            tiny_pages.setattr(tail, "BLOCK_BYTES", 600)
            tiny_pages.setattr(pages, "PAGE_CALLS", 2)
            cached = machine.report("--by", by)
    machine.user.mkdir(exist_ok=True)
    assert cached == machine.report("--by", by, "--rebuild")


parts = st.sampled_from([0, 700, 1500])


@given(
    st.lists(st.tuples(parts, parts, parts, parts, parts, st.integers(0, 2)), max_size=25),
    st.sets(st.sampled_from(sorted(WRITING | DEAR_ABOVE_2K)), min_size=1),
)
def test_a_sum_costs_what_its_calls_cost(splits, listed_rates):
    def outcome(calls, tokens, size):
        cost = price(tokens, tariff.rates(size))
        return cost.total or 0, calls * cost.is_exact, calls * (cost.total is None)

    tariff, calls = read_entry({key: (WRITING | DEAR_ABOVE_2K)[key] for key in listed_rates}), []
    for fresh, cached, short, long, output, known in splits:
        writes = (short + long, long)[:known]
        calls.append(LoggedCall(None, None, "m", "", fresh + cached + short + long, cached, output, 0, *writes))
    singly = [
        outcome(1, Tokens(it.input, it.cached, it.output, it.cache_write, it.cache_write_1h), it.input) for it in calls
    ]
    summed = [
        outcome(count, Tokens(sent, cached, output, *writes), least)
        for *_, least, _, count, sent, cached, output, _, w, w1h, _ in add_up(calls, RateBoundaries((0, 2000)))
        for writes in [[None if it == NOT_LOGGED else it for it in (w, w1h)]]
    ]
    assert list(map(sum, zip(*summed, strict=True))) == pytest.approx(list(map(sum, zip(*singly, strict=True))))
