"""A turn's changes, from its last line to their undoing, through a follower that is killed."""

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, labels
from tests.follower.review.scratch_repository import ENVIRONMENT, Scratch
from tests.support import visible_text


def test_a_turn_is_reviewed_and_undone_after_a_kill(rig, tmp_path):
    shop = Scratch.create(tmp_path / "shop", {"tax.py": "old\n"})
    agent = Running(rig, cwd=shop.folder, env=ENVIRONMENT)

    def begin_turn(files):
        prompt = agent.start(f"!wait {tmp_path / 'go'}")
        eventually(lambda: list(rig.home.state.glob("snapshots/*/*/running")))
        shop.write(files)
        return prompt

    prompt = begin_turn({"tax.py": "new\n"})
    (tmp_path / "go").touch()
    answer = agent.reply_to(prompt)
    # On a busy machine the line follows the answer.
    line = agent.says("1 file +1 −1 · ", after=prompt)
    assert labels(line) == ["Diff", "Undo"] and line["message_id"] >= answer["message_id"]

    (tmp_path / "go").unlink()
    prompt = begin_turn({"long.py": "line\n" * 100})
    agent.command("/undo", "A turn is running")
    agent.process.kill()
    agent = Running(rig, "--name", "coder", "--replace", cwd=shop.folder, env=ENVIRONMENT)
    interrupted = agent.says("The interrupted turn changed: 1 file +100", after=prompt)
    agent.tap(interrupted, "Diff")
    page = eventually(lambda: [each for each in agent.sent if "document" in each])[0]
    assert labels(page) == ["Uncommitted", "Branch"]
    assert "Diff of the turn" in visible_text(agent.reply_to(agent.send("why?", reply_to=page["message_id"])))

    agent.tap(line, "Undo")
    agent.tap(agent.says("Revert tax.py", after=page), "↩️ Undo")
    agent.says("Undid", after=page)
    assert shop.git("status", "--short") == "?? long.py"
    assert "taken back the file changes" in agent.ask("go on")
