"""Does a job on a worker's thread. It keeps nothing in memory: whatever it learns goes to the store or the caller."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bridge.errors import StoreUnavailable
from bridge.leader.jobs import Job, Task
from bridge.leader.messages import DirectCall, DirectDownload
from bridge.leader.outbound.cards import CardSender
from bridge.leader.outbound.operations import OperationSender, refusal_for
from bridge.leader.outbound.threads import Threads
from bridge.leader.outbound.turn_marks import TurnMarks
from bridge.leader.store import Store
from bridge.telegram.api import Transport
from routing.calls import Accepted, NotSent, Outcome, Rejected, Throttled, Unknown
from routing.failures import Refusal, try_later


@dataclass
class Sender:
    operation_sender: OperationSender
    card_sender: CardSender
    turn_marks: TurnMarks
    store: Store
    threads: Threads

    def __post_init__(self) -> None:
        # After an actor restarts, two jobs for one slot can be granted. These make them take turns.
        self._locks: dict[tuple[int, bool], threading.Lock] = {}
        self._doers: dict[Task, Callable[[int, Transport], Outcome | None]] = {
            Task.OPEN_THREAD: self.threads.open,
            Task.OPERATION: self.operation_sender.advance,
            Task.REPOST_CARD: self.card_sender.repost,
            Task.ACKNOWLEDGE: self.turn_marks.acknowledge,
            Task.END_CARD: self.card_sender.end,
            Task.UPDATE_PROGRESS: self.card_sender.advance_progress,
            Task.MARK_TURN: self.turn_marks.show,
            Task.UPDATE_CARD: self.card_sender.advance,
            Task.TIDY: partial(self.operation_sender.advance, is_background=True),
            Task.PIN_CARD: self.card_sender.pin,
        }

    def run(self, job: Job, transport: Transport) -> Outcome | None:
        """None if nothing was left to send."""
        if isinstance(job.work, DirectCall):
            return self.run_direct(job.work, transport)
        for task in job.work:
            is_for_answers = task in (Task.OPEN_THREAD, Task.OPERATION)
            with self._locks.setdefault((job.seat_id, is_for_answers), threading.Lock()):
                if outcome := self._doers[task](job.seat_id, transport):
                    return outcome
        return None

    def run_direct(self, work: DirectCall | DirectDownload, transport: Transport) -> Outcome | None:
        outcome = None
        try:
            if work.caller:
                self.store.credentials.check_valid(work.caller)
            if isinstance(work, DirectDownload):
                outcome = transport.download(work.file_path)
                work.reply.succeed(_result_of(outcome))
            else:
                outcome = transport.call(work.call)
                work.reply.succeed(self._answer_to(work, outcome))
        except Refusal as refusal:
            work.reply.refuse(refusal)
        except StoreUnavailable as error:
            work.reply.refuse(error.refusal)
        return outcome

    def _answer_to(self, work: DirectCall, outcome: Outcome) -> object:
        if work.call.is_status and not isinstance(outcome, Accepted | Rejected):
            return True  # It would be worth nothing late, so it counts as shown.
        found, caller = _result_of(outcome), work.caller
        if not (caller and isinstance(found, dict)):
            return found
        # The caller may use the files that the answer names, and download the one that has a path.
        with self.store.transaction():
            self.store.ownership.add_files(caller.seat.id, caller.role, found)
            if isinstance(path := found.get("file_path"), str):
                return found | {"file_path": self.store.ownership.add_download(caller.seat.id, path)}
        return found


def _result_of(outcome: Outcome) -> object:
    match outcome:
        case Accepted(result):
            return result
        case Throttled(seconds):
            raise try_later(seconds)
        case Unknown(cause):
            raise refusal_for(NotSent(cause))  # These calls are safe to repeat.
        case _:
            raise refusal_for(outcome)
