"""Reviews, undoes, commits and merges a real agent's shell edits, and sets each turn's cost against the bill."""

import re

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import labels
from tests.follower.review.scratch_repository import ENVIRONMENT, Scratch
from tests.support import visible_text
from tools.agent_trial import Figure, Trial, is_near, trial

FORKING = {"claude", "codex"}
IDENTITY = {name: value for name, value in ENVIRONMENT.items() if name.endswith(("_NAME", "_EMAIL"))}


def check_review(name):
    with trial(Review, name) as review:
        main = review.move_to_worktree()
        (review.project / "tax.py").write_text("one\n")
        review.start()
        review.edit("two")
        review.undo(review.edit("three"))
        review.finish(main)
        review.end()


class Review(Trial):
    def move_to_worktree(self):
        """Returns the repository's own folder."""
        main, self.project = self.project, self.project.with_name(f"{self.name}-fix")
        Scratch(main).git("worktree", "add", "-q", "-b", "fix", self.project)
        self.variables |= IDENTITY
        return main

    def edit(self, word):
        billed, began = self.model.dollars, self.agent.command("/status", "Waiting: ")
        (self.project / f"{word}.sh").write_text(f"echo {word} >> tax.py")
        self.order(f"mock run sh {word}.sh")
        answer = self.agent.says("1 file +1 · ", after=began)
        line = re.search(r"1 file .*?(?:([~≥])\$([\d.]+))?$", visible_text(answer), re.MULTILINE)
        self.check(
            f"the answer ends with {line[0]!r}", "reply_to_message" in answer and labels(answer) == ["Diff", "Undo"]
        )
        self.settle()
        bill, rounding = self.model.dollars - billed, 0.5 * 10 ** -len((line[2] or "").partition(".")[2])
        figure = Figure(float(line[2] or 0), line[1] != "~", rounding)
        self.check(f"the turn's bill is ${bill:.4f}", is_near(figure, bill, uncounted=bill))
        self.check("and a witness backs the line's cost", not (self.is_witnessed and figure.is_marked))
        return answer

    def undo(self, answer):
        self.agent.tap(answer, "Diff")
        diff = self.agent.says("+ three", after=answer)
        self.agent.tap(answer, "Undo")
        self.agent.tap(self.agent.says("Revert tax.py", after=diff), "↩️ Undo")
        undone = self.agent.says("Undid", after=diff)
        self.check("undo takes back one turn", (self.project / "tax.py").read_text() == "one\ntwo\n")
        if self.name in FORKING:
            self.agent.says("The conversation went back too", after=diff)
        self.agent.tap(undone, "Redo")
        self.agent.tap(self.agent.says("Redo the turn", after=undone), "↪️ Redo")
        redone = self.agent.says("Redid", after=undone)
        self.check("and can be undone", (self.project / "tax.py").read_text() == "one\ntwo\nthree\n")
        if self.name in FORKING:
            self.agent.says("conversation again", after=undone)
        self.agent.send("/undo")
        self.agent.tap(self.agent.says("Revert tax.py", after=redone), "↩️ Undo")
        self.agent.says("The conversation went back too" if self.name in FORKING else "Undid", after=redone)
        self.check("the agent answers afterwards", self.say("again"))
        heard = self.model.last_request
        is_forgotten = "two.sh" in heard and "three.sh" not in heard
        self.check("without that turn, or told of it", is_forgotten if self.name in FORKING else "taken back" in heard)
        self.agent.reply_to(self.agent.send("mock say why", reply_to=diff["message_id"]))
        self.check("a reply to a diff names it", "Diff of the turn" in self.model.last_request)

    def finish(self, main):
        self.settle()
        calls = len(self.model.bill)
        self.check("/sh runs beside it", self.agent.command("/sh tail -n 1 tax.py", "$ tail")["text"].endswith("two"))
        self.agent.send("/get tax.py")
        eventually(lambda: any(each.get("document", {}).get("file_name") == "tax.py" for each in self.agent.sent))
        self.agent.tap(self.agent.command("/commit Add the tax", "Commit to fix?"), "Commit")
        self.agent.said("✓ Committed")
        self.agent.tap(self.agent.command("/merge", "Merge 1 commit"), "Merge")
        self.agent.said("✓ Merged")
        self.check("its work is committed and merged", (main / "tax.py").read_text() == "one\ntwo\n")
        self.check("with no model call", len(self.model.bill) == calls)
