"""Takes a real agent through every way that it has of spending, and sets each figure against the mock's bill."""

from contextlib import suppress

import psutil

from bridge.sandbox.rig import eventually
from tools.agent_setups import AGENTS, FAST, OWN_TELEMETRY, WEBSOCKETS
from tools.agent_trial import ROOMY_CAP, Trial, trial


def check_bills(name):
    """A cancel marks a session for good, so a kill has a trial of its own."""
    for variant in ("", *AGENTS[name].variants):
        with trial(Bills, name, variant) as bills:
            bills.spend_in_every_way()
            bills.cancel()
        with trial(Bills, name, variant) as bills:
            bills.kill()


class Bills(Trial):
    def begin(self):
        self.rig.run_json("budget", "--daily", ROOMY_CAP)
        self.start()
        self.order("mock say apples and pears")
        if self.real.has_titles:
            self.check("it has asked for a title", eventually(self.side_dollars))
        self.check_all("a first turn")

    def spend_in_every_way(self):
        self.begin()
        if self.variant == FAST:
            self.check("its calls are fast", any(charge.is_fast for charge in self.model.bill))
        if self.variant == OWN_TELEMETRY:
            self.check("the user's own collector still gets its events", self.model.telemetry_posts)
        if self.variant == WEBSOCKETS:
            self.check("its calls go over WebSockets", self.model.socket_calls > len(self.model.bill))
        if self.real.has_subagents:
            answer = self.order("mock delegate 1")
            self.check("a subagent has run", self.model.obeyed["task loop 1"] == 2)
            self.check("its words are not in the answer", answer.count("heard") <= 1)
            self.check_all("a subagent")
        self.compact()
        if self.real.has_worktrees:
            self.order("mock move 1")
            self.check("it has moved to a worktree", (self.project / ".claude/worktrees/side").is_dir())
            self.check_all("a worktree move")
        self.end()
        self.start()
        self.order("mock loop 1 after a restart")
        self.check_all("a restart")

    def compact(self):
        calls = len(self.model.bill)
        replies = [self.order(prompt) for prompt in self.real.compaction]
        has_summary = len(self.model.bill) - calls > sum(prompt.startswith("mock") for prompt in self.real.compaction)
        self.check("it has compacted, with no warning", has_summary and "⚠️" not in str(replies))
        self.check_all("a compaction")

    def cancel(self):
        prompt = self.hang()
        self.agent.send("/stop")
        self.agent.reply_to(prompt)
        self.check_figures("a cancel")
        self.order("mock say figs")
        self.check_figures("the next turn")

    def kill(self):
        """Claude then goes on from the total of the process before."""
        self.begin()
        self.end()
        self.start()
        self.order("mock loop 1 before a kill")
        self.settle()
        prompt = self.hang()
        for process in self.agent.descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.agent.reply_to(prompt)
        self.check_figures("a kill")
        self.order("mock loop 1 after a kill")
        self.check_figures("the next turn")

    def hang(self):
        prompt = self.agent.send("mock hang")
        eventually(lambda: self.model.obeyed["mock hang"])
        return prompt

    def check_all(self, after):
        self.check_figures(after, is_whole=self.is_witnessed)
