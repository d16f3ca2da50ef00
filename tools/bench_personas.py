"""Replays a generated group chat through two personas, and times the handling of a message as the history grows.

    python -m tools.bench_personas [replay] [timing]

The provider is a mock that bills by true prefix caching, at made-up prices. The chat runs on a simulated clock.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from bisect import bisect_left
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import msgspec

from bridge.config import load_config
from bridge.costs.loader import PriceLoader
from bridge.costs.pricing import Tokens
from bridge.costs.tariff import Usage
from bridge.follower.personas.config import read_settings
from bridge.follower.personas.grammar import event_line
from bridge.follower.personas.group import open_group
from bridge.follower.personas.intake import Addressed, Sampled, Spoke
from bridge.follower.personas.messages import Member, Said
from bridge.follower.personas.packing import find_unread, pack
from bridge.follower.personas.schedule import Schedule
from bridge.follower.personas.status import status_of
from bridge.sandbox import Sandbox
from bridge.sandbox.demo_group import add_personas
from bridge.sandbox.prompt_cache import Block
from bridge.sandbox.rig import UNPACED, Rig
from bridge.sandbox.scripted_model import ScriptedReply, send
from tools.measuring import percentile, seconds_of, show
from tools.strict_model import MarkedCache, StrictModel

MESSAGES = 5000
START = 1_800_000_000
EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "personas"
# Of all messages, these shares call a persona by handle or name, and reply to one. Each also samples 2% of the rest.
CALLS, REPLIES, PROBABILITY = 0.05, 0.03, 0.02
# A message follows the last in 20 s on average, but one in fifty comes after a lull of up to two hours.
GAP_SECONDS, LULLS, LULL_SECONDS = 20, 0.02, (600, 7200)
LIFETIMES = {"never expires": float("inf"), "lasts 1 h": 3600, "lasts 5 min": 300}
WORDS = """the a to and of we you it is that for on was with but not just have this what so like think about get one
lunch train build review weekend coffee meeting tomorrow release rain film ticket garden maybe really never""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Billed:
    """A request as the mock saw it, and how many messages the group then had."""

    at: float
    blocks: list[Block]
    output: int
    is_chat: bool
    position: int


@contextmanager
def personas_on(model, **settings):
    characters = {path.stem: path.read_text() for path in sorted(EXAMPLES.glob("*.md"))}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Sandbox() as sandbox,
        Rig(sandbox, Path(scratch), sandbox.add_bot(), **UNPACED) as rig,
        # The secret is fixed, so that every run samples the same messages.
        patch.dict(os.environ, rig.environment | {"BENCH_SECRET": "fixed"}, clear=True),
    ):
        rig.start_leader()
        group = add_personas(rig, model.url, characters)
        rig.config["group"] |= {"probability": PROBABILITY, "secret_env": "BENCH_SECRET", **settings}
        rig.write_config()
        config = load_config(rig.home.config_file)
        prices = PriceLoader(config.prices, rig.home).prices(time.time())
        with open_group(rig.home, read_settings(config), lambda: prices, print) as personas:
            yield personas, group, prices


def sentence(rng, mean_words=12):
    return " ".join(rng.choices(WORDS, k=1 + int(rng.expovariate(1 / mean_words))))


def generate(rng, group, at):
    """One member's message, added to the chat so that its id falls in with the bots' own."""
    number, roll, text, reply_to = rng.randrange(12), rng.random(), sentence(rng), None
    user = {"id": 100 + number, "is_bot": False, "first_name": f"Member {number}", "username": f"member{number}"}
    content = {"text": text}
    if roll < CALLS:
        bot = rng.choice(group.bots)
        entities = [{"type": "mention", "offset": 0, "length": len(bot.username) + 1}]
        by_handle = {"text": f"@{bot.username} {text}", "entities": entities}
        content = rng.choice([by_handle, {"text": f"{bot.user['first_name']}, {text}"}])
    elif roll < CALLS + REPLIES:
        reply_to = next((key for key in reversed(group.messages) if group.messages[key]["from"]["is_bot"]), None)
    return group.add(user, None, content | {"date": int(at)}, reply_to)


