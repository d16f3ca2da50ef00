"""Measures task cards through the real commands: their delay, attaching to a huge journal, and the cost of idling.

    python -m tools.bench_cards [delay] [attach] [idle]

It needs Linux, and 500 MB free in the temporary folder.
"""

import itertools
import random
import re
import statistics
import sys
import threading
import time
from pathlib import Path

import psutil

from bridge.cards.events import Text
from bridge.http_client.endpoint import Endpoint
from bridge.sandbox.flood import FloodLimits
from bridge.sandbox.rig import COMMAND, eventually
from tests.follower.lingtai.agent import Agent, encode, line, round_of, rounds
from tests.support import said, settled
from tools.measuring import key_for, paired_rig, show

PRICES = {"demo": (2, 8, 0.5)}
SAMPLES = 10
# Longer than the pacer leaves between two cards.
QUIET_SECONDS = 7.0
JOURNAL_BYTES = 500 * 10**6
IDLE_AGENTS, IDLE_SECONDS = 20, 60


def follow(rig, agent, name):
    process = rig.spawn(*COMMAND, "follower", "--lingtai", str(agent.folder), "--name", name)
    return process, eventually(lambda: rig.chat.thread_named(name), 60)


def delay():
    with paired_rig(flood=FloodLimits()) as rig:
        rig.list_prices(PRICES)
        agent, follower = Agent(rig.home.folder("agents")), rig.attach("python")
        url, http_thread = key_for(rig, "http")
        endpoint = Endpoint(url)

        def post(words):
            events = [{"type": "text", "text": words, "call": words}]
            endpoint.post("/reportActivity", {"events": events}, timeout=30)

        def log(words):
            agent.log(line("diary", time.time(), text=words))

        sources = {
            "a journal line": (follow(rig, agent, "journal")[1], log),
            "follower.report": (follower.target.thread_id, lambda words: follower.report([Text(words, words)])),
            "HTTP": (http_thread, post),
        }
        for source, (thread, emit) in sources.items():
            # The first one makes the card, and the second waits behind its pin.
            times = [seconds_to_card(rig, thread, emit, f"event {number} of") for number in range(SAMPLES + 2)][2:]
            figure = f"{statistics.median(times):.2f} s, at worst {max(times):.2f} s"
            show(f"From {source} to a quiet chat's card (target 1.5 s)", figure)


def seconds_to_card(rig, thread, emit, words):
    settled(rig)
    # The random part keeps the samples out of step with the follower's polling.
    time.sleep(QUIET_SECONDS + random.random() / 2)
    began = time.perf_counter()
    emit(words)
    said(rig, thread, words, timeout=60)
    return time.perf_counter() - began


def busy_round(number):
    """A real agent writes some 20 kB a call, mostly in lines that a card has no use for."""
    return [*round_of(number), *[line("tool_call_received", number, tool_args={"input": "word " * 200})] * 18]


JOURNALS = {
    "a molt every 200 calls": lambda n: [line("psyche_molt", n, molt_count=n // 200)] * (n % 200 == 0) + busy_round(n),
    "one session of 25,000 calls": busy_round,
    "nothing but calls, and no molt": lambda n: round_of(n)[:2],
}


def attach():
    for kind, lines_of in JOURNALS.items():
        with paired_rig() as rig:
            rig.list_prices(PRICES)
            agent = Agent(rig.home.folder("agents"))
            with agent.journal.open("wb") as journal:
                for number in itertools.takewhile(lambda _: journal.tell() < JOURNAL_BYTES, itertools.count(1)):
                    journal.write(encode(lines_of(number)))
            agent.log(line("diary", time.time(), text="the last line"))
            began, leader_cpu = time.perf_counter(), cpu_seconds([rig.leader.pid])
            process, thread = follow(rig, agent, "big")
            said(rig, thread, "the last line", timeout=120)
            figure = f"{time.perf_counter() - began:.2f} s, {peak_mebibytes(process.pid):.0f} MiB"
            cpu = f"CPU {cpu_seconds([process.pid]):.1f} s in the follower"
            cpu += f", {cpu_seconds([rig.leader.pid]) - leader_cpu:.1f} s in the leader"
            show(f"500 MB, {kind} (targets 3 s, 100 MiB)", f"{figure}; {cpu}")


def peak_mebibytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def idle():
    with paired_rig() as rig:
        rig.list_prices(PRICES)
        agents = [Agent(rig.home.folder(f"agents-{number}")) for number in range(IDLE_AGENTS)]
        followers, done = [], threading.Event()

        def beat():
            while not done.wait(1):
                for agent in agents:
                    agent.write(".agent.heartbeat", str(time.time()))

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        for number, agent in enumerate(agents):
            agent.log(*rounds(1))
            process, thread = follow(rig, agent, f"idle-{number}")
            said(rig, thread, "Agent · idle")
            followers.append(process.pid)
        settled(rig)
        time.sleep(5)
        groups = followers, [rig.leader.pid]
        before = [cpu_seconds(pids) for pids in groups]
        time.sleep(IDLE_SECONDS)
        theirs, leaders = ((cpu_seconds(pids) - was) / IDLE_SECONDS for pids, was in zip(groups, before, strict=True))
        done.set()
        heart.join()
        figure = f"{theirs + leaders:.2%} (followers {theirs:.2%}, leader {leaders:.2%})"
        show(f"{IDLE_AGENTS} idle agents, share of a core (target 2%)", figure)
        show("An idle follower's memory", f"{peak_mebibytes(followers[0]):.0f} MiB")


def cpu_seconds(pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


if __name__ == "__main__":
    for measure in (delay, attach, idle):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measure()
