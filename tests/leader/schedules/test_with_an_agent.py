"""Scripts and schedules prompt an agent through a real leader."""

import os
import signal

from bridge.sandbox.rich_blocks import visible_text
from tests.follower.agents.running import Running
from tests.support import error_line


def test_a_prompt_and_a_schedule_each_run_once_through_a_killed_leader(rig):
    agent = Running(rig, name="shop")
    assert "no follower is named 'shpo'" in error_line(rig.run("prompt", "--name", "shpo", "hello"))
    assert rig.run("prompt", "--name", "shop", "-", stdin="/new from a script").returncode == 0
    assert "/new from a script" in visible_text(agent.reply_to(agent.said("Queued from your computer")))

    weekly = rig.run_json("schedule", "add", "--name", "shop", "--every", "mon 9:00", "weekly")
    agent.command("/at 1s from the chat", "Next run")
    os.kill(rig.leader.pid, signal.SIGKILL)
    shown = agent.said("⏰ Scheduled")
    agent.reply_to(shown)
    assert rig.run_json("schedule", "list") == [weekly]
    assert rig.run("schedule", "remove", str(weekly["id"])).returncode == 0
    assert rig.call("listSchedules") == []
    assert len(agent.replies_to(shown)) == 1
