"""Turns: a prompt is queued once, claimed by one generation, and finished together with its answer."""

from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.credentials import Generation
from bridge.leader.store.operations import Operation, OperationKind
from bridge.leader.store.turns import StoredTurn, TurnState
from bridge.protocol.methods import FinishTurn
from bridge.protocol.parts import replying
from routing.callers import Caller
from routing.calls import Call, Json
from routing.failures import Reason, Refusal, invalid
from routing.reconcile import Progress

# What a message has besides its content.
_ENVELOPE = ("message_id", "from", "chat", "date", "message_thread_id", "is_topic_message")


class Turns:
    def __init__(self, dispatcher: Dispatcher, mailroom: Inbox, budgets: Budgets) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._mailroom = mailroom
        self._budgets = budgets

    def queue(self, caller: Caller, update_ids: tuple[int, ...]) -> int:
        """Moves messages from the inbox into one turn, so that they are in exactly one of the two."""
        seat_id, first = caller.seat.id, min(update_ids)
        if self._store.inbox.is_restored(seat_id):
            raise invalid("a backup was restored, so those ids may now name other messages; poll again first")
        if not self._store.turns.made_from(seat_id, first):
            updates = [self._store.inbox.take(seat_id, update_id) or {} for update_id in sorted(set(update_ids))]
            if not all("message" in update for update in updates):
                raise invalid("a turn is made of messages that are still unconfirmed in this follower's inbox")
            messages = [self._store.inbox.as_last_edited(seat_id, update["message"]) for update in updates]
            self._store.turns.queue(seat_id, first, messages)
            # With nothing ahead of it, it will be running before anyone could see that it was queued.
            if self.running(seat_id):
                self._dispatcher.wake(seat_id)
        turn = self._store.turns.made_from(seat_id, first)
        assert turn
        return turn.id

    def claim(self, caller: Caller) -> Json | None:
        """The running turn, or else the oldest queued one, which starts running unless a cap is reached."""
        seat_id = caller.seat.id
        self._store.turns.take_restored_mark(seat_id)
        if not self.running(seat_id) and (queued := self._store.turns.oldest(seat_id, TurnState.QUEUED)):
            if pause := self._budgets.pause_of(seat_id):
                self._budgets.notices.explain_wait(caller.seat, pause)
                self._dispatcher.wake(seat_id)
            else:
                self._move(seat_id, queued, TurnState.RUNNING, caller.generation)
        return _described(turn) if (turn := self.running(seat_id)) else None

    def finish(self, caller: Caller, command: FinishTurn, parts: list[Call]) -> bool:
        seat_id = caller.seat.id
        turn = self._store.turns.get(seat_id, command.turn_id)
        answer = Operation(seat_id, OperationKind.POST, caller.role, Progress(len(parts)), caller.generation)
        if self._store.turns.take_restored_mark(seat_id):
            self._dispatcher.enqueue(answer, parts)
        elif turn is None or turn.generation != caller.generation:
            raise Refusal(Reason.STALE_HANDLE, "that turn was not claimed by this attachment")
        elif turn.state == TurnState.RUNNING:
            self._dispatcher.enqueue(answer, replying(parts, self._prompt_id(seat_id, turn)))
            if command.paused:
                self._queue_again(seat_id, turn, command.resume_with)
            else:
                self._move(seat_id, turn, TurnState.FAILED if command.failed else TurnState.DONE, caller.generation)
                if command.failed and command.retryable:
                    self._offer_retry(seat_id, turn, "It will not be run again unless you ask.", ring=False)
        return True

    def unfinished(self, seat_id: int) -> list[Json]:
        states = (TurnState.RUNNING, TurnState.QUEUED)
        return [_described(turn) for state in states for turn in self._store.turns.all_in(seat_id, state)]

    def running(self, seat_id: int) -> StoredTurn | None:
        return self._store.turns.oldest(seat_id, TurnState.RUNNING)

    def drop(self, seat_id: int, turn_id: int) -> bool:
        turn = self._store.turns.get(seat_id, turn_id)
        if turn and turn.state == TurnState.QUEUED:
            self._move(seat_id, turn, TurnState.DROPPED, None)
        return turn is not None and turn.state in (TurnState.QUEUED, TurnState.DROPPED)

    def amend(self, seat_id: int, edited: Json) -> None:
        for turn in self._store.turns.all_in(seat_id, TurnState.QUEUED):
            amended = [edited if each["message_id"] == edited["message_id"] else each for each in turn.messages]
            if amended != turn.messages:
                self._store.turns.amend(turn.id, amended)

    def retry(self, seat_id: int, turn_id: int) -> bool:
        turn = self._store.turns.get(seat_id, turn_id)
        if turn is None or turn.state not in (TurnState.INTERRUPTED, TurnState.FAILED):
            return False
        self._move(seat_id, turn, TurnState.QUEUED, None)
        self._mailroom.signal(seat_id, "turn_ready", {})
        return True

    def interrupt(self, generation: Generation) -> None:
        if turn := self.running(generation.seat_id):
            self._move(generation.seat_id, turn, TurnState.INTERRUPTED, generation.id)
            text = "⚠️ The follower stopped before it finished this. It will not be run again unless you ask."
            self._offer_retry(generation.seat_id, turn, text, ring=True)

    def _queue_again(self, seat_id: int, turn: StoredTurn, words: str | None) -> None:
        """As the oldest, it runs first when the pause is over. Until then the owner can drop it like any other."""
        if words:
            envelope = {key: value for key, value in turn.messages[-1].items() if key in _ENVELOPE}
            self._store.turns.amend(turn.id, [envelope | {"text": words}])
        self._move(seat_id, turn, TurnState.QUEUED, None)
        self._mailroom.signal(seat_id, "turn_ready", {})

    def _move(self, seat_id: int, turn: StoredTurn, state: TurnState, generation: str | None) -> None:
        self._store.turns.move(turn.id, state, generation)
        self._dispatcher.wake(seat_id)

    def _offer_retry(self, seat_id: int, turn: StoredTurn, text: str, *, ring: bool) -> None:
        buttons = [[("Retry", f"retry:{turn.id}")]]
        self._dispatcher.notify(seat_id, text, buttons, reply_to=self._prompt_id(seat_id, turn), ring=ring)

    def _prompt_id(self, seat_id: int, turn: StoredTurn) -> int | None:
        """The message to reply to, if it is in the thread where the reply will go."""
        message_id: int = turn.messages[-1]["message_id"]
        target = self._dispatcher.target(seat_id)
        owned = target and self._store.ownership.message(target.chat_id, message_id)
        return message_id if target and owned and owned.thread_id == target.thread_id else None


def _described(turn: StoredTurn) -> Json:
    return {"id": turn.id, "state": turn.state, "messages": turn.messages}
