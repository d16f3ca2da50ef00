"""Starts a real agent from the chat in a worktree, kills its launcher, has it parked and woken, and closes it."""

import os
import signal
import time

from bridge.follower.launcher.background import launcher_pid_file
from bridge.sandbox.rig import eventually
from tests.support import follower_row, leader_thread, said
from tools.agent_trial import SETTLE_SECONDS, Trial, trial


def check_launcher(name):
    with trial(Trial, name) as run:
        rig = run.rig
        rig.config["projects"] = {"park_after": 1}
        rig.write_config()
        run.check("is offered", name in rig.run("projects", "add", str(run.project), env=run.variables).stderr)
        time.sleep(SETTLE_SECONDS)
        rig.owner.say(rig.chat, f"/agent {run.project.name} {name} @fix mock say first", leader_thread(rig))
        row = eventually(lambda: next((each for each in rig.call("listFollowers") if each["thread_id"]), None))
        thread, worktree = row["thread_id"], run.project.with_suffix(".worktrees") / "fix"
        run.check("answers in a worktree", said(rig, thread, "heard: first", timeout=90) and worktree.is_dir())
        os.kill(launcher_pid_file(rig.home).pid, signal.SIGKILL)
        run.check("parks", eventually(lambda: not follower_row(rig, row["name"])["live"], 60))
        rig.owner.say(rig.chat, "mock say second", thread)
        run.check("is woken by the next launcher", said(rig, thread, "heard: second", timeout=90))
        eventually(lambda: not follower_row(rig, row["name"])["live"], 60)
        rig.owner.say(rig.chat, "/close", thread)
        run.check("closes, and its worktree goes", said(rig, thread, "is closed") and not worktree.exists())
