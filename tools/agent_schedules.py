"""Prompts a real agent from a script and by a schedule."""

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tools.agent_trial import Trial, trial


def check_schedules(name):
    with trial(Scheduling, name) as scheduling:
        scheduling.run()


class Scheduling(Trial):
    def run(self):
        self.start()
        self.agent.command("/at 2s mock say apples", "Next run")
        self.check("answers a scheduled prompt under its message", self.answer_to("⏰ Scheduled").endswith("apples"))

        self.agent.send("mock hang")
        eventually(lambda: "mock hang" in self.model.obeyed)
        self.rig.run("prompt", "--name", self.name, "-", stdin="mock say pears")
        self.check("a script's prompt waits, and steers nothing", self.agent.command("/queue", "mock say pears"))
        self.agent.send("/stop")
        self.agent.tap(self.agent.said("still want"), "Run")
        self.check("and is answered in its turn", self.answer_to("Queued from your computer").endswith("pears"))
        self.end()

    def answer_to(self, heading):
        return visible_text(self.agent.reply_to(self.agent.said(heading)))
