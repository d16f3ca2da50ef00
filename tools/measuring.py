"""What the benchmarks share."""

import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from bridge.sandbox import Sandbox
from bridge.sandbox.rig import UNPACED, Rig, eventually


@contextmanager
def paired_rig(*, flood=None, **settings):
    """Pacing is lifted unless the sandbox has flood limits."""
    # A program's proxy or a terminal's follower may outlast it by a moment, and touch the home again.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, Sandbox() as sandbox:
        bot = sandbox.add_bot(flood=flood)
        with Rig(sandbox, Path(scratch), bot, **({} if flood else UNPACED) | settings) as rig:
            rig.start_leader()
            rig.pair()
            yield rig


def key_for(rig, name):
    """The URL that calls go to, and the thread."""
    key = rig.call("addKey", name=name)["key"]
    return f"{rig.leader.url}/bot{key}", eventually(lambda: rig.chat.thread_named(name), 60)


def in_own_process(function, *args):
    """Keeps a timed client from sharing an interpreter lock with the sandbox."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def seconds_of(function, *args, **kwargs):
    began = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - began


def median_ms(function, runs):
    return 1000 * statistics.median(seconds_of(function) for _ in range(runs))


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def mebibytes(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def show(what, figure):
    print(f"{what:<66} {figure}", flush=True)
