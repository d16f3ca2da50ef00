"""A scratch machine with agents' logs on it, and lines as those agents write them."""

import itertools
import json
import os
import sqlite3
from contextlib import closing

from click.testing import CliRunner

from bridge.cli.usage import usage
from bridge.leader.store import Store

NOON = "2026-12-10T12:00:00Z"
# Dollars a token that make a cost easy to read: 1, 10 and 0.1 a million.
PLAIN = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5, "cache_read_input_token_cost": 1e-7}
WRITING = PLAIN | {"cache_creation_input_token_cost": 2e-6, "cache_creation_input_token_cost_above_1hr": 4e-6}
TURN = "01a2d663-af87-7350-a37d-921fd51b029"
_clock = itertools.count(1_700_000_000)


def write(path, *lines, mode="w"):
    """Each write gets a time of its own, which a file system's coarse clock would not give a test this quick."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(f"{mode}b") as file:
        file.writelines(line if isinstance(line, bytes) else f"{json.dumps(line)}\n".encode() for line in lines)
    os.utime(path, (moment := next(_clock), moment))
    return path


def row(**changes):
    return {"ts": NOON, "input": 1000, "cached": 600, "output": 50, "thinking": 20, "model": "plain"} | changes


def claude_line(call, output=50, *, usage=None, model="writing", stop="end_turn", **line):
    counts = {"input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100}
    counts |= {"output_tokens": output, "service_tier": "standard"} | (usage or {})
    message = {"id": call, "model": model, "stop_reason": stop, "usage": counts}
    return {"type": "assistant", "timestamp": NOON, "cwd": "/home/demo/shop", "message": message} | line


def codex_line(kind, at=NOON, **payload):
    return {"timestamp": at, "type": kind, "payload": payload}


def codex_count(calls_so_far, at=NOON):
    last = {"input_tokens": 1000, "cached_input_tokens": 600, "output_tokens": 50, "reasoning_output_tokens": 20}
    total = {name: count * calls_so_far for name, count in last.items()}
    return codex_line("event_msg", at, type="token_count", info={"total_token_usage": total, "last_token_usage": last})


def pi_line(response, **counts):
    counts = {"input": 400, "cacheRead": 600, "cacheWrite": 0, "output": 50} | counts
    message = {"role": "assistant", "model": "writing", "responseId": response, "usage": counts}
    return {"type": "message", "timestamp": NOON, "message": message}


class Machine:
    def __init__(self, folder):
        self.user, self.state = folder / "user", folder / "home"
        self.user.mkdir()
        self.list_prices(plain=PLAIN, writing=WRITING)
        self.configure()

    def list_prices(self, **models):
        write(self.state / "list.json", models)

    def configure(self, url="list.json", extra=""):
        (self.state / "config.toml").write_text(f'[prices]\nurl = "{url}"\n{extra}')

    def ledger(self, *lines, agent="scout", home=None, manifest=None, mode="w"):
        folder = (home or self.user / ".lingtai") / agent
        if manifest is not None:
            write(folder / ".agent.json", manifest)
        return write(folder / "logs/token_ledger.jsonl", *lines, mode=mode)

    def claude(self, session, *lines, mode="w"):
        return write(self.user / f".claude/projects/-home-demo-shop/{session}.jsonl", *lines, mode=mode)

    def codex(self, session, *lines, mode="w"):
        path = self.user / f".codex/sessions/2026/12/10/rollout-2026-12-10T12-00-00-{session}.jsonl"
        return write(path, *lines, mode=mode)

    def pi(self, session, *lines, mode="w"):
        path = self.user / f".pi/agent/sessions/--home-demo-shop--/2026-12-10T12-00-00-000Z_{session}.jsonl"
        return write(path, *lines, mode=mode)

    def record(self, *calls, profile="default"):
        """Adds to what followers reported, in a database with the leader's own schema."""
        path = self.state / f"profiles/{profile}.db"
        path.parent.mkdir(exist_ok=True)
        self.database = Store(path)
        usual = {"follower": "ci", "source": "opencode", "model": "plain", "at": 1796904000, "input": 1000}
        usual |= {"cached": 600, "output": 50, "cost_usd": 0.5, "is_exact": 1}
        with closing(sqlite3.connect(path)) as db, db:
            for call in (usual | call for call in calls):
                db.execute(f"INSERT INTO model_calls ({', '.join(call)}) VALUES (:{', :'.join(call)})", call)

    def run(self, *options):
        return CliRunner().invoke(usage, options, catch_exceptions=False)

    def report(self, *options):
        return json.loads(self.run("--json", *options).stdout)

    def totals(self, *options):
        return self.report(*options)["totals"]

    def groups(self, by, *options, figure="calls"):
        return {group["name"]: group[figure] for group in self.report("--by", by, *options)["groups"]}
