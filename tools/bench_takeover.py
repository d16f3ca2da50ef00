"""How long followers go without a leader, and whether any of their calls fail.

The floor is the start of a bare Python that imports the libraries which serving needs.

python -m tools.bench_takeover
"""

import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter

from bridge.sandbox.rig import eventually
from routing.failures import Refusal
from tools.measuring import paired_rig, seconds_of, show

BARE_START = "import aiohttp.web, msgspec, os, pykka, requests, sqlite_utils, tenacity; os._exit(0)"


def measure(signal_number, *, standby, runs):
    """From the signal to the end of the first call that a new leader has carried to Telegram."""
    gaps, floors, results, successes, done = [], [], Counter(), [], threading.Event()
    with paired_rig() as rig:
        follower = rig.attach("steady")

        def keep_sending():
            while not done.wait(0.005):
                try:
                    follower.call("sendView", text="tick")
                    successes.append((time.perf_counter(), rig.leader))
                    results["ok"] += 1
                except Refusal as refusal:
                    results[refusal.reason.value] += 1

        sender = threading.Thread(target=keep_sending)
        sender.start()
        for _ in range(runs):
            if standby:
                rig.start_leader()
            time.sleep(0.3)
            floors.append(seconds_of(subprocess.run, [sys.executable, "-c", BARE_START], check=True))
            victim, struck_at = rig.leader, time.perf_counter()
            os.kill(victim.pid, signal_number)

            def served_at(victim=victim):
                return next((at for at, leader in successes if leader and leader.epoch > victim.epoch), None)

            gaps.append(eventually(served_at, 30) - struck_at)
        done.set()
        sender.join()
    median, least, most = (round(1000 * figure(gaps)) for figure in (statistics.median, min, max))
    ratio = statistics.median(gaps) / statistics.median(floors)
    return f"{median} ms ({least} to {most}), {ratio:.2f} times the floor; calls: {dict(results)}"


if __name__ == "__main__":
    show("kill -9, with a standby", measure(signal.SIGKILL, standby=True, runs=15))
    show("kill -9, without", measure(signal.SIGKILL, standby=False, runs=15))
    show("Frozen, without a standby", measure(signal.SIGSTOP, standby=False, runs=3))
