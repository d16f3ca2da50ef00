"""A scripted LingTai agent's folder, and a stand-in for the leader that stores what a watcher reports."""

import json
import time
from datetime import UTC

import msgspec

from bridge.cards.events import read_events
from bridge.cards.fold import Activity
from bridge.cards.layout import draw
from bridge.costs.litellm import read_entry
from bridge.costs.prices import Prices
from bridge.follower.lingtai.watcher import Watcher

T0 = 1_800_000_000.0
DEMO = {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6, "cache_read_input_token_cost": 5e-7}
PRICES = Prices("ok", {"demo": read_entry(DEMO)})
# At these prices, a round costs $0.0160.
USAGE = {"input_tokens": 12000, "cached_tokens": 8000, "output_tokens": 500, "thinking_tokens": 100}
BILLING = {"model": "demo", "billable_output_tokens": 500, "cache_write_tokens": 0}


def line(kind, ts=T0, **fields):
    return {"type": kind, "address": "scout", "ts": ts, **fields}


def session_usage(index, molts=0, **changes):
    tokens, cached = 12000 * index, 8000 * index
    return {
        "schema": "lingtai.token_usage.session/v1",
        "molt_count": molts,
        "api_call_index": index,
        "api_calls": index,
        "input_tokens": tokens,
        "output_tokens": 500 * index,
        "cached_tokens": cached,
        "avg_input_tokens_per_api_call": 12000,
        "cache_miss_tokens": tokens - cached,
        "cache_miss_budget": 1_000_000,
        "cache_miss_remaining_tokens": max(0, 1_000_000 - tokens + cached),
        "context_tokens": 12000,
        "session_cache_rate": round(cached / tokens, 5),
    } | changes


def receipt(call_id, **fields):
    schema = "lingtai.apriori_summary.usage/v1"
    known = {"schema": schema, "source": "summarize_apriori", "molt_count": 0, "api_call_id": call_id}
    return line("apriori_summary_usage", **known | fields)


def round_of(number, **response):
    ts, call = T0 + 10 * number, {"api_call_id": f"api_{number}"}
    return [
        line("llm_call", ts, model="demo", **call),
        line("llm_response", ts + 1, **USAGE | call | response),
        line("diary", ts + 2, text=f"step {number}", **call),
    ]


def rounds(*numbers):
    return [each for number in numbers for each in round_of(number)]


def encode(lines):
    return b"".join(each if isinstance(each, bytes) else json.dumps(each).encode() + b"\n" for each in lines)


class Agent:
    def __init__(self, home, **manifest):
        self.folder = home / "scout"
        self.journal = self.folder / "logs" / "events.jsonl"
        self.journal.parent.mkdir(parents=True)
        self.describe(**manifest)

    def describe(self, **manifest):
        self.write(".agent.json", {"agent_id": "a1", "state": "idle", "molt_count": 0} | manifest)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def log(self, *lines):
        with self.journal.open("ab") as file:
            file.write(encode(lines))


class Leader:
    """Keeps only what the real one would have in its database, and takes events only as JSON."""

    def __init__(self, folder, prices=PRICES):
        self.folder, self.prices = folder, prices
        self.checkpoint = self.cursor = None
        self.keys, self.bills, self.posts, self.wire = set(), [], [], b""
        self.restart_follower()

    def restart_follower(self):
        self.watcher = Watcher(self.folder, self.cursor, time.time())

    def store(self, report):
        wire = msgspec.json.encode(report.events)
        events, problems = read_events(json.loads(wire))
        assert not problems
        activity = Activity.restore(self.checkpoint)
        folded = activity.fold(events, self.prices, T0, self.keys)
        self.checkpoint, self.cursor = activity.checkpoint(), report.cursor
        self.keys |= folded.keys
        self.bills += folded.bills
        self.posts += folded.posts
        self.wire += wire

    def card(self, now=None, groups=1):
        for report in self.watcher.poll(now or time.time()):
            self.store(report)
        return draw(Activity.restore(self.checkpoint), self.prices, T0, groups=groups, zone=UTC).visible

    def row(self, label, now=None):
        rows = (each.partition(" · ") for each in self.card(now).splitlines())
        return next((text for start, _, text in rows if start == label), None)

    def total(self):
        return self.row("Cost").split(" · ")[0].removeprefix("total ")
