"""Takes a real agent through a day's moves, each of which starts where the last one ended."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from bridge.cards.formats import count
from bridge.known_agents import KNOWN_AGENTS
from bridge.sandbox.rig import eventually
from tests.support import said
from tools.agent_trial import ROOMY_CAP, Trial, is_near, trial
from tools.claude_terminal import claude_terminal
from tools.isolation import CHECKOUT
from tools.mock_bill import INPUT, OUTPUT, Charge

ECHO_BOT = CHECKOUT / "tests" / "programs" / "ptb_bot.py"
# Long enough for an agent to write a call to its log.
LOG_SECONDS = 2
# Pi's adapter takes MCP servers and passes none on, and Copilot takes none that is a command.
WITHOUT_MCP = {"pi", "copilot"}
# Copilot estimates its context in place of the model's count, and Qwen does not say how large its window is.
WITHOUT_CONTEXT_FIGURES = {"copilot", "qwen"}


def check_day(name):
    with trial(Day, name) as day:
        day.run()


def _environments(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            yield process.environ()


class Day(Trial):
    desk_calls = 0

    def run(self):
        self.logged_out()
        self.start()
        for step in (self.prompt, self.approve, self.reject, self.stop, self.send_file, self.restart, self.resume):
            step()
        self.desk()
        self.account()
        self.terminal()

    def logged_out(self):
        if not (key_variable := self.real.key_variable):
            return
        without_key = {name: value for name, value in self.variables.items() if name != key_variable}
        done = self.rig.run("follower", self.name, "--name", self.name, env=without_key)
        self.check("logged out, it exits and says how to log in", done.returncode == 1 and "to log in" in done.stderr)
        for variables, status in ((without_key, "failed"), (self.variables, "ok")):
            checks = json.loads(self.rig.run("doctor", "--json", env=variables).stdout)["checks"]
            [found] = [each for each in checks if each["check"] == self.name]
            self.check(f"doctor says: {found['detail']}", found["status"] == status)

    def prompt(self):
        echo = self.rig.run_json("key", "add", "echo")
        self.rig.spawn(sys.executable, str(ECHO_BOT), env={"BASE_URL": echo["base_url"], "TOKEN": echo["key"]})
        self.rig.owner.say(self.rig.chat, "oranges", echo["thread_id"])
        self.check("answers a prompt", self.say("apples"))
        said(self.rig, echo["thread_id"], "ptb: oranges")
        echoed = str(self.rig.chat.sent_by_bots(echo["thread_id"]))
        self.check("a stock bot beside it hears only its own", "apples" not in echoed)
        self.check("and so does the agent", "oranges" not in str([self.model.heard, self.agent.sent]))
        self.check("nothing is written outside a thread", not self.rig.chat.sent_by_bots(None))
        self.check_card(self.model.calls)

    def approve(self):
        prompt, question = self.ask_to_touch("approved")
        with suppress(TimeoutError):
            self.rig.sandbox.wait_for(lambda: f"calls {self.model.calls}\n" in self.agent.card("SESSION")["text"], 3)
            print(f"note    {self.name}: a call is reported before its tool has run")
        self.agent.tap(question, "✅")
        self.agent.reply_to(prompt)
        self.check("runs an approved command", (self.project / "approved").exists())

    def reject(self):
        prompt, question = self.ask_to_touch("rejected")
        self.agent.tap(question, "❌")
        self.agent.reply_to(prompt)
        self.check("does not run a rejected one", not (self.project / "rejected").exists())

    def stop(self):
        prompt = self.agent.send("mock hang")
        eventually(lambda: "mock hang" in self.model.obeyed)
        self.agent.send("/stop")
        self.check("stops in the middle of a call", self.agent.reply_to(prompt)["text"] == "⏹ Stopped.")
        self.check_card(self.model.calls)

    def send_file(self):
        if self.name in WITHOUT_MCP:
            return
        (path := self.project / "report.txt").write_text("all green")
        prompt = self.agent.send(f"mock send {path}")

        def files():
            return [self.rig.bot.files[each["document"]["file_id"]] for each in self.agent.sent if "document" in each]

        def questions():
            later = (each for each in self.agent.sent if each["message_id"] > prompt["message_id"])
            return [each for each in later if "Allow this?" in each.get("text", "")]

        self.rig.sandbox.wait_for(lambda: self.agent.replies_to(prompt) or questions())
        if questions():
            self.agent.tap(questions()[0], "✅")
        self.agent.reply_to(prompt)
        self.check("sends a file through threadline mcp", [file.content for file in files()] == [b"all green"])

    def restart(self):
        """The follower sleeps through the turn's last call, and is then killed along with the leader."""
        _, question = self.ask_to_touch("unwatched")
        calls, follower = self.model.calls, psutil.Process(self.agent.process.pid)
        processes = self.agent.descendants
        self.check("no process of its has the token", self.rig.bot.token not in str(list(_environments(processes))))
        self.agent.tap(question, "✅")
        eventually((self.project / "unwatched").exists)
        follower.suspend()
        eventually(lambda: self.model.calls > calls)
        time.sleep(LOG_SECONDS)
        for process in (follower, psutil.Process(self.rig.leader.pid), *processes):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.agent.process.wait()
        eventually(lambda: not self.rig.leader)
        self.rig.start_leader()
        self.start()
        self.check("keeps its session across a kill", self.say("pears") and "apples" in self.model.heard[-1])
        self.check_card(self.model.calls)

    def resume(self):
        earlier = self.model.calls
        self.agent.command("/new", "new session")
        self.check("forgets it at /new", self.say("plums") and "apples" not in self.model.heard[-1])
        self.check_card(self.model.calls - earlier)
        menu = self.agent.command("/sessions", "Which session?")
        [older] = [row[0]["text"] for row in menu["reply_markup"]["inline_keyboard"] if "●" not in row[0]["text"]]
        self.agent.tap(menu, older)
        self.agent.says("Resumed", after=menu)
        self.check("resumes it from /sessions", self.say("figs") and "apples" in self.model.heard[-1])
        self.check_card(earlier + 1)
        self.end()
        self.start()
        self.check("and after a clean restart", self.say("dates") and "figs" in self.model.heard[-1])
        self.check_card(earlier + 2)

    def desk(self):
        if not (command := self.real.at_the_desk):
            return
        on_card = int(re.search(r"calls (\d+)", self.agent.card("SESSION")["text"])[1])
        session_id = self.session_id()
        words = [word.format(session=session_id, prompt="mock say melons") for word in command.split()]
        subprocess.run(words, **self.at_the_desk(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
        self.desk_calls += 1
        time.sleep(KNOWN_AGENTS[self.name].time_rounding)
        self.check("takes in a turn from the desk", self.say("grapes") and "melons" in self.model.heard[-1])
        self.check_card(on_card + 2)
        notices = [each for each in self.agent.sent if "was used elsewhere" in each.get("text", "")]
        self.check("says so, that once only", len(notices) == 1)

    def terminal(self):
        """Claude's own interface holds the session, first while the follower runs and then as it starts."""
        if self.name != "claude":
            return
        self.start()
        command = ("claude-agent-acp", "--cli", "--resume", self.session_id())
        for word, restarts in (("limes", False), ("kiwis", True)):
            with claude_terminal(command, **self.at_the_desk()) as type_line:
                type_line(f"mock say {word}")
                if restarts:
                    self.end()
                prompt = self.agent.send(f"mock say after {word}")
                if restarts:
                    self.start()
                self.agent.says("open in another program", after=prompt)
                self.check("a prompt waits while a terminal has the session", not self.agent.replies_to(prompt))
            self.agent.reply_to(prompt)
            self.check("and then runs, with what was said there", f"heard: {word}" in self.model.heard[-1])
        self.end()

    def account(self):
        self.end()
        unseen = sum(each.dollars for each in self.model.bill if each.is_cut or each.is_side_call)
        followed = self.model.dollars - self.desk_calls * Charge(self.real.model).dollars
        budget, usage = self.budget("--daily", ROOMY_CAP), self.usage()
        self.check(f"the budget has our ${followed:.4f}: {budget}", is_near(budget, followed, unseen))
        billed = self.model.dollars
        self.check(f"usage has the ${billed:.4f} billed: {usage}", is_near(usage, billed, unseen))

    def session_id(self):
        return re.search(r"Session: (\S+)", self.agent.command("/status", "Session: ")["text"])[1]

    def at_the_desk(self):
        return {"cwd": self.project, "env": os.environ | self.variables | {"PWD": str(self.project)}}

    def ask_to_touch(self, name):
        prompt = self.agent.send(f"mock run touch {name}")
        question = self.agent.says("Allow this?", after=prompt)
        assert f"touch {name}" in question["text"] and not (self.project / name).exists()
        return prompt, question

    def check_card(self, calls):
        self.agent.card(f"calls {calls}\n")
        card = self.agent.card("Context" if self.name in WITHOUT_CONTEXT_FIGURES else "% · 1.")["text"]
        tokens = f"tokens {count(calls * INPUT)} · out {count(calls * OUTPUT)}"
        [fill] = [line.partition(" · tokens")[0] for line in card.splitlines() if line.startswith("Context")]
        self.check(f"the card has {calls} calls, {tokens}; {fill}", tokens in card)
