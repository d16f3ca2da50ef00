"""Runs a program within a time and an output limit. What it started ends with it, and with this process."""

import os
import threading
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from msgspec import Struct

from bridge.follower.agents.process.group import ProcessGroup
from bridge.follower.agents.program import Program
from bridge.follower.review.workspace import Workspace
from bridge.follower.secret_files import without_secrets
from bridge.protocol.views import View
from bridge.text import visible, without_colours

MAX_OUTPUT_BYTES = 2**20
# Of one message. The end is shown, since that is where a failure is explained.
MAX_SHOWN = 3000
MAX_SHOWN_LINES = 40
OUTPUT_NAME = "output.txt"
# A daemon that has left the group may keep the pipe open for good.
_DRAIN_SECONDS = 1.0
_WITH_ONE_OUTPUT = ("/bin/sh", "-c", 'exec "$@" 2>&1 </dev/null', "sh")


class Outcome(Struct, frozen=True):
    output: str
    # How it ended, unless it succeeded.
    problem: str


def run_bounded(
    workspace: Workspace, command: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float
) -> Outcome:
    """It has no terminal and no input, and the owner's /stop ends it."""
    output, is_over, reasons = bytearray(), threading.Event(), list[str]()

    def end(reason: str) -> None:
        reasons.append(reason)
        is_over.set()

    def read() -> None:
        with group.stdout:
            while len(output) <= MAX_OUTPUT_BYTES and (block := os.read(group.stdout.fileno(), 2**16)):
                output.extend(block)
            if len(output) > MAX_OUTPUT_BYTES:
                end(f"was ended after printing {MAX_OUTPUT_BYTES // 2**20} MiB")

    def wait() -> None:
        status = group.wait()
        end(f"was ended by signal {-status}" if status < 0 else f"exited with status {status}" if status else "")

    with workspace.turns.stoppable(lambda: end("was stopped")):
        group = ProcessGroup(Program((*_WITH_ONE_OUTPUT, *command), folder), environment)
        group.stdin.close()
        reader = threading.Thread(target=read, name="command-output", daemon=True)
        reader.start()
        threading.Thread(target=wait, name="command-exit", daemon=True).start()
        if not is_over.wait(seconds):
            end(f"was ended after {seconds:g} s")
        group.end()
        reader.join(_DRAIN_SECONDS)
    return Outcome(_readable(bytes(output)), reasons[0])


def post_outcome(workspace: Workspace, heading: str, output: str, *, rings: bool) -> None:
    """The heading is HTML. If the output does not fit under it, a file has all of it."""
    tail = "\n".join(output.split("\n")[-MAX_SHOWN_LINES:])[-MAX_SHOWN:]
    file = None if tail == output else (OUTPUT_NAME, output.encode())
    block = f"\n<pre>{'…' if file else ''}{escape(tail)}</pre>" if output else ""
    workspace.post(View(heading + block, "html"), file, rings=rings)


def _readable(output: bytes) -> str:
    """Of a line that was redrawn, as a progress bar is, only the last state is kept."""
    lines = without_colours(output.decode(errors="replace")).split("\n")
    last_states = (line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return visible("\n".join(without_secrets("", last_states))).strip("\n")
