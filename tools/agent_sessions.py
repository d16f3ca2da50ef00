"""Takes Claude and Codex through an undo, a recap and a restart, and hands a task from one to the other and back."""

import time

from bridge.sandbox.rich_blocks import visible_text
from tools.agent_quota import LOGIN_SECONDS, SUBSCRIBE
from tools.agent_setups import AGENTS
from tools.agent_trial import ROOMY_CAP, Trial, is_near, trial
from tools.mock_quota import MockQuota

# Long enough to hand over and to restart the follower on a busy machine.
WINDOW_SECONDS = 25


def check_sessions(name):
    if name in SUBSCRIBE:
        with trial(Sessions, name) as sessions:
            sessions.budget("--daily", ROOMY_CAP)
            sessions.rewind()


def check_handover(name):
    if name == "claude":
        with trial(Sessions, name) as sessions:
            sessions.budget("--daily", ROOMY_CAP)
            sessions.hand_over("codex")


class Sessions(Trial):
    def rewind(self):
        self.start()
        self.say("apples")
        self.order("mock run touch walnut.txt")
        self.restart()
        self.confirm(self.agent.send("/undo"), "The conversation went back")
        self.check("after an undo, the model has only the earlier turn", self.knows("pears") == (True, False))
        self.order("mock run touch walnut-2.txt")
        undone = self.confirm(self.agent.send("/undo"), "The conversation went back")
        self.restart()
        self.agent.tap(undone := self.agent.says("Undid", after=undone), "Redo")
        self.confirm(undone, "conversation again", "Redo")
        self.check("undoing the undo, after a restart, brings the turn back", self.knows("figs") == (True, True))
        self.check_figures("two forks", is_whole=True)

        self.agent.command("/restart", "Restarting")
        self.check("/restart keeps the session", self.knows("plums") == (True, True))
        self.agent.command("/new", "new session")
        calls, menu = self.model.calls, self.agent.command("/sessions", "Which session?")
        rows = menu["reply_markup"]["inline_keyboard"]
        self.agent.tap(menu, next(row[0]["text"] for row in rows if not row[0]["text"].startswith("●")))
        recap = visible_text(self.agent.says("Resumed", after=menu))
        self.check(f"a recap, with no call: {recap!r}", "heard: plums" in recap and self.model.calls == calls)
        self.end()

    def hand_over(self, other):
        SUBSCRIBE[self.name](self.model.url, self.variables)
        self.variables |= AGENTS[other].configure(self.model.url, AGENTS[other].model)
        self.model.quota = MockQuota(10, int(time.time()) + LOGIN_SECONDS)
        self.start()
        self.say("apples")
        self.order("mock run touch walnut.txt")
        self.model.quota = MockQuota(100, int(time.time()) + WINDOW_SECONDS)
        paused = self.agent.send("mock say one")
        offer = self.agent.says("Another agent can go on", after=paused)
        behind = self.agent.send("mock say two")
        self.model.quota = None  # The mock has one quota for all agents.
        self.agent.tap(offer, f"Continue with {other}")
        notice = self.agent.says(f"{other} goes on here", after=offer)["text"]
        self.check(f"asks no less: {notice}", "Read" in notice)
        self.agent.reply_to(behind)
        answers = [each["text"] for each in self.agent.sent if each.get("text", "").endswith((": one", ": two"))]
        self.check("the prompts that waited run once, in order", [each[-3:] for each in answers] == ["one", "two"])
        told = self.model.last_request
        self.check("with one recap", told.count("taking over") == 1 and "apples" in told and "?? walnut.txt" in told)
        self.restart()
        status = self.agent.command("/status", "Session: ")
        self.check("the choice outlasts a restart", status["text"].startswith(other) and self.say("pears"))

        time.sleep(max(0, paused["date"] + WINDOW_SECONDS - time.time()))
        self.agent.tap(self.agent.says("has been reset", after=offer), f"Back to {self.name}")
        self.agent.says(f"{self.name} goes on here", after=status)
        self.say("figs")
        told = self.model.last_request
        self.check("it returns to its session, with a recap", "tool_result" in told and "heard: pears" in told)
        self.check_budget()
        self.end()

    def restart(self):
        self.end()
        self.start()

    def confirm(self, after, news, verb="Undo"):
        question = self.agent.says(f"{verb} the turn", after=after)
        self.agent.tap(question, verb)
        self.agent.says(news, after=question)
        return question

    def knows(self, word):
        """Whether the next prompt comes with the first turn, and with one that made a file."""
        self.say(word)
        return "say apples" in self.model.last_request, "run touch walnut" in self.model.last_request

    def check_budget(self):
        """The restart may end Codex before it has reported its call for a title."""
        self.settle()
        budget, bill = self.budget(), self.model.dollars
        holds = is_near(budget, bill, min(each.dollars for each in self.model.bill))
        self.check(f"the budget has both agents' calls: {budget} of ${bill:.4f}", holds)
