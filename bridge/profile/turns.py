"""Turns: a prompt is queued once, claimed by one generation, and finished together with its answer."""

from bridge.outbound.dispatcher import Dispatcher
from bridge.outbound.parts import replying
from bridge.profile.commands import FinishTurn
from bridge.store.credentials import Generation
from bridge.store.outbox import Kind, Operation
from bridge.store.turns import Turn, TurnState
from routing.callers import Caller
from routing.calls import Call, Json
from routing.failures import Reason, Refusal, invalid
from routing.reconcile import Progress


class TurnDesk:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store

    def queue(self, caller: Caller, update_ids: tuple[int, ...]) -> int:
        """Moves messages from the inbox into one turn, so that they are in exactly one of the two."""
        seat_id, first = caller.seat.id, min(update_ids)
        if not self._store.turns.made_from(seat_id, first):
            updates = [self._store.inbox.take(seat_id, update_id) or {} for update_id in sorted(set(update_ids))]
            if not all("message" in update for update in updates):
                raise invalid("a turn is made of messages that are still unconfirmed in this follower's inbox")
            self._store.turns.queue(seat_id, first, [update["message"] for update in updates])
        turn = self._store.turns.made_from(seat_id, first)
        assert turn
        return turn.id

    def claim(self, caller: Caller) -> Json | None:
        """The running turn, or else the oldest queued one, which starts running."""
        turn = self.running(caller.seat.id)
        if turn is None and (turn := self._store.turns.oldest(caller.seat.id, TurnState.QUEUED)):
            self._store.turns.move(turn.id, TurnState.RUNNING, caller.stamp)
        return {"id": turn.id, "messages": turn.messages} if turn else None

    def finish(self, caller: Caller, command: FinishTurn, parts: list[Call]) -> bool:
        turn = self._store.turns.get(caller.seat.id, command.turn_id)
        if turn is None or turn.generation != caller.generation:
            raise Refusal(Reason.STALE_HANDLE, "that turn was not claimed by this attachment")
        if turn.state == TurnState.RUNNING:
            self._store.turns.move(turn.id, TurnState.FAILED if command.failed else TurnState.DONE, caller.stamp)
            answer = Operation(caller.seat.id, Kind.POST, caller.role, Progress(len(parts)), caller.generation)
            self._dispatcher.enqueue(answer, replying(parts, self._prompt_id(caller.seat.id, turn)))
        return True

    def running(self, seat_id: int) -> Turn | None:
        return self._store.turns.oldest(seat_id, TurnState.RUNNING)

    def interrupt(self, generation: Generation) -> None:
        if turn := self.running(generation.seat_id):
            self._store.turns.move(turn.id, TurnState.INTERRUPTED, generation.id)
            self._dispatcher.notify(
                generation.seat_id,
                "⚠️ The follower stopped before it finished this. It will not be run again unless you send it again.",
                reply_to=self._prompt_id(generation.seat_id, turn),
                ring=True,
            )

    def _prompt_id(self, seat_id: int, turn: Turn) -> int | None:
        """The message to reply to, if it is in the thread where the reply will go."""
        message_id: int = turn.messages[-1]["message_id"]
        target = self._dispatcher.target(seat_id)
        owned = target and self._store.ownership.message(target.chat_id, message_id)
        return message_id if target and owned and owned.thread_id == target.thread_id else None
