import codecs
import json
import os
import subprocess
import sys

import pytest

from tests.usage.machine import row, write
from tools.make_logs import make_ledgers


def test_totals_match_the_generator(machine):
    expected = make_ledgers(machine.user / ".lingtai", 5000)
    report = machine.report()
    assert expected.items() <= (report["totals"] | {"skipped_lines": report["skipped_lines"]}).items()


def test_identical_lines_are_two_calls_and_daemon_ledgers_are_none(machine):
    path = machine.ledger(row(), row())
    write(path.parent.parent / "daemons/em-1/logs/token_ledger.jsonl", row())
    counts = {"calls": 2, "fresh_input": 800, "cache_read": 1200, "output": 100, "reasoning": 40, "cost_usd": 0.00192}
    assert counts.items() <= machine.totals().items()


def test_every_line_is_a_call_or_is_counted_as_skipped(machine):
    zero = row(input=0, cached=0, output=0, thinking=0)
    machine.ledger(row(), b'{"input": 5\n', b"[1]\n", b"\xff\xfa\n", b"[" * 5000 + b"\n", zero, b"\n", row())
    report = machine.report()
    assert report["totals"]["calls"] == 2
    assert (report["skipped_lines"], report["malformed_lines"], report["zero_lines"]) == (5, 4, 1)


def test_a_bad_field_does_not_lose_the_line(machine):
    machine.ledger(row(input=-5, cached=None, output=7.9, thinking=float("nan"), model=3, source=[]), row(input=100))
    assert machine.groups("model", figure="output") == {"plain": 50, "unknown": 7}
    assert (machine.totals()["fresh_input"], machine.totals()["cache_read"]) == (0, 600)


@pytest.mark.parametrize("count", [None, "n/a", float("inf"), -1, True, 10**30])
def test_an_unusable_count_makes_the_total_a_lower_bound(machine, count):
    machine.ledger(row(), row(output=count))
    assert {"cost_usd": 0.00142, "is_lower_bound": True, "uncounted_calls": 1}.items() <= machine.totals().items()


@pytest.mark.parametrize(
    "spell",
    [
        lambda line: codecs.BOM_UTF8 + line + b"\n",
        lambda line: b"\r\n  \r\n" + line + b"\r\n",
        lambda line: line,
        lambda line: line.replace(b"1000", b'"1000"').replace(b"600", b'" 600 "').replace(b"50", b"50.0"),
        lambda line: line.replace(b"1000", b'"1,000"'),
    ],
)
def test_other_ways_to_save_a_line(machine, spell):
    machine.ledger(row())
    clean = machine.report("--by", "day")
    machine.ledger(spell(json.dumps(row()).encode()))
    assert machine.report("--by", "day") == clean


@pytest.mark.parametrize(
    ("ts", "day"),
    [
        *((ts, "2026-12-10") for ts in (1796904000, 1796904000123, "1796904000.5", "2026-12-10 12:00:00")),
        *(
            (ts, "2026-12-10")
            for ts in ("2026-12-11T01:00:00+09:00", "2026/12/10 12:00", "2026-12-10T12:00:00.1234567Z")
        ),
        *((ts, "2026-12-10") for ts in ("Thu, 10 Dec 2026 12:00:00 GMT", "December 10, 2026", "20261210")),
        *((ts, "unknown") for ts in ("12/10/2026", "Dec 10", "Dec 10 2026 12:00 IST", "soon", None, -1, 1e300, True)),
    ],
)
def test_timestamps(machine, ts, day):
    machine.ledger(row(ts=ts))
    assert machine.groups("day") == {day: 1}
    assert machine.report()["undated_calls"] == (day == "unknown") != machine.totals("--since", "2026-01-01")["calls"]


def test_a_missing_model_comes_from_the_manifest_as_it_is_now(machine):
    path = machine.ledger(row(model=None), row(model=" "))
    assert machine.groups("model") == {"unknown": 2}
    write(path.parent.parent / ".agent.json", {"llm": {"model": "plain"}})
    assert machine.groups("model", figure="cost_usd") == {"plain": 0.00192}


@pytest.mark.parametrize(("provider", "cost"), [("gemini", 0.00116), ("openai", 0.00096)])
def test_reasoning_is_billed_only_where_output_leaves_it_out(machine, provider, cost):
    machine.ledger(row(), manifest={"llm": {"provider": provider, "model": "plain"}})
    assert {"output": 50, "reasoning": 20, "cost_usd": cost}.items() <= machine.totals().items()


