"""How soon the chat's word becomes an agent's first prompt, and what parked agents cost.

    python -m tools.bench_launcher [PARKED]

`python -m tools.real_agents claude start` times a real agent in the same way.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bridge.follower.launcher.background import launcher_pid_file
from bridge.follower.launcher.children import all_children
from bridge.sandbox.rig import eventually
from tools.measuring import mebibytes, paired_rig, show

AGENT = [sys.executable, "-m", "bridge.sandbox.scripted_agent"]
EXTRA_SECONDS, MAX_MEBIBYTES, MAX_CORE_SHARE = 0.5, 60, 0.01
TIMED_STARTS = 5
WATCH_SECONDS = 20
# The launcher offers its catalog, or the leader finishes its cards.
SETTLE_SECONDS = 3


class Starts:
    """Times the scripted agent. It answers with its own reading of the clock, so the way back is not counted."""

    agent, command, prompt = "bot", AGENT, "!clock"

    def __init__(self, rig, project, variables):
        self.rig, self.project, self.variables = rig, project, variables
        self.lobby = rig.chat.thread_named("Threadline")
        rig.config |= {"agents": {"commands": {"bot": AGENT, "other": AGENT}}, "projects": {"park_after": 1}}
        rig.write_config()
        assert rig.run("projects", "add", str(project), env=variables).returncode == 0
        time.sleep(SETTLE_SECONDS)

    def are_quick(self):
        ways = {
            "The agent's own start": self.directly,
            "From the last tap, in a new worktree": self.by_tap,
            "From a one-line /agent, in a new worktree": self.by_line,
            "From a message to a parked agent": self.by_waking,
        }
        rounds = [[self.when_quiet(way, number) for way in ways.values()] for number in range(TIMED_STARTS)]
        medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
        for name, seconds in zip(ways, medians, strict=True):
            show(f"{self.agent}: {name}", f"{seconds:.2f} s ({seconds - medians[0]:+.2f} s)")
        return max(medians) - medians[0] <= EXTRA_SECONDS

    def when_quiet(self, way, number):
        self.wait_until_parked()
        return way(number)

    def wait_until_parked(self):
        eventually(lambda: not any(each.pid_file.is_held for each in all_children(self.rig.home)), 60)

    def directly(self, _):
        """The floor: no Threadline, only a pipe."""
        began, pipes = time.time(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        pipes["stderr"] = subprocess.DEVNULL
        with subprocess.Popen(self.command, cwd=self.project, env=self.rig.environment | self.variables, **pipes) as it:
            call(it, "initialize", protocolVersion=1)
            session = call(it, "session/new", cwd=str(self.project), mcpServers=[])
            return self.prompted_directly(it, session["sessionId"]) - began

    def prompted_directly(self, process, session_id):
        return time.time()

    def by_tap(self, number):
        asked = self.say(f"/agent {self.project.name} @tap-{number} {self.prompt}", self.lobby)
        menu = self.rig.sandbox.wait_for(
            lambda: next((each for each in self.sent_after(asked, self.lobby) if "reply_markup" in each), None)
        )
        began = time.time()
        self.rig.owner.tap(self.rig.chat, menu, f"🆕 {self.agent}")
        return self.prompted_at(asked, f"tap-{number}") - began

    def by_line(self, number):
        began = time.time()
        asked = self.say(f"/agent {self.project.name} {self.agent} @line-{number} {self.prompt}", self.lobby)
        return self.prompted_at(asked, f"line-{number}") - began

    def by_waking(self, number):
        began = time.time()
        return self.prompted_at(self.say(self.prompt, self.thread(f"line-{number}")), f"line-{number}") - began

    def prompted_at(self, asked, branch):
        def clock():
            answers = (each.get("text", "").partition("\n")[0] for each in self.sent_after(asked, thread))
            return next((float(text) for text in answers if text.replace(".", "", 1).isdecimal()), None)

        thread = self.thread(branch)
        return self.rig.sandbox.wait_for(clock, 60)

    def thread(self, branch):
        return self.rig.sandbox.wait_for(lambda: self.rig.chat.thread_named(f"{self.project.name}-{branch}"))

    def say(self, text, thread):
        return self.rig.owner.say(self.rig.chat, text, thread)["message_id"]

    def sent_after(self, message_id, thread):
        return [each for each in self.rig.chat.sent_by_bots(thread) if each["message_id"] > message_id]


def call(process, method, **params):
    print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=process.stdin)
    process.stdin.flush()
    return next(each for each in map(json.loads, process.stdout) if each.get("id") == method)["result"]


def core_shares(*processes):
    before = [sum(each.cpu_times()[:2]) for each in processes]
    time.sleep(WATCH_SECONDS)
    return [(sum(each.cpu_times()[:2]) - began) / WATCH_SECONDS for each, began in zip(processes, before, strict=True)]


def measure(rig, project, parked):
    starts, leader = Starts(rig, project, {}), psutil.Process(rig.leader.pid)
    [leader_alone] = core_shares(leader)
    are_quick = starts.are_quick()
    for number in range(TIMED_STARTS, parked - TIMED_STARTS):
        starts.by_line(number)
    starts.wait_until_parked()
    time.sleep(SETTLE_SECONDS)
    launcher = psutil.Process(launcher_pid_file(rig.home).pid)
    [fork_server] = launcher.children()
    share, leaders = core_shares(launcher, leader)
    # The fork server's other pages are the launcher's.
    memory = mebibytes(launcher.pid) + mebibytes(launcher.ppid()) + fork_server.memory_full_info().uss / 2**20
    show(f"The launcher's processes, with {parked} parked agents", f"{memory:.0f} MiB, {share:.2%} of a core")
    own_shares = sum(each.memory_full_info().pss for each in (launcher, launcher.parent(), fork_server)) / 2**20
    show("The same, with each shared page divided among its users (PSS)", f"{own_shares:.0f} MiB")
    show("The leader beside them", f"{leaders:.2%} of a core; {leader_alone:.2%} with no agents")
    return are_quick and memory < MAX_MEBIBYTES and share + leaders - leader_alone < MAX_CORE_SHARE


def main(parked):
    with tempfile.TemporaryDirectory() as root, paired_rig() as rig:
        commit = "git -C shop -c user.name=a -c user.email=a@example.org commit -qm first --allow-empty"
        subprocess.run(f"git init -q shop && {commit}", shell=True, cwd=root, check=True)
        return 0 if measure(rig, Path(root, "shop"), parked) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
