"""Runs a TurnRecorder on a worker of its own, and sees to it that neither a prompt nor an answer waits long for it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from actors.follower.leader_calls import LeaderCalls
from actors.follower.workers import SerialWorker
from bridge.client.turns import Turn
from bridge.follower.review.change_line import change_line
from bridge.follower.review.recorder import TurnChanges, TurnRecorder
from bridge.follower.review.workspace import Workspace
from bridge.protocol.views import View

# After this the answer goes, and the line about its changes follows in a message of its own.
ANSWER_WAIT_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class PendingLine:
    """What the line under an answer is made of, which other workers are still finding out."""

    seconds: float
    cost: Future[str]
    changes: Future[TurnChanges | None] = field(default_factory=Future)

    def wait(self) -> View | None:
        with suppress(TimeoutError):
            self.changes.result(ANSWER_WAIT_SECONDS)
        return None if self.changes.cancel() else self.view(self.changes.result())

    def view(self, changes: TurnChanges | None) -> View | None:
        if not changes:
            return None
        with suppress(TimeoutError):
            return change_line(changes, self.seconds, self.cost.result(ANSWER_WAIT_SECONDS))
        return change_line(changes, self.seconds)


class TurnSnapshots:
    def __init__(self, workspace: Workspace, calls: LeaderCalls) -> None:
        self._workspace = workspace
        self._calls = calls
        self._recorder = TurnRecorder(workspace.open_history)
        self._worker = SerialWorker(calls.console.fail)

    def recover(self, on_recorded: Callable[[], object]) -> None:
        self._worker.put(self._recover)
        self._worker.put(on_recorded)
        self._worker.put(self._recorder.warm_up)

    def begin(self, turn: Turn, on_taken: Callable[[], object]) -> None:
        self._worker.put(self._recorder.begin, turn.id, self._workspace.masked(turn.text), time.time(), on_taken)

    def note_alive(self) -> None:
        self._worker.put(self._recorder.note_alive)

    def discard(self) -> None:
        self._worker.put(self._recorder.discard)

    def end(self, line: PendingLine, on_recorded: Callable[[], object]) -> None:
        self._worker.put(self._end, line, time.time(), on_recorded)

    # The worker runs what follows.

    def _recover(self) -> None:
        if changes := self._recorder.recover():
            line = change_line(changes)
            self._post(View(f"The interrupted turn changed: {line.text}", reply_markup=line.reply_markup))

    def _end(self, line: PendingLine, ended_at: float, on_recorded: Callable[[], object]) -> None:
        changes = self._recorder.end(ended_at)
        on_recorded()
        if line.changes.set_running_or_notify_cancel():
            line.changes.set_result(changes)
        elif view := line.view(changes):
            self._post(view)
        if changes:
            self._recorder.prune_if_due()

    def _post(self, view: View) -> None:
        self._calls.send(self._workspace.post, view)
