"""A turn's progress: one silent message that keeps to the bottom of the thread, and stays as the turn's last line."""

from bridge.leader.feature import Component, OnHook, OnMethod
from bridge.leader.hooks import RestoringBackup, TurnLeft
from bridge.leader.messages import Admitted
from bridge.leader.store.cards import CardKind, CardTable
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol.methods import ShowProgress
from bridge.protocol.parts import view_parts
from routing.callers import Author

# For a follower that gave no last line of its own.
LAST_LINES = {TurnState.DONE: "✅ Done.", TurnState.QUEUED: "⏸ Paused."}
CUT_SHORT = "⚠️ Cut short."


class TurnProgress(Component):
    turns: TurnTable
    cards: CardTable

    @OnMethod(ShowProgress, is_for_followers_only=True)
    def show(self, params: ShowProgress, request: Admitted) -> bool:
        """False once the turn is over, so that no late update can say that it still runs."""
        seat_id = request.caller.seat.id
        turn = self.turns.get(seat_id, params.turn_id)
        if turn is None or turn.state != TurnState.RUNNING:
            return False
        kind = CardKind.LAST_LINE if params.is_last else CardKind.PROGRESS
        self.cards.put(seat_id, Author.FOLLOWER, _name(turn.id), request.parts[0].params, pin=False, kind=kind)
        self.outbox.wake(seat_id)
        return True

    @OnHook(TurnLeft)
    def end(self, event: TurnLeft) -> None:
        if self.cards.kind_of(event.seat_id, Author.FOLLOWER, name := _name(event.turn_id)) == CardKind.PROGRESS:
            [line] = view_parts(LAST_LINES.get(event.state, CUT_SHORT))
            self.cards.put(event.seat_id, Author.FOLLOWER, name, line.params, pin=False, kind=CardKind.LAST_LINE)

    @OnHook(RestoringBackup)
    def forget(self, _: RestoringBackup) -> None:
        """The backup's turns are not run again, so nothing would ever end their progress."""
        self.cards.forget_progress()


def _name(turn_id: int) -> str:
    return f"progress of turn {turn_id}"
