"""Mutates valid inputs for each parser that we wrote, under a memory cap, and reports every kind of fault once.

    python -m tools.fuzz [--seconds 30] [--seed 1] [TARGET...]

A fault is an exception other than a refusal, a 5xx or a crashed actor, or an input that takes over two seconds.
"""

import argparse
import random
import resource
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from bridge.errors import ThreadlineError
from tools.fuzz_targets import MEMORY_CAP, TARGETS

SLOW_SECONDS = 2.0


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
