"""A follower for the chaos run: `ROLE NAME JOURNAL QUOTA`. It may be killed at any moment."""

import sys
import time
from pathlib import Path

import bridge
from bridge.delivery import View, send_view

role, name, journal_path, quota_path = sys.argv[1:]


def note(word, number):
    journal.write(f"{word} {number} {time.monotonic()}\n")


with Path(journal_path).open("a+", buffering=1) as journal, bridge.connect(f"{role}-{name}") as follower:
    if role == "answer":
        for turn in follower.turns():
            _, addressee, number = turn.text.split()
            note("took", number)
            turn.finish(View(f"answer {addressee} {number}"))
    journal.seek(0)
    number = sum(line.startswith("begin") for line in journal)
    while True:
        # The size of the quota file is how many views may have been sent so far.
        if number < Path(quota_path).stat().st_size:
            note("begin", number)
            note(send_view(View(f"view {name} {number}")).reason or "ok", number)
            number += 1
        else:
            time.sleep(0.01)
