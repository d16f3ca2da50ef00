"""Twenty threads update a card five times a second, while the chat gets one short answer every 3 s.

    python -m tools.bench_flood [SECONDS]

The sandbox's flood limits are on. Threadline runs with its default rates, and python-telegram-bot with its own rate
limiter and three retries, each against a sandbox of its own.
"""

import asyncio
import contextlib
import logging
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from telegram.error import TelegramError
from telegram.ext import AIORateLimiter, ExtBot

from bridge.client.views import View
from bridge.sandbox import FloodLimits, Sandbox
from tools.measuring import paired_rig, percentile, show

THREADS = 20
CARD_EVERY = 0.2
ANSWER_EVERY = 3.0
SETTLE = 45.0


def report(label, bot, chat, threads, began, seconds, asked):
    """Everything is read from what the sandbox saw."""
    calls = [call for call in bot.calls if call.at >= began and call.method != "getupdates"]
    shown = [(call.at, call.params.text("text").split()) for call in calls if call.status == 200]
    arrived = {int(words[1]): at for at, words in shown if words[:1] == ["answer"]}
    delays = [arrived[number] - at for number, at in asked.items() if number in arrived]
    stalest = 0
    for index in range(THREADS):
        updates = [at for at, words in shown if words[:2] == ["card", str(index)] and at <= began + seconds]
        stalest = max(stalest, *(later - at for at, later in pairwise([began, *updates, began + seconds])))
    final = sum(any(m["text"].endswith("last") for m in chat.sent_by_bots(thread)) for thread in threads)
    show(f"{label}: 429s", sum(call.status == 429 for call in calls))
    show(f"{label}: answers delivered", f"{len(delays)} of {len(asked)}")
    if delays:
        show(
            f"{label}: answer delay, median and 95th percentile",
            f"{percentile(delays, 0.5):.3f} s, {percentile(delays, 0.95):.3f} s",
        )
    show(f"{label}: longest that a card was stale", f"{stalest:.0f} s")
    show(f"{label}: cards on their last content {SETTLE:.0f} s later", f"{final} of {THREADS}")


def run_threadline(seconds):
    with paired_rig(flood=FloodLimits()) as rig, ThreadPoolExecutor(2 * THREADS) as pool:
        followers = [rig.attach(f"agent {index}") for index in range(THREADS)]
        threads = [follower.target.thread_id for follower in followers]
        began, asked, over = time.monotonic(), {}, threading.Event()

        def update_card(index):
            while not over.wait(CARD_EVERY - (time.monotonic() - began) % CARD_EVERY):
                followers[index].put_card("status", View(f"card {index} at {time.monotonic():.1f}"))
            followers[index].put_card("status", View(f"card {index} last"))

        jobs = [pool.submit(update_card, index) for index in range(THREADS)]
        for number in range(int(seconds / ANSWER_EVERY)):
            # The small drift keeps answers from locking on to one phase of the pacer's second.
            time.sleep(ANSWER_EVERY + 0.013)
            asked[number] = time.monotonic()
            jobs.append(pool.submit(followers[number % THREADS].call, "sendView", text=f"answer {number}"))
        over.set()
        seconds = time.monotonic() - began
        for job in jobs:
            job.result()
        time.sleep(SETTLE)
        report("Threadline", rig.bot, rig.chat, threads, began, seconds, asked)


async def run_library(seconds):
    with Sandbox() as sandbox:
        bot, owner = sandbox.add_bot(flood=FloodLimits()), sandbox.add_person("Owner")
        chat = owner.chat_with(bot)
        owner.say(chat, "/start")
        threads = [owner.open_topic(chat, f"agent {index}") for index in range(THREADS)]
        cards = [chat.add(bot.user, thread, {"text": "card"})["message_id"] for thread in threads]
        async with ExtBot(bot.token, base_url=f"{sandbox.url}/bot", rate_limiter=AIORateLimiter(max_retries=3)) as api:
            began, asked = time.monotonic(), {}

            async def attempt(call):
                with contextlib.suppress(TelegramError):
                    await call

            async def update_card(index):
                while time.monotonic() < began + seconds:
                    await attempt(
                        api.edit_message_text(f"card {index} at {time.monotonic():.1f}", chat.id, cards[index])
                    )
                    await asyncio.sleep(CARD_EVERY)
                await attempt(api.edit_message_text(f"card {index} last", chat.id, cards[index]))

            jobs = [asyncio.create_task(update_card(index)) for index in range(THREADS)]
            for number in range(int(seconds / ANSWER_EVERY)):
                await asyncio.sleep(ANSWER_EVERY)
                asked[number] = time.monotonic()
                answer = api.send_message(chat.id, f"answer {number}", message_thread_id=threads[number % THREADS])
                jobs.append(asyncio.create_task(attempt(answer)))
            await asyncio.sleep(SETTLE)
            for job in jobs:
                job.cancel()
        report("python-telegram-bot", bot, chat, threads, began, seconds, asked)


if __name__ == "__main__":
    logging.getLogger("telegram").setLevel(logging.CRITICAL)
    length = float(sys.argv[1]) if len(sys.argv) > 1 else 120
    with ThreadPoolExecutor(1) as beside:
        peer = beside.submit(asyncio.run, run_library(length))
        run_threadline(length)
        peer.result()
