"""Turns: a prompt is queued once, claimed by one generation, and finished together with its answer."""

from bridge.leader.feature import Component, OnButton, OnHook, OnMethod, SpendCaps, Tap
from bridge.leader.hooks import GenerationEnded, MessageEdited, ReadyForTurns, Unpairing
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.messages import Admitted
from bridge.leader.registry import Registry
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.turns import StoredTurn, TurnState, TurnTable
from bridge.protocol import methods
from bridge.protocol.parts import replying
from bridge.protocol.results import TurnRecord
from routing.failures import Reason, Refusal, invalid

# What a message has besides its content.
_ENVELOPE = ("message_id", "from", "chat", "date", "message_thread_id", "is_topic_message")


class Turns(Component):
    updates: InboxTable
    turns: TurnTable
    ownership: OwnershipTable
    inbox: Inbox
    spend_caps: SpendCaps
    registry: Registry

    @OnMethod(methods.QueueTurn, is_for_followers_only=True)
    def queue(self, params: methods.QueueTurn, request: Admitted) -> int:
        """Moves messages from the inbox into one turn, so that they are in exactly one of the two."""
        seat_id, first = request.caller.seat.id, min(params.update_ids)
        if self.updates.is_restored(seat_id):
            raise invalid("a backup was restored, so those ids may now name other messages; poll again first")
        if not self.turns.made_from(seat_id, first):
            updates = [self.updates.take(seat_id, update_id) or {} for update_id in sorted(set(params.update_ids))]
            if not all("message" in update for update in updates):
                raise invalid("a turn is made of messages that are still unconfirmed in this follower's inbox")
            messages = [self.updates.as_last_edited(seat_id, update["message"]) for update in updates]
            self.turns.queue(seat_id, first, messages)
            # With nothing ahead of it, it will be running before anyone could see that it was queued.
            if self._running(seat_id):
                self.outbox.wake(seat_id)
        turn = self.turns.made_from(seat_id, first)
        assert turn
        return turn.id

    @OnMethod(methods.ClaimTurn, is_for_followers_only=True)
    def claim(self, _: methods.ClaimTurn, request: Admitted) -> TurnRecord | None:
        """The running turn, or else the oldest queued one, which starts running unless a cap is reached."""
        seat = request.caller.seat
        self.seats.take_unknown_turn(seat.id)
        self.registry.emit(ReadyForTurns(seat))
        if not self._running(seat.id) and (queued := self.turns.oldest(seat.id, TurnState.QUEUED)):
            if self.spend_caps.may_start_turn(seat):
                self.turns.move(queued.id, TurnState.RUNNING, request.caller.generation)
            self.outbox.wake(seat.id)
        return _record(turn) if (turn := self._running(seat.id)) else None

    @OnMethod(methods.FinishTurn, is_for_followers_only=True, is_done_once=True)
    def finish(self, params: methods.FinishTurn, request: Admitted) -> bool:
        caller, seat_id = request.caller, request.caller.seat.id
        turn = self.turns.get(seat_id, params.turn_id)
        if self.seats.take_unknown_turn(seat_id):
            self.outbox.post(seat_id, caller.role, request.parts, caller.generation)
        elif turn is None or turn.generation != caller.generation:
            raise Refusal(Reason.STALE_HANDLE, "that turn was not claimed by this attachment")
        elif turn.state == TurnState.RUNNING:
            answer = replying(request.parts, self._prompt_id(seat_id, turn))
            self.outbox.post(seat_id, caller.role, answer, caller.generation)
            if params.paused:
                self._queue_again(seat_id, turn, params.resume_with)
            else:
                self._move(seat_id, turn, TurnState.FAILED if params.failed else TurnState.DONE, caller.generation)
                if params.failed and params.retryable:
                    self._offer_retry(seat_id, turn, "It will not be run again unless you ask.", ring=False)
        return True

    @OnMethod(methods.ListTurns, is_for_followers_only=True)
    def unfinished(self, _: methods.ListTurns, request: Admitted) -> list[TurnRecord]:
        states = (TurnState.RUNNING, TurnState.QUEUED)
        return [_record(turn) for state in states for turn in self.turns.all_in(request.caller.seat.id, state)]

    @OnMethod(methods.DropTurn, is_for_followers_only=True, is_done_once=True)
    def drop(self, params: methods.DropTurn, request: Admitted) -> bool:
        turn = self.turns.get(seat_id := request.caller.seat.id, params.turn_id)
        if turn and turn.state == TurnState.QUEUED:
            self._move(seat_id, turn, TurnState.DROPPED, None)
        return turn is not None and turn.state in (TurnState.QUEUED, TurnState.DROPPED)

    @OnButton("retry")
    def retry(self, tap: Tap, turn_id: int) -> str | None:
        turn = self.turns.get(tap.seat_id, turn_id)
        if turn is None or turn.state not in (TurnState.INTERRUPTED, TurnState.FAILED):
            return None
        self._queue_again(tap.seat_id, turn, None)
        return "Queued again, at your request."

    @OnHook(MessageEdited)
    def amend(self, event: MessageEdited) -> None:
        edited = event.arrival.body
        for turn in self.turns.all_in(event.seat_id, TurnState.QUEUED) if event.seat_id else ():
            amended = [edited if each["message_id"] == edited["message_id"] else each for each in turn.messages]
            if amended != turn.messages:
                self.turns.amend(turn.id, amended)

    @OnHook(GenerationEnded)
    def interrupt(self, event: GenerationEnded) -> None:
        seat_id = event.generation.seat_id
        if turn := self._running(seat_id):
            self._move(seat_id, turn, TurnState.INTERRUPTED, event.generation.id)
            text = "⚠️ The follower stopped before it finished this. It will not be run again unless you ask."
            self._offer_retry(seat_id, turn, text, ring=True)

    @OnHook(Unpairing)
    def drop_running(self, event: Unpairing) -> None:
        """Its answer has nowhere to go."""
        if turn := self._running(event.seat.id):
            self.turns.move(turn.id, TurnState.DROPPED, turn.generation)

    def _running(self, seat_id: int) -> StoredTurn | None:
        return self.turns.oldest(seat_id, TurnState.RUNNING)

    def _queue_again(self, seat_id: int, turn: StoredTurn, words: str | None) -> None:
        """As the oldest, it runs first. Until then the owner can drop it like any other."""
        if words:
            envelope = {key: value for key, value in turn.messages[-1].items() if key in _ENVELOPE}
            self.turns.amend(turn.id, [envelope | {"text": words}])
        self._move(seat_id, turn, TurnState.QUEUED, None)
        self.inbox.signal(seat_id, "turn_ready", {})

    def _move(self, seat_id: int, turn: StoredTurn, state: TurnState, generation: str | None) -> None:
        self.turns.move(turn.id, state, generation)
        self.outbox.wake(seat_id)

    def _offer_retry(self, seat_id: int, turn: StoredTurn, text: str, *, ring: bool) -> None:
        buttons = [[("Retry", f"retry:{turn.id}")]]
        self.notices.say(seat_id, text, buttons, reply_to=self._prompt_id(seat_id, turn), ring=ring)

    def _prompt_id(self, seat_id: int, turn: StoredTurn) -> int | None:
        """The message to reply to, if it is in the thread where the reply will go."""
        message_id: int = turn.messages[-1]["message_id"]
        target = self.outbox.target(seat_id)
        owned = target and self.ownership.message(target.chat_id, message_id)
        return message_id if target and owned and owned.thread_id == target.thread_id else None


def _record(turn: StoredTurn) -> TurnRecord:
    return TurnRecord(turn.id, turn.state, turn.messages)
