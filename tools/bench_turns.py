"""What turns cost and how they look from the phone, under both flood limits and with 150 to 300 ms of latency.

    python -m tools.bench_turns

Four chats run side by side, each with its own leader and real followers on the scripted agent. Times are taken in the
sandbox, from when it has a prompt to when it has the call that shows something.
"""

import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from bridge.sandbox import FloodLimits
from bridge.sandbox.rig import COMMAND, eventually
from bridge.sandbox.scripted_session import MODEL
from tests.follower.agents.running import AGENT
from tools.measuring import paired_rig, show

LATENCY = (0.15, 0.3)
AGENTS = 5
ACKNOWLEDGED_SECONDS, STALE_SECONDS, QUICK_CALLS = 2, 10, 3
# Threads, first messages and cards go out first, and leave the chat's last minute.
SETTLE_SECONDS = 100
SHORT_JOBS_SECONDS = 180
_NOT_IN_CHAT = ("getupdates", "getme", "setmycommands")


class Prompt(NamedTuple):
    thread: int
    message_id: int
    at: float
    answered_at: float


@contextmanager
def chat_of(agents):
    with paired_rig(flood=FloodLimits()) as rig:
        rig.bot.latency = LATENCY
        rig.list_prices({MODEL: (3, 15, 0.3)})
        for number in range(agents):
            follower = rig.spawn(*COMMAND, "follower", "--name", f"agent-{number}", "--", *AGENT)
            eventually(lambda follower=follower: "is ready" in rig.output_of(follower), 120)
        time.sleep(SETTLE_SECONDS)
        yield rig, [rig.chat.thread_named(f"agent-{number}") for number in range(agents)]


def run_turn(rig, thread, text):
    at, message_id = time.monotonic(), rig.owner.say(rig.chat, text, thread)["message_id"]

    def is_answered():
        replies = (each.get("reply_to_message", {}) for each in rig.chat.sent_by_bots(thread))
        return any(each.get("message_id") == message_id for each in replies)

    rig.sandbox.wait_for(is_answered, 300)
    return Prompt(thread, message_id, at, time.monotonic())


def side_by_side(threads, work):
    with ThreadPoolExecutor(len(threads)) as pool:
        return sorted((each for prompts in pool.map(work, threads) for each in prompts), key=lambda each: each.at)


def acknowledged_at(rig, prompt):
    reactions = rig.bot.calls_to("setMessageReaction")
    return next((each.at for each in reactions if each.params.text("message_id") == str(prompt.message_id)), None)


def longest_stale(rig, prompts):
    """A step changes every second, so the longest gap between two updates is how stale the thread got."""
    updates = [
        each for each in rig.bot.calls_to("sendMessage", "editMessageText") if "stop:" in str(each.params.values)
    ]
    gaps = []
    for prompt, following in zip(prompts, [*prompts[1:], None], strict=True):
        until = min(prompt.answered_at, following.at) if following else prompt.answered_at
        times = [each.at for each in updates if prompt.at < each.at < until and thread_of(rig, each) == prompt.thread]
        gaps += [later - at for at, later in pairwise([prompt.at, *times, until])]
    return max(gaps)


def thread_of(rig, call):
    if call.method == "sendmessage":
        return int(call.params.text("message_thread_id"))
    return rig.chat.messages.get(int(call.params.text("message_id")), {}).get("message_thread_id")


def refusals(rig):
    return sum(each.status == 429 for each in rig.bot.calls)


def long_turns(seconds_apart):
    with chat_of(AGENTS) as (rig, threads):

        def work(thread):
            time.sleep(threads.index(thread) * seconds_apart)
            return [run_turn(rig, thread, "!work 120 1") for _ in range(2)]

        prompts = side_by_side(threads, work)
        waits = [(acknowledged_at(rig, each) or float("inf")) - each.at for each in prompts]
        stale = longest_stale(rig, prompts)
        lines = {
            "acknowledged in: median, worst": f"{statistics.median(waits):.2f} s, {max(waits):.2f} s",
            "the thread last used was stale for at most": f"{stale:.1f} s",
            "429s": refusals(rig),
        }
        is_met = max(waits) <= ACKNOWLEDGED_SECONDS and stale <= STALE_SECONDS and not refusals(rig)
        return f"Five agents on two-minute turns, prompted {seconds_apart} s apart", lines, is_met


def short_jobs():
    with chat_of(AGENTS) as (rig, threads):
        until = time.monotonic() + SHORT_JOBS_SECONDS

        def work(thread):
            time.sleep(random.uniform(0, 10))
            while time.monotonic() < until:
                yield run_turn(rig, thread, "!work 10 1")

        prompts = side_by_side(threads, lambda thread: list(work(thread)))
        signs = {each: at for each in prompts if (at := acknowledged_at(rig, each))}
        stale = [each for each, at in signs.items() if at > each.answered_at]
        waits = [at - each.at for each, at in signs.items()]
        typing = rig.bot.calls_to("sendChatAction")

        def has_typed(prompt):
            in_thread = (each for each in typing if each.params.text("message_thread_id") == str(prompt.thread))
            return any(prompt.at < each.at < prompt.answered_at for each in in_thread)

        lines = {
            "prompts with a reaction before their answer": f"{len(signs) - len(stale)} of {len(prompts)}",
            "which came in: median, worst": f"{statistics.median(waits):.2f} s, {max(waits):.2f} s",
            "others that showed typing": sum(has_typed(each) for each in prompts if each not in signs),
            "reactions that came after their answer": len(stale),
            "longest from a prompt to its answer": f"{max(each.answered_at - each.at for each in prompts):.1f} s",
            "429s": refusals(rig),
        }
        return "Five agents on 10 s jobs, back to back", lines, not (stale or refusals(rig))


def quick_turns():
    with chat_of(1) as (rig, [thread]):
        lines = {}
        for label, text in (("at once", "add a cart"), ("in 3 s", "!work 3 1")):
            counts = []
            for _ in range(3):
                before = len(rig.bot.calls)
                run_turn(rig, thread, text)
                time.sleep(30)
                counts.append([each.method for each in rig.bot.calls[before:] if each.method not in _NOT_IN_CHAT])
            lines[f"answered {label}: most calls"] = max(counts, key=len)
        is_met = all(len(methods) <= QUICK_CALLS for methods in lines.values())
        return "A quick turn", {key: f"{len(each)}: {', '.join(each)}" for key, each in lines.items()}, is_met


def main():
    with ThreadPoolExecutor(4) as pool:
        runs = [
            pool.submit(long_turns, 3),
            pool.submit(long_turns, 24),
            pool.submit(short_jobs),
            pool.submit(quick_turns),
        ]
        results = [run.result() for run in runs]
    for title, lines, is_met in results:
        print(title if is_met else f"{title} (MISSES ITS TARGET)")
        for what, figure in lines.items():
            show(f"  {what}", figure)
    return 0 if all(is_met for _, _, is_met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
