"""How soon a tap in /agent's menu becomes an agent's first prompt, and what parked agents cost.

python -m tools.bench_launcher [PARKED]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from bridge.follower.launcher.background import launcher_pid_file
from bridge.sandbox.rig import eventually
from tools.measuring import mebibytes, paired_rig, seconds_of, show

AGENT = [sys.executable, "-m", "bridge.sandbox.scripted_agent"]
EXTRA_SECONDS, MAX_MEBIBYTES, MAX_CORE_SHARE = 0.5, 60, 0.01
TIMED_STARTS = 5
WATCH_SECONDS = 20
# The launcher offers its catalog, or an agent that has answered parks.
SETTLE_SECONDS = 3


def start_directly():
    """The floor: the agent's own start, up to an open session."""
    calls = {"initialize": {"protocolVersion": 1}, "session/new": {"cwd": "/", "mcpServers": []}}
    with subprocess.Popen(AGENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        for number, (method, params) in enumerate(calls.items()):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=agent.stdin, flush=True)
            while json.loads(agent.stdout.readline()).get("id") != number:
                pass
        agent.kill()


def answer_in(rig, thread):
    answers = (each.get("text", "").partition("\n")[0] for each in rig.chat.sent_by_bots(thread))
    return next((float(text) for text in answers if text.replace(".", "", 1).isdecimal()), None)


def start_by_tap(rig, number):
    """The agent answers with its own reading of the clock, so the way back is not counted."""
    thread = rig.chat.thread_named("Threadline")
    asked = rig.owner.say(rig.chat, f"/agent shop @work-{number} !clock", thread)["message_id"]
    menu = rig.sandbox.wait_for(
        lambda: next((each for each in rig.chat.sent_by_bots(thread) if each["message_id"] > asked), None)
    )
    label = next(
        each["text"] for row in menu["reply_markup"]["inline_keyboard"] for each in row if "bot" in each["text"]
    )
    began = time.time()
    rig.owner.tap(rig.chat, menu, label)
    own = rig.sandbox.wait_for(lambda: rig.chat.thread_named(f"shop-work-{number}"))
    return rig.sandbox.wait_for(lambda: answer_in(rig, own), 60) - began


def cpu_seconds(pids):
    return [sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids]


def measure(rig, project, parked):
    rig.config |= {"agents": {"commands": {"bot": AGENT, "other": AGENT}}, "projects": {"park_after": 1}}
    rig.write_config()
    assert rig.run("projects", "add", project).returncode == 0
    floors, starts = [], []
    for number in range(TIMED_STARTS):
        time.sleep(SETTLE_SECONDS)
        floors.append(seconds_of(start_directly))
        starts.append(start_by_tap(rig, number))
    floor, start = statistics.median(floors), statistics.median(starts)
    show("From the last tap to the first prompt, in a new worktree", f"{start:.2f} s")
    show("The agent's own start", f"{floor:.2f} s; {start / floor:.1f} times, and {start - floor:.2f} s more")
    for number in range(TIMED_STARTS, parked):
        start_by_tap(rig, number)
    launcher = psutil.Process(launcher_pid_file(rig.home).pid)
    eventually(lambda: not launcher.children(), 60)
    time.sleep(SETTLE_SECONDS)
    before = cpu_seconds((launcher.pid, rig.leader.pid))
    time.sleep(WATCH_SECONDS)
    after = cpu_seconds((launcher.pid, rig.leader.pid))
    share, leaders = ((end - begin) / WATCH_SECONDS for begin, end in zip(before, after, strict=True))
    memory = mebibytes(launcher.pid) + mebibytes(launcher.ppid())
    show(f"The launcher and its guard, with {parked} parked agents", f"{memory:.0f} MiB, {share:.2%} of a core")
    show("The leader beside them", f"{mebibytes(rig.leader.pid):.0f} MiB, {leaders:.2%} of a core")
    return start - floor <= EXTRA_SECONDS and memory < MAX_MEBIBYTES and share < MAX_CORE_SHARE


def main(parked):
    with tempfile.TemporaryDirectory() as root, paired_rig() as rig:
        commit = "git -C shop -c user.name=a -c user.email=a@example.org commit -qm first --allow-empty"
        subprocess.run(f"git init -q shop && {commit}", shell=True, cwd=root, check=True)
        return 0 if measure(rig, root, parked) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
