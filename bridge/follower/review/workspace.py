"""What a review command has to work with: the agent's folder, its thread, and a say in when turns run."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from bridge.client.follower import Follower
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.review.git import Git
from bridge.follower.review.history import History
from bridge.protocol.views import View
from routing.utf16 import well_formed

QUESTION_SECONDS = 600


class TurnControl(Protocol):
    def held(self, command: str) -> AbstractContextManager[None]:
        """No turn starts inside it. Raises a `ThreadlineError` if one is running, or another command holds them."""

    def stoppable(self, stop: Callable[[], object]) -> AbstractContextManager[None]:
        """Inside it, the owner's /stop calls `stop`, which must not wait."""

    def take_back(self, turn_id: int | None, words: str, *, is_redo: bool) -> None:
        """The conversation loses that turn, or gets it back. Where it cannot, the agent is told the words."""


@dataclass(frozen=True, slots=True)
class Workspace:
    """Its methods wait for the leader. What they send has no token in it."""

    git: Git
    client: Follower
    secrets: Secrets
    turns: TurnControl
    open_history: Callable[[], History]

    @property
    def folder(self) -> Path:
        return self.git.folder

    def say(self, text: str) -> None:
        self.post(View(text))

    def post(self, view: View, file: tuple[str, bytes] | None = None, *, rings: bool = False) -> None:
        if file:
            file = (self.masked(file[0]), self.secrets.masked_bytes(file[1]))
        self.client.post(replace(view, text=self.masked(view.text)), file=file, silent=not rings)

    def ask(self, view: View, labels: list[str]) -> str | None:
        """The label that the owner tapped. None if the question expired."""
        view = replace(view, text=self.masked(view.text))
        index = self.client.ask(secrets.token_hex(8), view, labels, QUESTION_SECONDS, is_optional=True)
        return None if index is None else labels[index]

    def masked(self, text: str) -> str:
        return self.secrets.masked(well_formed(text))


@dataclass(frozen=True, slots=True)
class Commands:
    """A subclass has `OnCommand` and `OnTap` methods, and is listed in `commands.py`.

    Each call has a worker of its own and may block. A `ThreadlineError` that it raises is said in the thread.
    """

    workspace: Workspace
