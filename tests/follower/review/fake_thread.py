"""Runs review commands on a real folder, with a script in place of the owner."""

from contextlib import contextmanager, nullcontext
from functools import partial

from bridge.follower.agents.process.environment import Secrets
from bridge.follower.review.commands import GROUPS
from bridge.follower.review.git import Git
from bridge.follower.review.history import History
from bridge.follower.review.workspace import Workspace
from bridge.home import Home
from bridge.protocol.declarations import OnCommand, declared
from bridge.telegram.html import parse_html
from tests.follower.review.scratch_repository import ENVIRONMENT


class FakeThread:
    def __init__(self, folder, name="coder", **variables):
        git = Git(folder, ENVIRONMENT | variables)
        self.workspace = Workspace(git, self, Secrets(), self, partial(History.open, git, Home.find(), name))
        self.taken_back = []
        self.said, self.files, self.prompts, self.stops = [], {}, [], []

    def send(self, text, *taps):
        """All that the command said. A tap is part of a label, or a function that returns one."""
        name, _, argument = text.removeprefix("/").partition(" ")
        handlers = {each.name: run for group in GROUPS for each, run in declared(group(self.workspace), OnCommand)}
        self.said, self._taps = [], list(taps)
        handlers[name](argument)
        assert not self._taps
        return "\n".join(self.said)

    def post(self, view, file=None, silent=False):
        if view.parse_mode == "html":
            parse_html(view.text)
        self.said.append(view.text)
        self.files.update([file] if file else [])

    def ask(self, _, view, labels, *rest, **manner):
        self.post(view)
        tap = self._taps.pop(0)
        wanted = tap() if callable(tap) else tap
        return next(index for index, label in enumerate(labels) if wanted in label)

    def queue_prompt(self, text):
        self.prompts.append(text)

    def take_back(self, turn_id, words, is_redo):
        self.taken_back.append((turn_id, words))

    def held(self, command):
        return nullcontext()

    @contextmanager
    def stoppable(self, stop):
        self.stops.append(stop)
        yield
