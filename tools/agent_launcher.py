"""Two real agents work in two worktrees, from the chat alone, with a reboot at every step. Also times a start."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bridge.follower.launcher.background import GUARD_NAME, launcher_pid_file
from bridge.follower.launcher.children import all_children
from bridge.known_agents import SHORT_NAMES
from bridge.sandbox.rig import COMMAND, eventually
from tests.follower.agents.running import Running, is_gone
from tests.support import leader_thread, said
from tools.agent_trial import SETTLE_SECONDS, Trial, trial
from tools.bench_launcher import Starts, call
from tools.isolation import folder

PATIENCE_SECONDS = 90
# Hangs at the command that has the words in ~/pause-at, so that a reboot can come in the middle of a start or a close.
PAUSING_GIT = """#!/bin/sh
[ -e ~/pause-at ] && case "$*" in *"$(cat ~/pause-at)"*) rm ~/pause-at; sleep 600;; esac
exec {git} "$@"
"""


def check_launcher(name):
    with trial(Reboots, name) as reboots:
        reboots.run()


def check_start(name):
    with trial(Trial, name) as run:
        run.check("starts and wakes within 0.5 s of its own start", RealStarts(run).are_quick())


class RealStarts(Starts):
    """Each is timed up to the model's first sight of the prompt."""

    prompt = "mock say when"

    def __init__(self, run):
        self.agent, self.command, self.model = run.name, SHORT_NAMES[run.name].command, run.model
        super().__init__(run.rig, run.project, run.variables)

    def prompted_directly(self, process, session_id):
        call(process, "session/prompt", sessionId=session_id, prompt=[{"type": "text", "text": self.prompt}])
        return self.model.last_request_at

    def prompted_at(self, asked, branch):
        self.rig.sandbox.wait_for(lambda: "heard: when" in str(self.sent_after(asked, self.thread(branch))), 60)
        return self.model.last_request_at


class Launched(Running):
    """The thread of an agent that the chat has started."""

    def __init__(self, rig, name, branch):
        self.rig, self.name, self.branch = rig, name, branch
        self.thread = eventually(lambda: rig.chat.thread_named(name), PATIENCE_SECONDS)

    def said(self, words):
        return said(self.rig, self.thread, words, timeout=PATIENCE_SECONDS)

    def _find(self, is_wanted):
        """After a reboot, two agents have to start before they answer."""
        eventually(lambda: any(map(is_wanted, self.sent)), PATIENCE_SECONDS)
        return super()._find(is_wanted)


