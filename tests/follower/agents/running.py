"""`threadline follower` with the scripted agent, as the end-to-end tests drive it."""

import json
import re
import sys
from contextlib import suppress

import psutil

from bridge.follower.agents.process.group import GUARD_NAME
from bridge.sandbox import scripted_agent
from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import said, signal_another_thread

# By its path, which spares each start the import of the sandbox.
AGENT = (sys.executable, "-I", scripted_agent.__file__)

# A real agent on a busy machine can take most of this.
START_SECONDS = 90
_PROGRESS = re.compile(r".* · started .*|(✅ Done|⏹ Stopped|⏸ Paused|⚠️ Cut short) · .*|⚠️ Cut short\.")


class Running:
    def __init__(self, rig, *options, name="coder", agent=AGENT, until="is ready", settings=None, **spawning):
        self.rig = rig
        if settings:
            rig.config["agents"] = settings
            rig.write_config()
        spawning.setdefault("cwd", rig.home.state.parent)  # In a checkout, each turn would take snapshots of it.
        options = options or ("--name", name)
        self.process = rig.spawn(*COMMAND, "follower", *options, "--", *agent, **spawning)
        eventually(lambda: until in self.output or self.process.poll() is not None, START_SECONDS)
        assert until in self.output, self.output
        self.thread = rig.chat.thread_named(name)

    @property
    def output(self):
        return self.rig.output_of(self.process)

    @property
    def descendants(self):
        """The agent's processes and the transcriber's, without their guards."""
        return [each for each in self._family() if not _is_guard(each)]

    @property
    def guards(self):
        return [each for each in self._family() if _is_guard(each)]

    @property
    def sent(self):
        """All but the thread's first message, and progress, which any turn may get on a busy machine."""
        messages = self.rig.chat.sent_by_bots(self.thread)
        return [each for each in messages if not (_is_greeting(each) or is_progress(each))]

    def progress(self, words):
        def find():
            messages = reversed(self.rig.chat.sent_by_bots(self.thread))
            return next((each for each in messages if is_progress(each) and words in each["text"]), None)

        return self.rig.sandbox.wait_for(find)

    @property
    def greetings(self):
        return [each for each in self.rig.chat.sent_by_bots(self.thread) if _is_greeting(each)]

    @property
    def rung(self):
        return [each for each in self.sent if each["message_id"] not in self.rig.chat.silent_ids]

    def send(self, text, **options):
        return self.rig.owner.say(self.rig.chat, text, self.thread, **options)

    def queue(self, text):
        return self.send(f"/queue {text}")

    def send_file(self, name, content, **options):
        return self.rig.owner.send_file(self.rig.chat, name, content, self.thread, **options)

    def said(self, words):
        return said(self.rig, self.thread, words)

    def says(self, words, after):
        """Waits for a message with these words that is newer than `after`, and is not the card."""
        return self._find(lambda each: each["message_id"] > after["message_id"] and words in visible_text(each))

    def command(self, text, words):
        return self.says(words, after=self.send(text))

    def replies_to(self, prompt):
        return [each for each in self.sent if _replied_to(each) == prompt["message_id"]]

    def reply_to(self, prompt):
        return self._find(lambda each: _replied_to(each) == prompt["message_id"])

    def ask(self, text):
        return visible_text(self.reply_to(self.send(text)))

    def session(self):
        return json.loads(self.ask("!session"))

    def start(self, text):
        """Returns once the agent is at work on it."""
        prompt = self.send(text)
        eventually(lambda: "\nStep: " in self.command("/status", "\nWaiting: ")["text"])
        return prompt

    def card(self, words):
        """The full card, which the owner asks for if the thread has the brief one."""
        if "/taskcard full" in self.any_card("")["text"]:
            self.command("/taskcard full", "The task card is full")
            self.any_card("/taskcard brief")
        return self.any_card(words)

    def any_card(self, words):
        return self.rig.sandbox.wait_for(
            lambda: next((each for each in self.sent if _is_card(each) and words in each["text"]), None)
        )

    def tap(self, message, label, person=None):
        """Returns what the tap was told."""
        tap_id = (person or self.rig.owner).tap(self.rig.chat, message, label)
        return eventually(lambda: self.rig.bot.taps[tap_id]).get("text", "")

    def assert_ends_on(self, signal_number):
        [agent], [guard] = self.descendants, self.guards
        signal_another_thread(self.process, signal_number)
        assert self.process.wait(10) == 0
        assert is_gone(agent) and is_gone(guard)

    def _family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def _find(self, is_wanted):
        return self.rig.sandbox.wait_for(
            lambda: next((each for each in self.sent if is_wanted(each) and not _is_card(each)), None)
        )


def labels(message):
    return [button["text"] for row in message["reply_markup"]["inline_keyboard"] for button in row]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_progress(message):
    return bool(_PROGRESS.fullmatch(message.get("text", "").partition("\n")[0]))


def _is_greeting(message):
    return message.get("text", "").startswith("👋")


def _is_guard(process):
    with suppress(psutil.NoSuchProcess):
        return GUARD_NAME in process.cmdline()
    return False


def _replied_to(message):
    return message.get("reply_to_message", {}).get("message_id")


def _is_card(message):
    return "/taskcard off" in message.get("text", "")
