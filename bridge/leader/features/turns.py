"""Turns: a prompt is queued once, claimed by one generation, and finished together with its answer."""

from bridge.leader.feature import Component, OnButton, OnHook, OnMethod, SpendCaps, Tap
from bridge.leader.hooks import GenerationEnded, MessageEdited, ReadyForTurns, TurnLeft, Unpairing
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.messages import Admitted
from bridge.leader.registry import Registry
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.questions import QuestionTable
from bridge.leader.store.turns import UNFINISHED, WAITING, StoredTurn, TurnState, TurnTable
from bridge.protocol import methods
from bridge.protocol.parts import replying
from bridge.protocol.results import TurnRecord
from routing.answers import answer_mark, as_edited
from routing.attachments import attachments_of
from routing.callers import Caller
from routing.commands import is_command
from routing.desk_turns import is_from_desk
from routing.failures import Reason, Refusal, invalid
from routing.queued_prompts import QUEUED_AS, is_queued_prompt

# What a message has besides its content.
_ENVELOPE = ("message_id", "from", "chat", "date", "message_thread_id", "is_topic_message", QUEUED_AS)


class Turns(Component):
    updates: InboxTable
    turns: TurnTable
    ownership: OwnershipTable
    questions: QuestionTable
    inbox: Inbox
    spend_caps: SpendCaps
    registry: Registry

    @OnMethod(methods.QueueTurn, is_for_followers_only=True)
    def queue(self, params: methods.QueueTurn, request: Admitted) -> int:
        return self._make_turn(request.caller, params.update_ids, may_steer=False).id

    @OnMethod(methods.SteerTurn, is_for_followers_only=True)
    def steer(self, params: methods.SteerTurn, request: Admitted) -> TurnRecord:
        return _record(self._make_turn(request.caller, params.update_ids, may_steer=True))

    @OnMethod(methods.SettleSteering, is_for_followers_only=True, is_done_once=True)
    def settle_steering(self, params: methods.SettleSteering, request: Admitted) -> bool:
        turn = self.turns.get(seat_id := request.caller.seat.id, params.turn_id)
        if turn is None or turn.state != TurnState.STEERING:
            return False
        self._move(seat_id, turn, TurnState(params.outcome), None)
        if not (running := self._running(seat_id)):
            self.inbox.signal(seat_id, "turn_ready", {})
        elif params.outcome == "steered":
            # So that the answer replies to it, and Retry does not lose the correction.
            self.turns.amend(running.id, [*running.messages, *turn.messages])
        return True

    @OnMethod(methods.HoldTurns, is_for_followers_only=True, is_done_once=True)
    def hold(self, params: methods.HoldTurns, request: Admitted) -> int:
        seat_id = request.caller.seat.id
        if params.behind_interrupted:
            turn_ids = self.turns.queued_behind_interrupted(seat_id)
        else:
            turn_ids = self.turns.queued_before(seat_id, params.before_update_id or self.updates.next_id(seat_id))
        for turn_id in turn_ids:
            self.turns.move(turn_id, TurnState.HELD, None)
        return len(turn_ids)

    @OnMethod(methods.ReleaseTurns, is_for_followers_only=True, is_done_once=True)
    def release(self, params: methods.ReleaseTurns, request: Admitted) -> int:
        seat_id = request.caller.seat.id
        held = [turn for turn in self.turns.all_in(seat_id, TurnState.HELD) if turn.id <= params.last_turn_id]
        for turn in held:
            if params.drop:
                self._move(seat_id, turn, TurnState.DROPPED, None)
            else:
                self._queue_again(seat_id, turn, None)
        return len(held)

    @OnMethod(methods.ClaimTurn, is_for_followers_only=True)
    def claim(self, _: methods.ClaimTurn, request: Admitted) -> TurnRecord | None:
        """The running turn, or else the oldest queued one, which starts running unless a cap is reached."""
        seat = request.caller.seat
        self.seats.take_unknown_turn(seat.id)
        self.registry.emit(ReadyForTurns(seat))
        # A message that is being steered may yet come back to the queue, ahead of the others.
        is_free = not (self._running(seat.id) or self.turns.oldest(seat.id, TurnState.STEERING))
        if is_free and (queued := self.turns.oldest(seat.id, TurnState.QUEUED)):
            if self.spend_caps.may_start_turn(seat):
                self.turns.move(queued.id, TurnState.RUNNING, request.caller.generation)
            self.outbox.wake(seat.id)
        return _record(turn) if (turn := self._running(seat.id)) else None

    @OnMethod(methods.FinishTurn, is_for_followers_only=True, is_done_once=True)
    def finish(self, params: methods.FinishTurn, request: Admitted) -> bool:
        caller, seat_id = request.caller, request.caller.seat.id
        turn = self.turns.get(seat_id, params.turn_id)
        if self.seats.take_unknown_turn(seat_id):
            self._post_answer(request, None)
        elif turn is None or turn.generation != caller.generation:
            raise Refusal(Reason.STALE_HANDLE, "that turn was not claimed by this attachment")
        elif turn.state == TurnState.RUNNING:
            self._post_answer(request, self._prompt_id(seat_id, turn))
            may_run_again = bool(params.resume_with) or not is_from_desk(turn.messages)
            if params.paused and may_run_again:
                self._queue_again(seat_id, turn, params.resume_with)
            else:
                self._move(seat_id, turn, TurnState.FAILED if params.failed else TurnState.DONE, caller.generation)
                if params.failed and params.retryable and may_run_again:
                    self._offer_retry(seat_id, turn, "It will not be run again unless you ask.", ring=False)
        return True

    @OnMethod(methods.ListTurns, is_for_followers_only=True)
    def unfinished(self, _: methods.ListTurns, request: Admitted) -> list[TurnRecord]:
        return [_record(turn) for turn in self.turns.all_in(request.caller.seat.id, *UNFINISHED)]

    @OnMethod(methods.DropTurn, is_for_followers_only=True, is_done_once=True)
    def drop(self, params: methods.DropTurn, request: Admitted) -> bool:
        turn = self.turns.get(seat_id := request.caller.seat.id, params.turn_id)
        if turn and turn.state in WAITING:
            self._move(seat_id, turn, TurnState.DROPPED, None)
        return turn is not None and turn.state in (*WAITING, TurnState.DROPPED)

    @OnButton("retry")
    def retry(self, tap: Tap, turn_id: int) -> str | None:
        turn = self.turns.get(tap.seat_id, turn_id)
        if turn is None or turn.state not in (TurnState.INTERRUPTED, TurnState.FAILED) or is_from_desk(turn.messages):
            return None
        self._queue_again(tap.seat_id, turn, None)
        return "Queued again, at your request."

    @OnHook(MessageEdited)
    def amend(self, event: MessageEdited) -> None:
        edited = event.arrival.body
        for turn in self.turns.all_in(event.seat_id, TurnState.STEERING, *WAITING) if event.seat_id else ():
            amended = [
                as_edited(each, edited) if each["message_id"] == edited["message_id"] else each
                for each in turn.messages
            ]
            if amended != turn.messages:
                self.turns.amend(turn.id, amended)

    @OnHook(GenerationEnded)
    def interrupt(self, event: GenerationEnded) -> None:
        seat_id = event.generation.seat_id
        for unsettled in self.turns.all_in(seat_id, TurnState.STEERING):
            self._move(seat_id, unsettled, TurnState.HELD, None)  # The agent may or may not have seen it.
        if turn := self._running(seat_id):
            self._move(seat_id, turn, TurnState.INTERRUPTED, event.generation.id)
            if is_from_desk(turn.messages):
                self.notices.say(seat_id, "⚠️ The terminal's follower stopped, so the rest of this turn is not shown.")
            else:
                text = "⚠️ The follower stopped before it finished this. It will not be run again unless you ask."
                self._offer_retry(seat_id, turn, text, ring=True)

    @OnHook(Unpairing)
    def drop_running(self, event: Unpairing) -> None:
        """Its answer has nowhere to go."""
        if turn := self._running(event.seat.id):
            self._move(event.seat.id, turn, TurnState.DROPPED, turn.generation)

    def _make_turn(self, caller: Caller, update_ids: tuple[int, ...], *, may_steer: bool) -> StoredTurn:
        """Moves messages from the inbox into one turn, so that they are in exactly one of the two."""
        seat_id, first = caller.seat.id, min(update_ids)
        if self.updates.is_restored(seat_id):
            raise Refusal(Reason.STALE_UPDATES, "a backup was restored, so those ids may name others; poll again first")
        if not self.turns.made_from(seat_id, first):
            updates = [self.updates.take(seat_id, update_id) or {} for update_id in sorted(set(update_ids))]
            if not all(updates):
                raise Refusal(Reason.STALE_UPDATES, "those ids are no longer in this follower's inbox; poll again")
            if not all("message" in update for update in updates):
                raise invalid("a turn is made of messages, and of no other kind of update")
            messages = [self.updates.as_last_edited(seat_id, update["message"]) for update in updates]
            # An agent may also ask between turns.
            waits_its_turn = is_command(messages[0]) or is_queued_prompt(messages[0])
            steers = may_steer and (answer_mark(messages) or (self._running(seat_id) and not waits_its_turn))
            self.turns.queue(seat_id, first, messages, TurnState.STEERING if steers else TurnState.QUEUED)
            # Plain words are steered at once and get a reaction for that, unless an open request makes them wait.
            is_asking = any(question.typed_answer for question in self.questions.open_at(seat_id))
            if not steers or is_asking or any(map(attachments_of, messages)):
                self.outbox.wake(seat_id)
        turn = self.turns.made_from(seat_id, first)
        assert turn
        return turn

    def _post_answer(self, request: Admitted, prompt_id: int | None) -> None:
        """A turn may be paused without a word."""
        caller = request.caller
        if request.parts:
            self.outbox.post(caller.seat.id, caller.role, replying(request.parts, prompt_id), caller.generation)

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
        if turn.state == TurnState.RUNNING:
            self.registry.emit(TurnLeft(seat_id, turn.id, state))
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