def replay(api, keep_warm=False):
    rng, voice, now, billed = random.Random(1), random.Random(2), START, []

    def script(request):
        if not request.body["max_tokens"]:
            return ScriptedReply()
        if "tools" not in request.body:
            return ScriptedReply(" ".join(voice.choices(WORDS, k=400)))
        if request.addressed:
            return send(sentence(voice, 25), reply_to=request.addressed[-1])
        return send(sentence(voice, 25)) if voice.random() < 0.5 else ScriptedReply("[no_send]")

    with (
        StrictModel(script) as model,
        personas_on(model, api=api, keep_warm=keep_warm) as (personas, group, prices),
        # Or the personas' own messages would be dated on another day than those around them.
        patch("bridge.follower.personas.sending.time", SimpleNamespace(time=lambda: now)),
    ):
        model.clock = lambda: now
        schedules = {key: Schedule(each.persona) for key, each in personas.responders.items()}
        matched, turns = set(), 0

        def collect(at):
            position = personas.store.history.newest(0, 1)[0].seq - 1
            for each in model.requests:
                is_chat = "tools" in each.body and each.body["max_tokens"] > 0
                billed.append(Billed(at, each.blocks, each.output, is_chat, position))
            model.requests.clear()

        def run_turns(until):
            nonlocal turns
            for key, schedule in schedules.items():
                while (starts_at := schedule.starts_at()) is not None and starts_at <= until:
                    turns += 1
                    personas.responders[key].take_turn(schedule.start(starts_at))
                    schedule.finish(starts_at, is_due=personas.store.claims.is_due(key))
                    collect(starts_at)
                if (refreshes_at := schedule.refreshes_at()) is not None and refreshes_at <= until:
                    schedule.start_refresh()
                    personas.responders[key].refresh_cache()
                    schedule.finish(refreshes_at, is_due=False)
                    collect(refreshes_at)

        for _ in range(MESSAGES):
            now += rng.uniform(*LULL_SECONDS) if rng.random() < LULLS else rng.expovariate(1 / GAP_SECONDS)
            run_turns(now)
            message = generate(rng, group, now)
            for key, signal in [each for bot in schedules for each in personas.intake.take(bot, {"message": message})]:
                if isinstance(signal, Spoke):
                    schedules[key].hear(signal.member, now)
                elif isinstance(signal, Addressed):
                    schedules[key].address(signal.member, now)
                    matched.add(message["message_id"])
                elif isinstance(signal, Sampled):
                    schedules[key].sample(signal.said, now)
                    matched.add(message["message_id"])
        run_turns(float("inf"))

        store, statuses = personas.store, [status_of(personas.store, key) for key in schedules]
        triggers = store.db.column("SELECT trigger_id FROM runs WHERE kind = 'chat'")
        lines = [event_line(store, each.kind, each.said, (), 4096) for each in store.history.oldest(0, 10**6)]
    chat_calls, silent, summaries, refreshes, replies, cost = (
        sum(each[key] for each in statuses)
        for key in ("chat_runs", "silent_runs", "summary_runs", "refresh_runs", "replies", "cost_usd")
    )
    title = f"{api} with keep_warm" if keep_warm else api
    print(f"\n{title}: {MESSAGES} messages, {len(matched)} matched, {turns} turns, {replies} replies")
    show("calls: chat, of them silent, summaries, refreshes", f"{chat_calls}, {silent}, {summaries}, {refreshes}")
    show("calls for an unmatched message", sum(each not in matched for each in triggers))
    show("calls per plain reply", f"{(chat_calls - silent) / replies:.2f}")
    show("cost per reply by the personas' own telemetry", f"${cost / replies:.5f}")
    window = sliding_window(billed, lines)
    show("mean input of a chat call: ours, the sliding window's", f"{mean_input(billed):.0f}, {mean_input(window):.0f}")
    for name, lifetime in LIFETIMES.items():
        if keep_warm and lifetime != 3600:
            continue
        (hits, ours), (_, theirs) = (bill(each, api, lifetime, prices) for each in (billed, window))
        costs = f"${ours / replies:.5f} against ${theirs / replies:.5f} ({ours / theirs:.0%})"
        show(f"if the cache {name}: hit rate on chat turns, cost per reply", f"{hits:.1%}, {costs}")


