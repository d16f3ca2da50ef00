"""Runs a real agent with no permission settings: its first message, its briefing, a file, and effort and speed."""

import re
from pathlib import Path

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import labels
from tools.agent_setups import write
from tools.agent_trial import Trial, trial

# For those that seldom ask: the mode that each starts in, and the one to tap.
MODES = {"claude": ("Auto", "Manual"), "codex": ("Auto review", "Workspace access")}
SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/config.toml"}


def check_defaults(name):
    with trial(Defaults, name) as defaults:
        defaults.run()


class Defaults(Trial):
    def run(self):
        write(".claude", "settings.json", {})
        self.variables.pop("INITIAL_AGENT_MODE", None)
        self.start()
        [greeting] = eventually(self.greeting_ids)
        self.check_briefing("a new session")
        self.send_file()
        if self.name in MODES:
            self.change_mode(*MODES[self.name])
            self.effort_and_speed()
        else:
            self.restart()
        self.check("greets once", all(each == greeting for each in self.greeting_ids()))
        self.end()

    def greeting_ids(self):
        return [each["message_id"] for each in self.agent.greetings]

    def restart(self):
        self.end()
        self.start()
        self.check_briefing("a resumed session")

    def check_briefing(self, where):
        self.say(where)
        self.check(f"is told of the phone once, in {where}", self.model.last_request.count("on a phone") == 1)

    def send_file(self):
        """In the way that the briefing says."""
        (path := self.project / "report.txt").write_text("all green")
        command = re.search(r"run: (.*? send --file) PATH", self.model.last_request)
        self.order(f"mock run {command[1]} {path}" if command else f"mock send {path}")
        files = [self.rig.bot.files[each["document"]["file_id"]] for each in self.agent.sent if "document" in each]
        self.check("sends a file", [file.content for file in files] == [b"all green"])

    def change_mode(self, own, careful):
        [greeting] = eventually(lambda: self.agent.greetings)
        is_silent = greeting["message_id"] in self.rig.chat.silent_ids
        self.check(f"greets silently, with {labels(greeting)}", is_silent and f"mode is {own}: “" in greeting["text"])
        if self.name == "codex":  # Claude's Auto has its checks made by Anthropic's server, and without it asks.
            self.agent.ask("mock run touch unasked")
            self.check("does not ask in its own mode", (self.project / "unasked").exists())
        self.agent.tap(greeting, careful)
        self.agent.says("Later sessions start in it too", after=greeting)
        self.agent.command("/new", "new session")
        prompt = self.agent.send("mock run touch asked")
        self.agent.says("Allow this?", after=prompt)
        self.check("after a tap it asks, in a new session too", not (self.project / "asked").exists())
        self.agent.send("/stop")
        self.agent.reply_to(prompt)

    def effort_and_speed(self):
        self.agent.command("/effort high", "effort is now")
        self.agent.command("/speed on", "speed is now On")
        self.check_request("as chosen", is_fast=True)
        self.restart()
        self.check_request("after a restart", is_fast=True)
        self.agent.command("/new", "new session")
        self.check_request("in a new session", is_fast=False)
        settings = (Path.home() / SETTINGS[self.name]).read_text()
        self.check("its own settings are as they were", not re.search("(?i)fast|effort", settings))

    def check_request(self, when, *, is_fast):
        self.say(when)
        last = next(charge for charge in reversed(self.model.bill) if not charge.is_side_call)
        holds = '"effort": "high"' in self.model.last_request and last.is_fast == is_fast
        self.check(f"{when}, effort is high and speed is {'on' if is_fast else 'off'}", holds)
