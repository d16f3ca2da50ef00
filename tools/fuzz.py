"""Mutates valid inputs for each parser that we wrote, under a memory cap, and reports every kind of fault once.

    python -m tools.fuzz [--seconds 30] [--seed 1] [TARGET...]

A fault is an exception other than a refusal, a 5xx or a crashed actor, or an input that takes over two seconds.
"""

import argparse
import http.client
import json
import random
import resource
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path

from bridge.config import load_config
from bridge.costs.litellm import read_list
from bridge.costs.prices import Prices
from bridge.errors import ThreadlineError
from bridge.lingtai.preview import preview
from bridge.profile.commands import COMMANDS, OperatorCommand
from bridge.render import render
from bridge.sandbox.rig import eventually
from bridge.telegram.html import parse_html
from bridge.usage.ledger import LedgerReader
from bridge.usage.sessions import SESSION_READERS
from routing.methods import METHODS
from tools.measuring import key_for, paired_rig

MEMORY_CAP = 2**31
SLOW_SECONDS = 2.0
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**31,
    2**63,
    10**40,
    1e308,
    0.5,
    "",
    "\ud83d",
    "\0",
    "x" * 5000,
    "-1",
    [],
    {},
    [[]],
    [{}],
    {"": {}},
]
ODD_BYTES = [
    *map(str.encode, '<>&"\\[](){}*_`~|#\n\r\0\t:,=;'),
    b"\xff",
    b"\xef\xbb\xbf",
    b"\\ud83d",
    b"1e999",
    b"NaN",
    b"9" * 30,
]

MARKDOWN = b"# T\n- a **b *c*** `d` [e](f.py) ~~g~~\n  1. [x] h\n> i\n\n"
MARKDOWN += b"| a | b |\n|---|--:|\n| 1 | 2 |\n```py\nj\n```\n[k]: https://l.org"
HTML = b'<b>a<i>&lt;&#65;</i></b><a href="https://b.org">c</a>'
HTML += b'<pre><code class="language-d">e</code></pre><blockquote>f</blockquote>'
USAGE = {
    "input_tokens": 9,
    "output_tokens": 2,
    "cached_tokens": 1,
    "thinking_tokens": 0,
    "api_call_id": "a",
    "ts": 1.7e9,
}
JOURNAL = [
    {"type": "llm_call", "api_call_id": "a", "model": "m", "ts": 1.7e9},
    {
        "type": "llm_response",
        **USAGE,
        "usage_billing": {"model": "m"},
        "stream_timing": {"first_token_s": 1, "generation_s": 2},
    },
    {"type": "diary", "text": "words", "api_call_id": "a", "ts": 1.7e9},
    {
        "type": "tool_call",
        "tool_name": "shell",
        "tool_call_id": "t",
        "tool_args": {"action": "run", "_reasoning": "why"},
    },
    {"type": "tool_result", "tool_call_id": "t", "status": "ok", "elapsed_ms": 5},
    {"type": "agent_state", "old": "idle", "new": "active", "ts": 1.7e9},
    {"type": "psyche_molt", "molt_count": 1},
]
STAMP = "2027-01-01T00:00:00Z"
COUNTS = {"input_tokens": 9, "cached_input_tokens": 1, "output_tokens": 2, "total_tokens": 11}
LEDGERS = [
    {"ts": STAMP, "input": 9, "output": 2, "thinking": 1, "cached": 1, "model": "m", "source": "main"},
    {
        "type": "assistant",
        "timestamp": STAMP,
        "message": {"id": "a", "model": "m", "usage": COUNTS | {"cache_creation": {}}},
    },
    {
        "type": "event_msg",
        "timestamp": STAMP,
        "payload": {"type": "token_count", "info": {"last_token_usage": COUNTS, "total_token_usage": COUNTS}},
    },
    {
        "type": "message",
        "timestamp": STAMP,
        "message": {"role": "assistant", "model": "m", "usage": {"input": 9, "output": 2}},
    },
]
PRICE_LIST = {"m": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "tiered_pricing": [{"range": [0, 9]}]}}
CONFIG = b'listen = "127.0.0.1:1"\n[prices.models.m]\ninput = 1\n[profiles.a]\ntoken = "1:a"\n'
CONFIG += b"[profiles.a.budget.followers.b]\ndaily = 1\n"
KEYBOARD = {"inline_keyboard": [[{"text": "a", "callback_data": "b"}]]}
PARAMS = {
    "text": "a",
    "caption": "a",
    "name": "a",
    "id": "a",
    "action": "typing",
    "options": ["a"],
    "note": {"a": 1},
    "message_id": 5,
    "message_ids": [5],
    "turn_id": 1,
    "update_ids": [1],
    "offset": 1,
    "limit": 1,
    "draft_id": 1,
    "reply_markup": KEYBOARD,
    "reply_parameters": {"message_id": 5},
    "scope": {"chat_id": 1},
    "parse_mode": "html",
    "media": [{"type": "photo", "media": "https://a.org"}],
    "rich_message": {"blocks": [{"type": "a"}]},
    "entities": [{"type": "bold", "offset": 0, "length": 1}],
    "commands": [{"command": "a"}],
    "cursor": "a",
    "handle": {"target": {"chat_id": 1}, "message_ids": [5], "generation": "a"},
    "events": [{"type": "call", "id": "a", "model": "m", "input": 9, "at": 1.7e9}, {"type": "text", "text": "a"}],
}