def test_billing_facts_make_a_lower_bound_exact(machine):
    machine.ledger(row(model="writing"))
    assert {"cost_usd": 0.00096, "is_lower_bound": True, "unpriced_calls": 0}.items() <= machine.totals().items()
    machine.ledger(row(usage_billing={"model": "writing", "cache_write_tokens": 100, "cache_write_1h_tokens": 0}))
    assert {"cost_usd": 0.00106, "is_lower_bound": False, "cache_write": 100}.items() <= machine.totals().items()


def test_activities(machine):
    sources = (None, "main", "soul", "tc_wake", " TC_other", "rewake", "daemon", "summarize_apriori")
    machine.ledger(*(row(source=source) for source in sources))
    assert machine.groups("activity") == {"Conversation": 3, "Delegation": 4, "Planning": 1}


@pytest.mark.parametrize(
    ("manifest", "name"),
    [
        ({"nickname": "Nick", "agent_name": "name"}, "Nick"),
        ({"nickname": " ", "agent_name": "name", "address": "address"}, "name"),
        ({"agent_name": 7, "address": "/a/b:c\\d"}, "a-b-c-d"),
        (json.dumps({"nickname": "Zoë"}, ensure_ascii=False).encode("utf-16"), "Zoë"),
        (codecs.BOM_UTF8 + b'{"nickname": "Nick"}', "Nick"),
        (b"{broken", "scout"),
    ],
)
def test_names(machine, manifest, name):
    machine.ledger(row(), manifest=manifest)
    assert machine.groups("project") == {name: 1}


def test_every_way_to_find_a_home(machine, monkeypatch):
    user, registry = machine.user, machine.user / "tui"
    for project in ("", "listed", "briefed", "outer", "outer/inner", "unseen"):
        machine.ledger(row(), home=user / project / ".lingtai")
    (user / "link").symlink_to(user / "listed")
    listed = ({"path": path} for path in ("~/listed", f"{user}/listed/", f"{user}/link", "/gone", "a\0b", 7))
    write(registry / "registry.jsonl", b"{cut\n", *listed)
    write(registry / "brief/projects/0123456789ab/meta.json", {"project_path": str(user / "briefed")})
    monkeypatch.setenv("LINGTAI_TUI_GLOBAL_DIR", str(registry))
    monkeypatch.chdir(user / "outer/inner")
    names = ("scout", "listed-scout", "briefed-scout", "outer-scout", "inner-scout")
    assert machine.groups("project") == dict.fromkeys(names, 1)
    assert [file["path"] for file in machine.report()["unreadable"]] == [str(registry / "registry.jsonl")]

    monkeypatch.setenv("LINGTAI_TUI_HOME", os.pathsep.join(["~/unseen/.lingtai", "", f"{user}/listed/.lingtai"]))
    assert machine.groups("project") == {"scout": 2}
    monkeypatch.setenv("LINGTAI_HOME", os.pathsep.join(["~/unseen/.lingtai", "~/mistyped"]))
    assert machine.groups("project") == {"scout": 1}
    assert "mistyped was not fully read" in machine.run().stderr


def test_an_unreadable_file_is_named_and_the_rest_is_reported(machine):
    machine.ledger(row())
    wide, pipe = (
        machine.ledger(f"{json.dumps(row())}\n".encode("utf-16"), agent="wide"),
        machine.ledger(row(), agent="pipe"),
    )
    old_mac = machine.ledger(b'{"input": 5}\r' * 2, agent="old")
    assert machine.totals()["calls"] == 2
    pipe.unlink()
    os.mkfifo(pipe)
    result = machine.run("--json")
    assert (result.exit_code, json.loads(result.stdout)["totals"]["calls"]) == (0, 1)
    assert all(str(path) in result.stderr for path in (wide, pipe, old_mac))


def test_a_project_is_found_and_named_in_an_ascii_locale(machine):
    machine.ledger(row(), home=machine.user / "café/.lingtai")
    write(machine.user / ".lingtai-tui/registry.jsonl", {"path": "~/café"})
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-m", "bridge", "usage", "--by", "project", "--json"], env=locale)
    assert json.loads(output)["groups"][0]["name"] == "café-scout"
