"""A seat's work that nobody waits for. It all shares one slot, in which each kind has its turn."""

from collections import deque
from functools import partial

from bridge.leader.outbound.cards import CardSender
from bridge.leader.outbound.job import Errand
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.outbound.turn_marks import mark_turn
from bridge.telegram.api import Transport
from routing.calls import Outcome
from routing.targets import Target


class BackgroundWork:
    def __init__(self, dispatcher: Dispatcher, cards: CardSender, operations: OperationSender, seat_id: int) -> None:
        self._store = dispatcher.store
        self._seat_id = seat_id
        self._errands = deque[Errand](
            partial(errand, seat_id)
            for errand in (partial(mark_turn, dispatcher), cards.advance, operations.tidy, cards.pin)
        )

    def is_waiting(self, target: Target) -> bool:
        store, seat_id = self._store, self._seat_id
        return bool(
            store.cards.stalest(seat_id, target)
            or store.turns.unshown(seat_id)
            or store.outbox.oldest_tidying(seat_id)
            or store.cards.unpinned(seat_id, target)
        )

    def advance(self, transport: Transport) -> Outcome | None:
        """Chooses only now, since the wait for a turn can be long."""
        for _ in range(len(self._errands)):
            errand = self._errands[0]
            self._errands.rotate(-1)
            if outcome := errand(transport):
                return outcome
        return None