def mutated(dice, data):
    for _ in range(dice.randint(1, 6)):
        start = dice.randrange(len(data) + 1)
        piece = data[start : start + dice.randint(1, 12)]
        inserted = dice.choice([b"", dice.choice(ODD_BYTES), piece * dice.choice([2, 30, 3000]), dice.randbytes(1)])
        data = data[:start] + inserted + data[start + dice.choice([0, 0, len(piece)]) :]
    return data[: 2**18]


def reshaped(dice, value):
    """JSON that is still well formed, with some values of the wrong type or size."""
    if dice.random() < 0.08:
        return dice.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: reshaped(dice, each) for key, each in value.items() if dice.random() > 0.05}
    return [reshaped(dice, each) for each in value] if isinstance(value, list) else value


def damaged(dice, *documents):
    lines = b"\n".join(json.dumps(reshaped(dice, each)).encode() for each in documents)
    return mutated(dice, lines) if dice.random() < 0.3 else lines


@contextmanager
def edge(scratch):
    with paired_rig(raw_call_wait=0.2) as rig:
        with suppress(AttributeError):  # Linux only.
            resource.prlimit(rig.leader.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        url, thread = key_for(rig, "fuzz")
        host, _, path = url.removeprefix("http://").partition("/")
        parameters = {name: method.params for name, method in METHODS.items()}
        parameters |= {
            name: each.__struct_fields__ for name, each in COMMANDS.items() if not issubclass(each, OperatorCommand)
        }
        for ending in ("attach", "detach"):
            del parameters[ending]
        message = rig.owner.say(rig.chat, "prompt", thread)

        def attempt(dice):
            method = dice.choice(list(parameters))
            params = {name: PARAMS[name] for name in parameters[method] if name in PARAMS and dice.random() < 0.8}
            multipart = b"".join(
                b'--b\r\nContent-Disposition: form-data; name="%b"%b\r\n\r\n%b\r\n'
                % (name.encode(), extra, json.dumps(value).encode())
                for name, value, extra in [
                    *((*each, b"") for each in params.items()),
                    ("document", 1, b'; filename="a"'),
                ]
            )
            kind, body = dice.choice(
                [
                    *[("application/json", damaged(dice, params))] * 4,
                    ("multipart/form-data; boundary=b", mutated(dice, multipart + b"--b--\r\n")),
                    (
                        "application/x-www-form-urlencoded",
                        mutated(dice, b"text=a%20b&message_id=5&reply_markup=%7B%7D"),
                    ),
                ]
            )
            rig.bot.updates.push(
                dice.choice(["message", "edited_message"]), reshaped(dice, message | {"text": "/budget daily 1"})
            )
            connection = http.client.HTTPConnection(host, timeout=10)
            waits = "?timeout=0" if "timeout" in parameters[method] else ""
            connection.request("POST", f"/{path}/{method}{waits}", body, {"Content-Type": kind})
            response = connection.getresponse()
            answer = json.load(response)
            connection.close()
            # 504 is the timeout of 0 that keeps this from waiting.
            assert response.status < 500 or response.status == 504, (method, answer["description"], body[:300])

        yield attempt
        eventually(lambda: not len(rig.bot.updates))
        assert [each["last_error"] for each in rig.inspect()["actors"] if each["restarts"]] == []
        assert "Traceback" not in (log := rig.home.log_file.read_text()), log[log.index("Traceback") :][:3000]


def markup(mode, seed):
    def attempt(dice):
        for chunk in render(mutated(dice, seed).decode(errors="replace"), mode):
            visible = parse_html(chunk.params["text"]).text if "parse_mode" in chunk.params else chunk.params["text"]
            assert 0 < len(visible) <= 4096

    return contextmanager(lambda scratch: (yield attempt))


@contextmanager
def journal(scratch):
    (scratch / "logs").mkdir()
    prices = Prices("ok", read_list(json.dumps(PRICE_LIST).encode()))

    def attempt(dice):
        (scratch / "logs" / "events.jsonl").write_bytes(damaged(dice, *dice.choices(JOURNAL, k=12)) + b"\n")
        (scratch / ".agent.json").write_bytes(
            damaged(dice, {"state": "idle", "llm": {"model": "m", "base_url": "http://a"}})
        )
        assert preview(scratch, prices, 3)

    yield attempt


@contextmanager
def ledgers(scratch):
    def attempt(dice):
        for reader in (LedgerReader, *SESSION_READERS.values()):
            for call in reader().read(damaged(dice, *LEDGERS) + b"\n"):
                assert 0 <= call.cached <= call.input < 2**63 and 0 <= call.output < 2**63, call

    yield attempt


@contextmanager
def settings(scratch):
    def attempt(dice):
        with suppress(ValueError):
            read_list(damaged(dice, PRICE_LIST))
        (scratch / "config.toml").write_bytes(mutated(dice, CONFIG))
        load_config(scratch / "config.toml")

    yield attempt


TARGETS = {"edge": edge, "journal": journal, "ledgers": ledgers, "settings": settings}
TARGETS |= {mode: markup(mode, seed) for mode, seed in (("markdown", MARKDOWN), ("html", HTML), ("plain", MARKDOWN))}


def fuzz(target, seed, *, seconds=float("inf"), runs=sys.maxsize):
    """The number of inputs tried, and a traceback for each place that failed."""
    faults, deadline, tried = {}, time.monotonic() + seconds, 0
    with tempfile.TemporaryDirectory() as scratch, TARGETS[target](Path(scratch)) as attempt:
        while tried < runs and (began := time.monotonic()) < deadline:
            tried += 1
            try:
                with suppress(ThreadlineError):
                    attempt(random.Random(f"{seed} {tried}"))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                faults.setdefault(
                    (place.filename, place.lineno, str(error)[:30]),
                    f"input {tried}: {traceback.format_exc(-3)[-1500:]}",
                )
            if seconds < float("inf") and time.monotonic() - began > SLOW_SECONDS:
                faults.setdefault("slow", f"input {tried} took {time.monotonic() - began:.1f} s")
    return tried, list(faults.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    found = 0
    for name in options.targets:
        count, problems = fuzz(name, options.seed, seconds=options.seconds)
        print(f"{name}: {count} inputs, {len(problems)} faults", *problems[:8], sep="\n", flush=True)
        found += len(problems)
    sys.exit(bool(found))
