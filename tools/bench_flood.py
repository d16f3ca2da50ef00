"""Agents keep their cards changing and now and then answer, under the sandbox's short and long flood limits.

    python -m tools.bench_flood [SECONDS]

Each load is played, at the same time, through Threadline and through takopi's outbox, each on its default rates and
against a sandbox of its own. The owner last wrote in the first agent's thread. Every figure is read from what the
sandbox saw. takopi is installed from PyPI, needs `python3.14` on the PATH, and runs with no network.
"""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bridge.protocol.views import View
from bridge.sandbox import ApiError, FloodLimits, Sandbox
from bridge.sandbox.flood import FloodControl
from bridge.sandbox.rig import eventually
from tools.isolation import run_isolated
from tools.measuring import paired_rig, percentile, show

SECONDS = 900.0
SETTLE = 180.0
START_UP = 10.0


class Load(NamedTuple):
    name: str
    agents: int
    card_every: float
    # In the whole chat. Never a whole number, which would lock on to one phase of a pacer's second.
    answer_every: float

    def events(self, seconds):
        """When, for which agent, and what text."""
        cards = [
            ((step + agent / self.agents) * self.card_every, agent, f"card {agent} step {step}")
            for step in range(int(seconds / self.card_every))
            for agent in range(self.agents)
        ]
        last = [(seconds, agent, f"card {agent} last") for agent in range(self.agents)]
        numbers = range(1, int(seconds / self.answer_every) + 1)
        return sorted(cards + last + [(n * self.answer_every, n % self.agents, f"answer {n}") for n in numbers])


LOADS = [Load("Three busy agents", 3, 2.0, 20.13), Load("Twenty frantic agents", 20, 0.2, 3.05)]


class RecordedFlood(FloodControl):
    """Keeps the length of each ban."""

    def __init__(self):
        super().__init__(FloodLimits())
        self.bans = []

    def charge(self, chat_id, now):
        try:
            super().charge(chat_id, now)
        except ApiError as error:
            self.bans.append(error.envelope["parameters"]["retry_after"])
            raise


@contextmanager
def threadline(load, events):
    """Yields the bot and when the load began, once all of it has been handed over."""
    with paired_rig(flood=FloodLimits()) as rig:
        rig.bot.flood = RecordedFlood()
        followers = [rig.attach(f"agent {agent}") for agent in range(load.agents)]
        # takopi's cards are there from the start, so ours are too.
        for follower in followers:
            follower.put_card("status", View("card"))
        eventually(lambda: len(rig.chat.pinned) > load.agents, 600)
        rig.owner.say(rig.chat, "go", followers[0].target.thread_id)
        began = time.monotonic() + START_UP

        def play(agent):
            for at, _, text in (event for event in events if event[1] == agent):
                time.sleep(max(0, began + at - time.monotonic()))
                if text.startswith("card"):
                    followers[agent].put_card("status", View(text))
                else:
                    followers[agent].call("sendPost", text=text, timeout=0)

        with ThreadPoolExecutor(load.agents) as pool:
            list(pool.map(play, range(load.agents)))
        yield rig.bot, began


@contextmanager
def takopi(scratch, load, events):
    with Sandbox() as sandbox:
        bot, owner = sandbox.add_bot(), sandbox.add_person("Owner")
        bot.flood, chat = RecordedFlood(), owner.chat_with(bot)
        owner.say(chat, "/start")
        threads = [owner.open_topic(chat, f"agent {agent}") for agent in range(load.agents)]
        cards = [chat.add(bot.user, thread, {"text": "card"})["message_id"] for thread in threads]
        job = {"url": sandbox.url, "token": bot.token, "chat_id": chat.id, "threads": threads, "cards": cards}
        job |= {"events": events, "began": time.monotonic() + START_UP}
        command = [scratch / "takopi/bin/python", "-I", Path(__file__).with_name("takopi_outbox.py")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
            try:
                with process.stdin:
                    json.dump(job, process.stdin)
                yield bot, job["began"]
                if process.poll() is not None:
                    sys.exit("takopi's outbox ended before the run did")
            finally:
                process.kill()


def measure(contender, load, seconds):
    events = load.events(seconds)
    with contender(load, events) as (bot, began):
        time.sleep(max(0, began + seconds + SETTLE - time.monotonic()))
        calls = [call for call in bot.calls if call.at >= began and call.params.text("chat_id")]
    shown = {call.params.text("text"): call.at - began for call in calls if call.status == 200}
    asked = {text: at for at, _, text in events if text.startswith("answer")}
    delays = [shown[text] - at for text, at in asked.items() if text in shown]

    def longest_stale(agent):
        updates = [at for text, at in shown.items() if text.startswith(f"card {agent} ") and at <= seconds]
        return max(later - at for at, later in pairwise([0, *updates, seconds]))

    bans = bot.flood.bans
    return {
        "calls a minute, in the first five": f"{sum(call.at < began + 300 for call in calls) / 5:.0f}",
        "bans": f"{len(bans)}: {', '.join(f'{ban} s' for ban in bans)}" if bans else "0",
        "answers delivered": f"{len(delays)} of {len(asked)}",
        "their delay: median, 95th percentile, worst": ", ".join(
            f"{percentile(delays, share):.2f} s" for share in (0.5, 0.95, 1)
        ),
        "longest stale: the owner's card, any card": (
            f"{longest_stale(0):.0f} s, {max(map(longest_stale, range(load.agents))):.0f} s"
        ),
        "cards that end on their last content": (
            f"{sum(f'card {agent} last' in shown for agent in range(load.agents))} of {load.agents}"
        ),
    }


def install(scratch):
    if not shutil.which("python3.14"):
        sys.exit("takopi needs Python 3.14: put python3.14 on the PATH")
    subprocess.run(["python3.14", "-m", "venv", scratch / "takopi"], check=True)
    subprocess.run([scratch / "takopi/bin/pip", "install", "--quiet", "takopi"], check=True)
    return {}


def compare(scratch):
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else SECONDS
    [release] = scratch.glob("takopi/lib/*/site-packages/takopi-*.dist-info")
    contenders = {"Threadline": threadline, release.stem: partial(takopi, scratch)}
    with ThreadPoolExecutor(len(LOADS) * len(contenders)) as pool:
        runs = {
            (load.name, name): pool.submit(measure, contender, load, seconds)
            for load in LOADS
            for name, contender in contenders.items()
        }
        for (load_name, name), run in runs.items():
            print(f"{load_name}: {name}")
            for what, figure in run.result().items():
                show(f"  {what}", figure)


if __name__ == "__main__":
    run_isolated(install, compare)
