"""Follows and corrects a real agent's turn: progress, a failed command, steering, Stop and work in the background."""

import time

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import is_progress
from tests.support import visible_text
from tools.agent_trial import ROOMY_CAP, Trial, trial

STEERABLE = {"claude", "codex"}
WITHOUT_EXIT_STATUS = {"gemini"}
# Longer than a message that was both steered and queued would take to run again.
SECOND_RUN_SECONDS = 3


def check_turn(name):
    with trial(Turn, name) as turn:
        turn.budget("--daily", ROOMY_CAP)
        turn.start()
        for step in (turn.fail, turn.refuse, turn.steer, turn.steer_in_call, turn.stop_steered, turn.stop, turn.wake):
            step()
        turn.end()


class Turn(Trial):
    def fail(self):
        prompt = self.begin("fail", "sleep 6; echo 2 tests failed; exit 3")
        self.check("progress names the command", "fail.sh" in self.agent.progress("▸ ")["text"])
        self.agent.reply_to(prompt)
        last_line = self.agent.progress("✅ Done")
        expected = "• sh fail.sh" if self.name in WITHOUT_EXIT_STATUS else "fail.sh · failed"
        self.check(f"it ends as {last_line['text']!r}", expected in last_line["text"])
        self.agent.tap(last_line, "Output")
        self.check("the output is a tap away", self.agent.says("2 tests failed", after=last_line))

    def refuse(self):
        prompt = self.agent.send("mock run touch refused")
        question = self.agent.says("Allow this?", after=prompt)
        self.agent.command("/status", "waiting for approval")
        self.check("a tool that waits says so", self.agent.progress("touch refused · waiting"))
        self.agent.tap(question, "❌")
        self.agent.reply_to(prompt)
        self.check("and one that was refused", self.agent.progress("touch refused · refused"))

    def steer(self):
        prompt = self.begin("slow", "touch begun; sleep 5")
        eventually((self.project / "begun").exists, 30)
        correction = self.agent.send("mock say use Postgres")
        if self.name in STEERABLE:
            eventually(lambda: self.rig.chat.reactions.get(correction["message_id"]) == "✍")
        else:
            self.check("the list says that it cannot be steered", self.agent.said("takes no message in the middle"))
        answer = eventually(lambda: self.agent.replies_to(correction), 40)[0]
        self.check("a message during a turn is answered", "heard: use Postgres" in visible_text(answer))
        time.sleep(SECOND_RUN_SECONDS)
        answers = len(self.agent.replies_to(prompt) + self.agent.replies_to(correction))
        is_once = self.model.heard[-1].count("mock say use Postgres") <= 1
        self.check(f"once, in {answers} answers", is_once and answers == (1 if self.name in STEERABLE else 2))
        self.check_figures("steering")

    def steer_in_call(self):
        """An agent may break off the model call to read it, and then no source has all of that call."""
        if self.name not in STEERABLE:
            return
        self.agent.send("mock loop 8")
        eventually(lambda: self.model.obeyed["mock loop 8"] >= 2)
        correction = self.agent.send("mock say enough")
        answer = eventually(lambda: self.agent.replies_to(correction), 40)[0]
        is_soon = self.model.obeyed["mock loop 8"] <= 3
        self.check("steered in a model call, it changes course", is_soon and "heard: enough" in visible_text(answer))
        self.check_figures("that")

    def stop_steered(self):
        """A message that the agent has taken in, but not yet read, must not start work after the stop."""
        if self.name not in STEERABLE:
            return
        self.begin("long", "touch long; sleep 30")
        eventually((self.project / "long").exists, 30)
        correction = self.agent.send("mock say too late")
        eventually(lambda: self.rig.chat.reactions.get(correction["message_id"]) == "✍")
        stop = self.agent.send("/stop")
        self.agent.says("Stopped", after=stop)
        calls = self.model.calls
        self.settle()
        self.check("nothing that was steered runs on after a stop", self.model.calls == calls)
        self.check("and the next prompt is answered", self.say("again"))

    def stop(self):
        prompt = self.agent.send("mock hang")
        eventually(lambda: "mock hang" in self.model.obeyed)
        behind = self.agent.queue("mock say behind")
        self.agent.said("1. mock say behind")
        self.agent.tap(eventually(self.progress_at_bottom, 20), "Stop")
        self.check("the button stops it", self.agent.reply_to(prompt)["text"] == "⏹ Stopped.")
        listing = self.agent.said("Do you still want them?")
        self.check("what was queued waits", "mock say behind" not in self.model.obeyed)
        self.agent.tap(listing, "▶️ Run it")
        self.check("and runs at a tap", "heard: behind" in visible_text(self.agent.reply_to(behind)))

    def wake(self):
        if self.real.background_order != "mock later":
            return
        self.order("mock later 2")
        rung = len(self.agent.rung)
        eventually(lambda: len(self.agent.rung) > rung, 30)
        self.settle()
        self.check("a task in the background rings once as it ends", len(self.agent.rung) == rung + 1)

    def begin(self, name, script):
        """Runs a script, with the owner's yes."""
        (self.project / f"{name}.sh").write_text(script)
        prompt = self.agent.send(f"mock run sh {name}.sh")
        self.agent.tap(self.agent.says("Allow this?", after=prompt), "✅")
        return prompt

    def progress_at_bottom(self):
        last = self.rig.chat.sent_by_bots(self.agent.thread)[-1]
        return last if is_progress(last) else None
