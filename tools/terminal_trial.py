"""What the trials of real terminals share: a leader, a mock model, terminals in tmux, and their threads."""

import json
import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, is_gone
from tools.agent_setups import AGENTS
from tools.claude_terminal import REDRAW_SECONDS
from tools.isolation import check, folder, fresh_home
from tools.measuring import paired_rig
from tools.mock_bill import price_list
from tools.mock_model import serve_model

PATIENCE = 60
RING_AFTER = 6
# Codex takes an Enter that comes any sooner for part of a paste.
PASTE_SECONDS = 0.3


def own_processes():
    """Those of this trial, whose home is its own."""
    found = psutil.process_iter(["environ", "cmdline"])
    return [each for each in found if (each.info["environ"] or {}).get("HOME") == str(Path.home())]


def await_process(*command):
    return eventually(lambda: [each for each in own_processes() if each.info["cmdline"] == list(command)], PATIENCE)[0]


class Screen:
    """One program in a pseudo-terminal."""

    def __init__(self, command, cwd, environment):
        self._socket, self._environment = Path(tempfile.mkdtemp(), "s"), environment
        self._tmux("new-session", "-d", "-x", "150", "-y", "60", "-c", cwd, *command)
        self.process = psutil.Process(int(self._tmux("display-message", "-p", "#{pane_pid}")))

    @property
    def text(self):
        return self._tmux("capture-pane", "-p")

    def shows(self, words):
        return eventually(lambda: words in self.text, PATIENCE)

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, words):
        shown = self.text.count(words)
        self.press("-l", words)
        eventually(lambda: self.text.count(words) > shown, PATIENCE)
        time.sleep(PASTE_SECONDS)

    def enter(self, line):
        self.type(line)
        self.press("Enter")

    def close(self):
        self._tmux("kill-server")

    def _tmux(self, *words):
        command = ["tmux", "-S", self._socket, *words]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True).stdout


class Thread(Running):
    """The phone's side of a terminal."""

    def __init__(self, rig, name):
        self.rig, self.thread = rig, eventually(lambda: rig.chat.thread_named(name), PATIENCE)

    @property
    def last(self):
        return max(self.rig.chat.messages.values(), key=lambda each: each["message_id"])

    @property
    def answers(self):
        """The mock's."""
        return [each for each in self.sent if "heard:" in visible_text(each) and "/taskcard" not in visible_text(each)]

    def hears(self, words, after=None):
        """Like `says`, with the patience that a real agent needs. Of several words, any will do."""
        wanted = (words,) if isinstance(words, str) else words

        def is_wanted(message):
            text = visible_text(message)
            is_newer = after is None or message["message_id"] > after["message_id"]
            return is_newer and "/taskcard" not in text and any(each in text for each in wanted)

        return eventually(lambda: next(filter(is_wanted, self.sent), None), PATIENCE)

    def now_shows(self, message):
        return visible_text(self.rig.chat.messages[message["message_id"]])

    def sees_desk_answer(self, question):
        return eventually(lambda: "Answered at the desk" in self.now_shows(question), PATIENCE)

    def is_silent(self, message):
        return message["message_id"] in self.rig.chat.silent_ids


def ask(desk, phone, order, dialog, words="Allow this?"):
    """Has the agent ask, and returns the phone's question once the desk can answer too."""
    before = phone.last
    desk.enter(order)
    desk.shows(dialog)
    time.sleep(REDRAW_SECONDS)  # A new dialog ignores keys for a moment.
    return phone.hears(words, before)


class TerminalTrial:
    def __init__(self, rig, model, stack):
        self.rig, self.model, self._stack = rig, model, stack
        self.screens, self.threads = [], []
        self.variables = {"TERM": "xterm-256color"}

    def project(self, name):
        project = folder(Path.home(), name)
        commit = "git init -q && git -c user.name=Trial -c user.email=trial@localhost commit -q --allow-empty -m Begin"
        subprocess.run(commit, shell=True, cwd=project, check=True)
        return project

    def configure(self, agent):
        """Points the agent at the mock model."""
        self.variables |= AGENTS[agent].configure(self.model.url, AGENTS[agent].model)

    def run(self, *words):
        return self.rig.run(*words, env=self.variables)

    def open(self, cwd, *command):
        screen = Screen(command, cwd, dict(os.environ) | self.rig.environment | self.variables)
        self._stack.callback(screen.close)
        self.screens.append(screen)
        return screen

    def at_end(self, work, *arguments):
        self._stack.callback(work, *arguments)

    def thread(self, name):
        self.threads.append(Thread(self.rig, name))
        return self.threads[-1]

    def follower_of(self, name):
        listed = self.rig.run_json("terminals", "list")["open"]
        return next(psutil.Process(each["pid"]) for each in listed if each["name"] == name)

    def check(self, claim, holds=True):
        """A claim that was waited for has raised already if it does not hold."""
        check(claim, holds)

    def dump(self):
        for screen in self.screens:
            print("=== screen", *filter(str.strip, screen.text.splitlines()), sep="\n")
        for thread in self.threads:
            print("=== thread", *(visible_text(each) for each in thread.sent[-12:]), sep="\n--- ")


@contextmanager
def terminal_trial():
    with fresh_home(), serve_model() as model, paired_rig() as rig, ExitStack() as stack:
        (rig.home.state / rig.config["prices"]["url"]).write_text(json.dumps(price_list()))
        rig.config["terminals"] = {"ring_after": RING_AFTER}
        rig.write_config()
        trial = TerminalTrial(rig, model, stack)
        stack.callback(trial.run, "terminals", "uninstall")
        try:
            yield trial
        except (Exception, SystemExit):
            trial.dump()
            raise


def check_kills(trial, first, second, second_name):
    """Of the leader, and then of the second terminal. The first is closed at the end."""
    (desk, phone), (other_desk, other_phone) = first, second
    leader = psutil.Process(trial.rig.leader.pid)
    leader.suspend()
    desk.enter("mock say hung")
    trial.check("the terminal works with the leader hung", desk.shows("heard: hung"))
    leader.kill()
    desk.enter("mock say killed")
    trial.check(
        "the thread catches up after a killed leader", phone.hears("heard: hung") and phone.hears("heard: killed")
    )

    follower = trial.follower_of(second_name)
    other_desk.process.send_signal(signal.SIGKILL)
    other_phone.hears("The terminal has closed")
    trial.check(
        "a killed terminal's thread says so, and its follower ends", eventually(lambda: is_gone(follower), PATIENCE)
    )
    desk.enter("/exit")
    phone.hears("The terminal has closed")
