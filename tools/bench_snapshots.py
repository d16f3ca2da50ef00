"""Times a snapshot of a repository of 50,000 files, beside `git status` in the same run.

python -m tools.bench_snapshots
"""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from bridge.follower.review.git import Git
from bridge.follower.review.history import History
from bridge.follower.review.recorder import TurnRecorder
from bridge.home import Home
from tests.follower.review.scratch_repository import ENVIRONMENT, Scratch
from tools.measuring import seconds_of, show

FILES, FILES_IN_FOLDER, CHANGED, RUNS = 50_000, 25, 5, 7
# Git reads a file again for as long as it is no older than the index, by whole seconds.
SETTLE_SECONDS = 1.1


def name_of(number):
    folder = number // FILES_IN_FOLDER
    return f"package_{folder // 40}/module_{folder}/file_{number}.py"


def measure(scratch):
    repository = Scratch.create(scratch / "big", {})
    repository.git("config", "gc.auto", "0")
    repository.write({name_of(number): f"value = {number}\n" * 40 for number in range(FILES)})
    time.sleep(SETTLE_SECONDS)
    repository.commit({".gitignore": "__pycache__/\n*.pyc\nbuild/\n"})
    git = Git(repository.folder, ENVIRONMENT)
    recorder = TurnRecorder(partial(History.open, git, Home.at(scratch / "home"), "bench"))
    show("The first snapshot, which is taken as the follower starts", f"{seconds_of(recorder.warm_up):.2f} s")

    def change(words):
        repository.write({name_of(number): words for number in range(0, FILES, FILES // CHANGED)})

    status, before, after = [], [], []
    for run in range(RUNS):
        change(f"the user's edit {run}\n")
        status.append(seconds_of(git.run, "status", "--porcelain"))
        before.append(seconds_of(recorder.begin, run + 1, "Edit", time.time(), lambda: None))
        change(f"the agent's edit {run}\n")
        began = time.perf_counter()
        changes = recorder.end(time.time())
        after.append(time.perf_counter() - began)
        assert len(changes.line_counts) == CHANGED
    baseline = statistics.median(status)
    show(f"git status, with {CHANGED} of {FILES:,} files changed", f"{baseline:.3f} s")
    for what, times in (("The snapshot before a turn", before), ("The snapshot after it, with its counts", after)):
        show(what, f"{statistics.median(times):.3f} s, {statistics.median(times) / baseline:.1f} times git status")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