class Reboots(Trial):
    def run(self):
        others = (
            each for each in sorted({"claude", "codex"} - {self.name}) if shutil.which(SHORT_NAMES[each].command[0])
        )
        partner = next(others, self.name)
        self.open_project(Trial(self.rig, self.model, partner, "").variables)
        agents = [self.launch(self.name, "tax", "worktree unlock"), self.launch(partner, "cart", "branch --")]
        for step in (self.edit, self.undo, self.commit, self.merge):
            for self.agent in agents:
                step(self.agent.branch)
            self.reboot(f"each {step.__name__}")
        self.park_and_wake(agents)
        for self.agent, git_words in zip(agents, ("worktree remove", "branch --delete"), strict=True):
            self.close(git_words)
        self.reboot("both were closed")
        kept = {each.name: each.read_text() for each in self.project.glob("*.txt")}
        self.check("the project has just what was merged", kept == {"tax.txt": "kept\n", "cart.txt": "kept\n"})
        self.check("and no worktree", not self.worktrees.exists() and len(self.git("worktree", "list")) == 1)
        self.check("no other branch, and no change", len(self.git("branch")) == 1 and not self.git("status", "-s"))
        self.check("one commit from each", len(self.git("log", "--oneline", "--no-merges", "--", "*.txt")) == 2)

    def open_project(self, more_variables):
        self.names, self.worktrees = set(), self.project.with_suffix(".worktrees")
        (git := folder(Path.home(), "bin") / "git").write_text(PAUSING_GIT.format(git=shutil.which("git")))
        git.chmod(0o755)
        Path.home().joinpath(".gitconfig").write_text("[user]\nname = Trial\nemail = trial@localhost\n")
        (self.project / "add.sh").write_text('echo "$1" >> "$2.txt"\n')
        self.git("add", ".")
        self.git("commit", "-m", "Add a script")
        variables = self.variables | more_variables | {"PATH": f"{git.parent}:{os.environ['PATH']}"}
        self.check("is offered", self.name in self.rig.run("projects", "add", str(self.project), env=variables).stderr)
        time.sleep(SETTLE_SECONDS)

    def launch(self, agent, branch, git_words):
        command, name = (
            f"/agent {self.project.name} {agent} @{branch} mock say {branch}",
            f"{self.project.name}-{branch}",
        )
        self.send_until(git_words, command, leader_thread(self.rig))
        self.reboot()
        eventually(lambda: len(self.live_names()) > len(self.names), PATIENCE_SECONDS)
        self.names.add(name)
        self.reboot(f"a start was cut short at `git {git_words}`, and again as {agent} began")
        self.agent = Launched(self.rig, name, branch)
        self.agent.said(f"heard: {branch}")
        self.reboot("its first answer")
        counts = self.model.obeyed[f"mock say {branch}"], str(self.agent.sent).count(f"heard: {branch}")
        self.check(f"{agent} got its first prompt once, and answered once", counts == (1, 1))
        return self.agent

    def edit(self, branch):
        for word in ("kept", "undone"):
            self.order(f"mock run sh add.sh {word} {branch}")
        self.check(f"{branch} is edited in its worktree", self.work() == "kept\nundone\n")

    def undo(self, branch):
        self.agent.command("/diff", "+ undone")
        self.confirm("/undo", f"Revert {branch}.txt", "↩️ Undo", "Undid")
        self.check(f"{branch} is reviewed, and its last turn is undone", self.work() == "kept\n")

    def commit(self, branch):
        self.confirm(f"/commit Add {branch}", f"Commit to {branch}?", "Commit", "Committed")

    def merge(self, branch):
        self.confirm("/merge", "Merge 1 commit", "Merge", f"Merged {branch}")

    def park_and_wake(self, agents):
        self.rig.config["projects"] = {"roots": [str(self.project)], "park_after": 1}
        self.rig.write_config()
        self.reboot("park_after was shortened")
        eventually(lambda: not self.followers(), PATIENCE_SECONDS)
        self.reboot()
        for self.agent in agents:
            self.agent.send(f"mock say awake {self.agent.branch}")
            self.agent.said("heard: awake")
            self.check(f"{self.agent.branch} wakes in its session", "add.sh kept" in self.model.last_request)

    def close(self, git_words):
        self.send_until(git_words, "/close", self.agent.thread)
        self.reboot()
        self.agent.said("is closed")
        self.names.remove(self.agent.name)
        is_gone_now = not (self.worktrees / self.agent.branch).exists()
        self.check(f"a close that was cut short at `git {git_words}` is finished", is_gone_now)

    def reboot(self, after=""):
        """Kills everything at one moment, and runs what the services would. With `after`, checks who comes back."""
        rig = self.rig
        launcher = psutil.Process(eventually(lambda: launcher_pid_file(rig.home).pid))
        top = launcher.parent() if GUARD_NAME in launcher.parent().cmdline() else launcher
        doomed = []
        for process in (top, psutil.Process(eventually(lambda: rig.leader).pid), *self.followers()):
            doomed += frozen(process)
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        eventually(lambda: all(map(is_gone, doomed)))
        for role in ("leader", "launcher"):
            rig.spawn(*COMMAND, "service", "run", role)
        eventually(lambda: rig.leader)
        if after:
            eventually(lambda: self.live_names() == self.names, PATIENCE_SECONDS)
            rows = rig.call("listFollowers")
            is_whole = {row["name"] for row in rows} == self.names and len(self.followers()) == len(self.names)
            self.check(f"after a reboot when {after}, {len(self.names)} run, each once", is_whole)

    def send_until(self, git_words, text, thread):
        (pause := Path.home() / "pause-at").write_text(git_words)
        self.rig.owner.say(self.rig.chat, text, thread)
        eventually(lambda: not pause.exists(), PATIENCE_SECONDS)

    def confirm(self, command, question, label, outcome):
        asked = self.agent.command(command, question)
        self.agent.tap(asked, label)
        self.agent.says(outcome, after=asked)

    def followers(self):
        return [psutil.Process(pid) for child in all_children(self.rig.home) if (pid := child.pid_file.pid)]

    def live_names(self):
        """A killed follower counts as live until it is reaped, so the pids are compared."""
        pids = {each.pid for each in self.followers()}
        return {row["name"] for row in self.rig.call("listFollowers") if row["live"] and row["pid"] in pids}

    def work(self):
        return (self.worktrees / self.agent.branch / f"{self.agent.branch}.txt").read_text()

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.project, text=True).splitlines()


def frozen(process):
    """Stops it and all below it, so that none can start another or notice that one has died."""
    with suppress(psutil.NoSuchProcess):
        process.send_signal(signal.SIGSTOP)
        return [process, *(each for child in process.children() for each in frozen(child))]
    return []
