"""Takes real agents through a day's moves on a mock model, and checks their figures against what it billed.

    python -m tools.real_agents [NAME...]

It needs Linux, Node.js 22.19 or later, `unshare`, `ip`, tmux and the dev extras. Only the install has a network.
REAL_AGENTS_PREFIX names a folder where `npm install --prefix` has put the agents already.
"""

import json
import math
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bridge.cards.formats import count, money
from bridge.sandbox.rig import eventually
from bridge.usage.sessions import SESSION_READERS
from tests.agents.running import Running, is_gone
from tests.support import said
from tools.agent_setups import AGENTS
from tools.claude_terminal import claude_terminal
from tools.isolation import CHECKOUT, check, folder, npm_install, npm_variables, run_isolated
from tools.measuring import paired_rig
from tools.mock_model import CACHED, INPUT, OUTPUT, serve_model

NAMES = sys.argv[1:] or list(AGENTS)
ECHO_BOT = CHECKOUT / "tests" / "programs" / "ptb_bot.py"
# Dollars per million tokens of input, output and cache reads.
RATES = (3.0, 15.0, 0.3)
CALL_DOLLARS = ((INPUT - CACHED) * RATES[0] + OUTPUT * RATES[1] + CACHED * RATES[2]) / 1e6
# Long enough for an agent to write a call to its log.
LOG_SECONDS = 2
# Pi's adapter takes MCP servers and passes none on.
WITHOUT_MCP = {"pi"}
# Gemini's adapter has no such command, and Pi will not compact so short a session.
WITHOUT_COMPACT = {"gemini", "pi"}


class Trial:
    """One agent's steps, each of which starts where the last one ended."""

    def __init__(self, rig, model, name):
        self.rig, self.model, self.name = rig, model, name
        self.project = folder(Path.home(), f"{name}-shop")
        self.variables = AGENTS[name].configure(model.url, AGENTS[name].model) | {"TELEGRAM_BOT_TOKEN": rig.bot.token}
        self.agent = None
        self.desk_calls = 0

    def run(self):
        try:
            self.logged_out()
            self.start()
            for step in (self.prompt, self.approve, self.reject, self.stop, self.send_file, self.restart, self.resume):
                step()
            self.desk()
            self.account()
            self.terminal()
            self.compact()
        except (Exception, SystemExit):
            for message in self.agent.sent if self.agent else ():
                print(f"---\n{message.get('text')}")
            raise

    def logged_out(self):
        if not (key_variable := AGENTS[self.name].key_variable):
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
        self.check("no process of its has the token", self.rig.bot.token not in str([p.environ() for p in processes]))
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
        if not (command := AGENTS[self.name].at_the_desk):
            return
        on_card = int(re.search(r"calls (\d+)", self.agent.card("SESSION")["text"])[1])
        session_id = self.session_id()
        words = [word.format(session=session_id, prompt="mock say melons") for word in command.split()]
        subprocess.run(words, **self.at_the_desk(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
        self.desk_calls += 1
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

    def compact(self):
        if self.name not in WITHOUT_COMPACT:
            self.start()
            reply = self.agent.ask("/compact")
            self.check(f"/compact gets no warning: {reply}", "⚠️" not in reply)
            self.end()

    def account(self):
        calls = self.model.calls
        self.end()
        followed = calls - self.desk_calls
        if self.name not in SESSION_READERS:  # Of these, `usage` has only what a follower was charged.
            calls = followed
        groups = self.rig.run_json("usage", "--by", "source")["groups"]
        [used] = [group for group in groups if self.name in group.values()]
        found = [used[key] for key in ("calls", "fresh_input", "cache_read", "output", "cost_usd")]
        billed = [calls * each for each in (1, INPUT - CACHED, CACHED, OUTPUT, CALL_DOLLARS)]
        self.check(f"usage has the {calls} billed calls: {json.dumps(found)}", all(map(math.isclose, found, billed)))
        [cap] = self.rig.run_json("budget", "--daily", "100")["caps"]
        self.check(f"the budget has our {followed}", math.isclose(cap["spent_usd"], followed * CALL_DOLLARS))
        print(f"note    {self.name}: {self.model.side_calls} side calls are in no figure")

    def start(self):
        self.agent = Running(self.rig, name=self.name, agent=(self.name,), env=self.variables, cwd=self.project)

    def end(self):
        processes = self.agent.descendants
        self.agent.process.terminate()
        is_clean = self.agent.process.wait(15) == 0
        self.check("ends with all its processes", is_clean and eventually(lambda: all(map(is_gone, processes))))

    def session_id(self):
        return re.search(r"Session: (\S+)", self.agent.command("/status", "Session: ")["text"])[1]

    def at_the_desk(self):
        return {"cwd": self.project, "env": os.environ | self.variables | {"PWD": str(self.project)}}

    def say(self, word):
        return self.agent.ask(f"mock say {word}").endswith(f"heard: {word}")

    def ask_to_touch(self, name):
        prompt = self.agent.send(f"mock run touch {name}")
        question = self.agent.says("Allow this?", after=prompt)
        assert f"touch {name}" in question["text"] and not (self.project / name).exists()
        return prompt, question

    def check_card(self, calls):
        self.agent.card(f"calls {calls}\n")
        card = self.agent.card("% · 1.")["text"]
        figures = (f"tokens {count(calls * INPUT)} · out {count(calls * OUTPUT)}", f"~{money(calls * CALL_DOLLARS)}")
        [fill] = [line.partition(" · tokens")[0] for line in card.splitlines() if line.startswith("Context")]
        self.check(f"the card has {calls} calls, {', '.join(figures)}; {fill}", all(each in card for each in figures))

    def check(self, claim, holds):
        check(f"{self.name}: {claim}", holds)


def install(scratch):
    if prefix := os.environ.get("REAL_AGENTS_PREFIX"):
        (scratch / "node_modules").symlink_to(Path(prefix, "node_modules").resolve())
        return npm_variables(scratch)
    return npm_install(scratch, *(package for name in NAMES for package in AGENTS[name].packages))


def exercise(scratch):
    if "opencode" in NAMES:
        subprocess.run(["node", "postinstall.mjs"], cwd=scratch / "node_modules" / "opencode-ai", check=True)
    for name in NAMES:
        with serve_model() as model, paired_rig() as rig:
            rig.config["prices"]["models"] = {
                AGENTS[name].model: dict(zip(("input", "output", "cache_read"), RATES, strict=True))
            }
            rig.write_config()
            Trial(rig, model, name).run()


if __name__ == "__main__":
    if unknown := set(NAMES) - set(AGENTS):
        sys.exit(f"no such agent: {', '.join(unknown)}; choose from {', '.join(AGENTS)}")
    run_isolated(install, exercise)