def size(blocks):
    return sum(len(block.tokens) for block in blocks)


def mean_input(requests):
    return statistics.mean(size(each.blocks) for each in requests if each.is_chat)


def sliding_window(billed, lines):
    """The same turns by a bot that resends its newest lines after the same prefix, billed by the same cache."""
    chat, target = [each for each in billed if each.is_chat], mean_input(billed)
    blocks = [Block("user", f"{line}\n") for line in lines]
    before = [0]
    for block in blocks:
        before.append(before[-1] + len(block.tokens))

    def mean_with(length):
        windows = (before[each.position] - before[max(0, each.position - length)] for each in chat)
        return statistics.mean(windows) + statistics.mean(size(each.blocks[:2]) for each in chat)

    length = bisect_left(range(len(lines)), target, key=mean_with)
    return [
        replace(each, blocks=[*each.blocks[:2], *blocks[max(0, each.position - length) : each.position]])
        for each in chat
    ]


def bill(requests, api, lifetime, prices):
    """The hit rate on chat turns, and the dollars for every call. Anthropic charges more to keep a write an hour."""
    cache, dollars, read, whole = MarkedCache(lifetime), 0.0, 0, 0
    for each in requests:
        sent, cached, written = (cache.marked if api == "anthropic" else cache.automatic)("m", each.blocks, each.at)
        tokens = Tokens(sent, cached, each.output, written, written * (lifetime == 3600))
        dollars += prices.quote("scripted", Usage(tokens)).total
        read, whole = read + cached * each.is_chat, whole + sent * each.is_chat
    return read / whole, dollars


def timing(stored):
    """From an update to its committed routing, for both bots' copies, with every commit synced to disk."""
    rng = random.Random(3)
    with StrictModel() as model, personas_on(model) as (personas, group, _):
        store, ada, now = personas.store, personas.responders["ada"], time.time()
        said = msgspec.json.encode(Said(1, int(now), Member(100, "Member"), sentence(rng)))
        numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)"
        with store.transaction():
            fill = "INSERT INTO events (message_id, kind, at, said) SELECT -i, 'message', ?2, ?3 FROM n"
            store.db.run(f"{numbers} {fill}", stored, now, said)
            fill = "INSERT INTO claims SELECT -i, 'ada', 'direct', 100 + i % 12, ?2 - 3600 - i FROM n"
            store.db.run(f"{numbers} {fill}", stored // 10, now)
        store.db.run("PRAGMA wal_checkpoint(TRUNCATE)")

        def handle(message):
            for bot in personas.responders:
                personas.intake.take(bot, {"message": message})

        def pack_batch():
            context = store.contexts.get("ada")
            pack(store, find_unread(store, "ada", ada.bot.user.id, context, None), set(), ada.limits(context))

        times = [1000 * seconds_of(handle, generate(rng, group, now + 20 * each)) for each in range(2000)]
        figures = f"{statistics.median(times):.2f} ms, {percentile(times, 0.99):.2f} ms"
        show(f"handling a message with {stored:,} stored: median, 99th percentile", figures)
        packing = 1000 * statistics.median(seconds_of(pack_batch) for _ in range(20))
        show("  packing a full batch for a turn: median", f"{packing:.1f} ms")


def main():
    parts = sys.argv[1:] or ["replay", "timing"]
    if "timing" in parts:
        for stored in (1000, 1_000_000):
            timing(stored)
    if "replay" in parts:
        for api in ("openai", "anthropic"):
            replay(api)
        replay("anthropic", keep_warm=True)


if __name__ == "__main__":
    main()
