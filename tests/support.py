"""Small helpers that the end-to-end tests share."""

import os
import sys
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread

import psutil
import requests

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually


def texts(rig, thread_id, chat=None):
    return [visible_text(message) or None for message in (chat or rig.chat).sent_by_bots(thread_id)]


def said(rig, thread_id, words, chat=None, timeout=15):
    """Waits for the bot to say something with these words in it, and returns that message."""
    chat = chat or rig.chat
    return rig.sandbox.wait_for(
        lambda: next((each for each in chat.sent_by_bots(thread_id) if words in visible_text(each)), None), timeout
    )


def leader_thread(rig):
    return rig.chat.thread_named("Threadline")


def in_background(function, *args, **kwargs):
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def signal_another_thread(process, number):
    """As the kernel may do with any signal. Only Linux lets a test choose the thread."""
    threads = psutil.Process(process.pid).threads()
    os.kill(threads[1].id if sys.platform == "linux" else process.pid, number)


def follower_row(rig, name):
    return next(each for each in rig.call("listFollowers") if each["name"] == name)


def error_line(done, status=1):
    """The one line that a failed command printed."""
    lines = [line for line in done.stderr.splitlines() if not line.startswith("Started a leader")]
    assert (done.returncode, len(lines)) == (status, 1), done.stderr
    return lines[0]


def _http(verb, url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(verb, url, **{"timeout": 60} | options)


@dataclass
class StockBot:
    """A program that knows only the Bot API, its base URL and its key."""

    base_url: str
    key: str
    thread_id: int | None
    offset: int = 0

    @classmethod
    def add(cls, rig, name, **params):
        key = rig.call("addKey", name=name, **{"show_threads": True} | params)["key"]
        thread_id = None
        if rig.bot.threaded:
            thread_id = eventually(lambda: follower_row(rig, name)["thread_id"])
        return cls(rig.leader.url, key, thread_id)

    @property
    def url(self):
        return f"{self.base_url}/bot{self.key}"

    def request(self, method, **options):
        return _http("POST", f"{self.url}/{method}", **options)

    def download(self, path):
        return _http("GET", f"{self.base_url}/file/bot{self.key}/{path}")

    def attempt(self, method, /, **params):
        return self.request(method, json=params).json()

    def call(self, method, /, **params):
        envelope = self.attempt(method, **params)
        assert envelope["ok"], envelope
        return envelope["result"]

    def receive(self, count):
        """The next updates, each confirmed by the poll after it."""
        updates = []
        while len(updates) < count:
            batch = self.call("getUpdates", offset=self.offset, timeout=15, limit=count - len(updates))
            assert batch, "no update came"
            updates += batch
            self.offset = batch[-1]["update_id"] + 1
        return updates

    def heard(self, count):
        return [update["message"]["text"] for update in self.receive(count)]

    def pending(self):
        return self.call("getUpdates", offset=self.offset)


def settled(rig):
    """Waits until the leader has stored every update so far, and has nothing left to send."""
    rig.sandbox.wait_for(lambda: not len(rig.bot.updates) and rig.bot.updates.is_polled)
    eventually(lambda: not rig.call("getStatus")["outbox"])


def sends(rig, words=""):
    """Every attempt to send a message with these words, whatever became of it."""
    return [record for record in rig.bot.calls_to("sendMessage", "sendRichMessage") if holding(words)(record.params)]


def holding(words):
    return lambda params: words in params.text("text") + params.text("rich_message")


def long_text(*marks):
    """One paragraph, and so one message, for each mark."""
    return "\n\n".join(f"{mark} " + "word " * 700 + "end" for mark in marks)


def first_words(rig, thread_id):
    return [text.split()[0] for text in texts(rig, thread_id)]
