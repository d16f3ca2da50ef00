"""The callers that wait for an operation's result."""

from dataclasses import dataclass, field
from functools import partial

from bridge.clock import Clock
from bridge.database.connection import Commits
from bridge.leader.messages import Reply
from bridge.leader.store.operations import Operation
from bridge.protocol.envelope import failure
from routing.calls import Json
from routing.failures import unavailable

REJOIN_SECONDS = 2.0


@dataclass
class Waiters:
    """Only the Profile actor changes who waits. A worker that finishes an operation only answers its caller."""

    commits: Commits
    clock: Clock
    _replies: dict[int, Reply] = field(default_factory=dict)
    # The views that the last leader's callers may come back for, and until when. Set before any actor starts.
    _expected: list[tuple[Operation, float]] = field(default_factory=list)

    def add(self, op_id: int, reply: Reply) -> None:
        self.answer(op_id, failure(unavailable("the same operation was asked for again", 409)))
        self.commits.after_commit(partial(self._replies.update, {op_id: reply}))

    def answer(self, op_id: int, envelope: Json) -> None:
        self.commits.after_commit(lambda: self._replies.get(op_id, Reply()).send(envelope))

    def unanswered(self) -> dict[int, Reply]:
        return {op_id: reply for op_id, reply in self._replies.items() if not reply.is_sent}

    def forget_answered(self) -> None:
        self._replies = self.unanswered()

    def expect_back(self, op: Operation) -> None:
        """Keeps a view's place in line for as long as its caller needs to find the new leader."""
        self._expected.append((op, self.clock.monotonic() + REJOIN_SECONDS))

    def expected_at(self, seat_id: int) -> list[Operation]:
        now = self.clock.monotonic()
        return [op for op, until in self._expected if op.seat_id == seat_id and now < until]
