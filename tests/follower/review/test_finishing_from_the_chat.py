"""The commands that finish work, through a real follower and leader."""

import psutil

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, is_gone
from tests.follower.review.scratch_repository import ENVIRONMENT, Scratch


def test_work_is_run_fetched_committed_and_merged_and_a_kill_repeats_nothing(rig, tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    shop = Scratch.create(tmp_path / "shop", {"tax.py": "rate = 1\n", ".gitignore": "pids\n"})
    shop.git("worktree", "add", "-q", "-b", "fix", folder := tmp_path / "fix")
    agent, pids = Running(rig, cwd=folder), folder / "pids"

    agent.send("/sh sleep 60 & echo $! >> pids; wait")
    sleeper = psutil.Process(int(eventually(lambda: pids.exists() and pids.read_text())))
    agent.command("/stop", "It was stopped")
    eventually(lambda: is_gone(sleeper))

    agent.send("/sh F=$PPID perl -e 'setpgrp; $|=1; print qq($$\\n); kill 9, $ENV{F}; sleep 60' >> pids; true")
    agent.process.wait(30)
    eventually(lambda: not psutil.pid_exists(pid := int(pids.read_text().split()[1])) or is_gone(psutil.Process(pid)))
    agent = Running(rig, "--name", "coder", "--replace", cwd=folder)
    said = agent.command(f"/sh echo “rate = 2” > tax.py; env | grep -c -e {rig.bot.token[-12:]}", '"rate = 2"')
    assert said["text"].endswith("status 1.\n0")
    assert len(pids.read_text().split()) == 2

    rig.owner.edit(rig.chat, agent.send("/sh true")["message_id"], "/sh touch edited")
    agent.reply_to(rig.owner.forward(rig.chat, "/sh touch forwarded", agent.thread))
    agent.send("/get tax.py")
    eventually(lambda: any(each.get("document", {}).get("file_name") == "tax.py" for each in agent.sent))
    agent.tap(agent.command("/merge", "not committed"), "Commit them first")
    agent.tap(agent.said("Update tax.py"), "Commit")
    agent.tap(agent.said("Merge 1 commit into main?"), "Merge")
    agent.said("✓ Merged fix into main")
    assert (shop.folder / "tax.py").read_text() == "rate = 2\n"
    assert {each.name for each in folder.iterdir()} == {".git", ".gitignore", "pids", "tax.py"}
    assert "/commit now" in agent.ask("//commit now")
