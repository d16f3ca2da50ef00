"""Hands a turn's progress to the leader, once the turn has lasted long enough to need any."""

import threading
import time
from pathlib import Path

from actors.follower.leader_calls import LeaderCalls
from bridge.client.turns import Turn
from bridge.follower.agents.outgoing import progress_message
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.steps import Steps
from bridge.protocol.views import View


class ProgressSender:
    """For the Agent's own thread."""

    def __init__(self, calls: LeaderCalls, folder: Path, after_seconds: float) -> None:
        self._calls = calls
        self._folder = folder
        self._after_seconds = after_seconds
        self._shown: View | None = None
        # Updates do not pile up while the leader is away.
        self._sending = threading.Lock()

    @property
    def is_shown(self) -> bool:
        return self._shown is not None

    def show(self, turn: Turn, steps: Steps, state: str) -> None:
        if time.time() - steps.began_at >= self._after_seconds:
            view = progress_message.running(turn.id, steps, state, self._folder)
            if view != self._shown and self._sending.acquire(blocking=False):
                self._shown = view
                self._calls.in_order.put(self._calls.attempt, turn.show_progress, view)
                self._calls.in_order.put(self._sending.release)

    def end(self, turn: Turn, steps: Steps, answer: Answer) -> None:
        if self._shown:
            self._shown = None
            view = progress_message.ended(turn.id, steps, answer, self._folder)
            self._calls.in_order.put(self._calls.attempt, turn.show_progress, view, is_last=True)
