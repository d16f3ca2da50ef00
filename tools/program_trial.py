"""Plays the owner to one of other people's programs, either straight at the sandbox or through `threadline run`."""

import asyncio
import re
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from bridge.client.link import RemoteLink
from bridge.follower.run.serving import proxied
from bridge.sandbox.rig import COMMAND, Rig

PATIENCE = 60
# What the leader adds to a thread: its greeting, and the choice made on a reply keyboard.
LEADERS_OWN = ("🧵 This is the thread", "👉 ")
REPLY_BUTTON = "⌨"


@dataclass
class Trial:
    rig: Rig
    chat: object
    thread: int | None
    process: object
    folder: Path

    def say(self, text, *, until=None):
        self._act(until, self.rig.owner.say, self.chat, text, self.thread)

    def send(self, name, content, *, until, kind="document"):
        self._act(until, self.rig.owner.send_file, self.chat, name, content, self.thread, kind=kind)

    def tap(self, label, *, until=None):
        message = next(each for each in reversed(self._messages()) if label in _buttons(each).values())
        data = next(data for data, text in _buttons(message).items() if text == label)
        return self._act(until, self.rig.owner.send_tap, self.chat, message, data)

    def press(self, label, *, until):
        """A reply keyboard's button, which at Telegram is only a way to type."""
        (self.tap if self.thread else self.say)(label, until=until)

    def vote(self, option, *, until):
        message = next(each for each in reversed(self._messages()) if "poll" in each)
        self._act(until, self.rig.owner.vote, self.chat, message, option)

    def expect(self, words, more_than=0):
        try:
            self.rig.sandbox.wait_for(lambda: self._count(words) > more_than, PATIENCE)
        except TimeoutError:
            output = self.rig.output_of(self.process)[-3000:]
            raise SystemExit(f"FAILED  the chat never showed {words!r}:\n{self.shown()}\n{output}") from None

    def shown(self):
        """What the program has put in the chat, without ids or clocks."""
        own = (each for each in self._messages() if not each.get("text", "").startswith(LEADERS_OWN))
        return re.sub(r"\b\d+s\b", "…s", "\n".join(map(self._describe, own)))

    def settled(self, seconds=3.0):
        """A program may still tidy up after its answer."""
        before = None
        while before != (before := self.shown()):
            time.sleep(seconds)
        return before

    def _act(self, until, act, *args, **kwargs):
        before = until and self._count(until)
        result = act(*args, **kwargs)
        if until:
            self.expect(until, before)
        return result

    def _count(self, words):
        return self.shown().count(words)

    def _messages(self):
        return self.chat.sent_by_bots(self.thread)

    def _describe(self, message):
        file = message.get("document") or message.get("photo", [None])[-1]
        stored = file and self.chat.bots[0].files[file["file_id"]].content
        replied_to, poll = message.get("reply_to_message"), message.get("poll")
        parts = {
            "text": message.get("text") or message.get("caption"),
            "marks": [(each["type"], each["length"]) for each in message.get("entities", ())],
            "buttons": [text for data, text in _buttons(message).items() if not data.startswith(REPLY_BUTTON)],
            "file": file and (file.get("file_name"), len(stored), stored[:40]),
            "album": "media_group_id" in message,
            "poll": poll and (poll["question"], [each["text"] for each in poll["options"]], poll["type"]),
            "reply to": replied_to and replied_to.get("text", "a file").removeprefix("👉 "),
        }
        return " | ".join(f"{name}: {value}" for name, value in parts.items() if value)


def _buttons(message):
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    return {each.get("callback_data", ""): each["text"] for row in rows for each in row}


@contextmanager
def through_run(rig, name, command):
    with _running(rig, (*COMMAND, "run", name, "--", *command), {}) as (process, folder):
        thread = rig.sandbox.wait_for(lambda: rig.chat.thread_named(name), PATIENCE)
        yield Trial(rig, rig.chat, thread, process, folder)


@contextmanager
def direct(rig, command, flood=None):
    """With a bot of its own and no leader. The proxy only gives the sandbox Telegram's host name."""
    bot = rig.sandbox.add_bot(threaded=False, flood=flood)
    chat = rig.owner.chat_with(bot)
    chat.is_started = True
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        proxy = proxied(RemoteLink(f"{rig.sandbox.url}/bot{bot.token}"), bot.token, rig.environment, Path(scratch))
        environment = asyncio.run_coroutine_threadsafe(proxy.__aenter__(), loop).result()
        with _running(rig, command, environment | {"TELEGRAM_CHAT_ID": str(chat.id)}) as (process, folder):
            yield Trial(rig, chat, None, process, folder)
        asyncio.run_coroutine_threadsafe(proxy.__aexit__(None, None, None), loop).result()


@contextmanager
def _running(rig, command, environment):
    """Each time in the same, empty folder, since a program may say where it is."""
    folder = Path.home() / "work"
    folder.mkdir(exist_ok=True)
    process = rig.spawn(*command, env=environment, cwd=folder)
    try:
        yield process, folder
    finally:
        process.kill()
        process.wait()
        for path in (*folder.iterdir(), *Path.home().glob(".takopi/*")):
            with suppress(OSError):
                path.unlink()
