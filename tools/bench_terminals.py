"""What Threadline adds to an agent's real terminal, beside the same terminal without it.

    python -m tools.bench_terminals [AGENT...]

It needs what `tools.real_terminals` does.
"""

import statistics
import sys
import time
from itertools import pairwise
from unittest.mock import patch

from bridge.follower.terminals.open_terminals import open_terminals
from bridge.sandbox.rig import eventually
from tools import mock_model, terminal_claude, terminal_codex, terminal_opencode
from tools.isolation import run_isolated
from tools.measuring import show
from tools.real_terminals import install
from tools.terminal_trial import PATIENCE, terminal_trial

STARTS, TOOL_CALLS, PROMPTS = 3, 15, 3
# For the follower to start, or a turn's last work to end.
SETTLE_SECONDS = 1.0
TARGETS_MS = {"start": 50, "tool call": 50, "prompt": 500}
# How to set each one up and open it, and what it shows once it takes a prompt.
TERMINALS = {
    "claude": (terminal_claude.prepare, terminal_claude.open_claude, "for shortcuts"),
    "codex": (terminal_codex.prepare, terminal_codex.open_codex, terminal_codex.READY),
    "opencode": (terminal_opencode.prepare, terminal_opencode.open_opencode, terminal_opencode.READY),
}


def time_requests(model):
    """When each call of the conversation reaches the model."""
    times, reply_to = [], model.reply_to

    def timed(request, name):
        arrived, reply = time.perf_counter(), reply_to(request, name)
        times.extend([] if reply.charge.is_side_call else [arrived])
        return reply

    model.reply_to = timed
    return times


def time_start(trial, agent, project, *, is_followed):
    """Returns the terminal too, and its thread once that is open."""
    before, began = max(trial.rig.chat.messages, default=0), time.perf_counter()
    desk = trial.open(project, agent)
    desk.shows(TERMINALS[agent][-1])
    seconds, phone = time.perf_counter() - began, None
    if is_followed:
        phone = trial.thread(f"shop-{agent}")
        phone.hears("is open in a terminal", {"message_id": before})
    return seconds, desk, phone


def close(trial, desk):
    desk.close()
    eventually(lambda: not any(open_terminals(trial.rig.home)), PATIENCE)


def measure(trial, agent, project, requests, *, is_followed):
    """A prompt comes from the phone if it is followed, and otherwise from the desk."""
    seconds, tag = {"start": [], "prompt": []}, "followed" if is_followed else "alone"
    for number in range(1, STARTS + 1):
        start, desk, phone = time_start(trial, agent, project, is_followed=is_followed)
        seconds["start"].append(start)
        if number < STARTS:
            close(trial, desk)
    time.sleep(SETTLE_SECONDS)
    requests.clear()
    desk.enter(f"mock loop {TOOL_CALLS} {tag}")
    desk.shows(f"heard: {TOOL_CALLS} {tag}")
    seconds["tool call"] = [later - earlier for earlier, later in pairwise(requests)]
    for number in range(PROMPTS):
        time.sleep(SETTLE_SECONDS)
        order = f"mock say {tag}-{number}"
        if not is_followed:
            desk.type(order)
        requests.clear()
        began = time.perf_counter()
        if is_followed:
            phone.send(order)
        else:
            desk.press("Enter")
        seconds["prompt"].append(eventually(lambda: requests, PATIENCE)[0] - began)
    close(trial, desk)
    return seconds


def compare(agent):
    prepare, open_terminal, _ = TERMINALS[agent]
    with terminal_trial() as trial, patch.object(mock_model, "COSTLY_SECONDS", 0):
        project, requests = prepare(trial, installs=False), time_requests(trial.model)
        open_terminal(trial, project).close()
        without = measure(trial, agent, project, requests, is_followed=False)
        trial.run("terminals", "install", agent)
        with_threadline = measure(trial, agent, project, requests, is_followed=True)
    for what, target in TARGETS_MS.items():
        alone, followed = (1000 * statistics.median(side[what]) for side in (without, with_threadline))
        figures = f"{followed:.0f} ms against {alone:.0f} ms: {followed / alone:.2f} times, {followed - alone:+.0f} ms"
        show(f"{agent}'s {what}, with Threadline and without (target +{target} ms)", figures)


def exercise(_):
    for agent in sys.argv[1:] or TERMINALS:
        compare(agent)


if __name__ == "__main__":
    run_isolated(install, exercise)
