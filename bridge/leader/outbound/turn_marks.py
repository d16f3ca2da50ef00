"""Shows a turn's state as a reaction on its prompt: silent, and only ever the newest."""

from msgspec import Struct

from bridge.leader.jobs import retry_until_stored
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.store import Store
from bridge.leader.store.turns import StoredTurn, TurnState
from bridge.telegram.api import Transport
from routing.calls import Accepted, ApiCall, Outcome, Rejected

# Bots may react only with emoji from a fixed list, which has no tick and no cross.
SEEN = "👀"
# Any other state is only seen. That a turn runs or is done, its progress and its answer say.
REACTIONS: dict[str, str] = {
    TurnState.STEERED: "✍",
    TurnState.FAILED: "💔",
    TurnState.INTERRUPTED: "💔",
    TurnState.DROPPED: "🙈",
}


class TurnMarks(Struct):
    store: Store
    outbox: Outbox

    def acknowledge(self, seat_id: int, transport: Transport) -> Outcome | None:
        return self._mark(seat_id, self.store.turns.unacknowledged(seat_id), transport)

    def show(self, seat_id: int, transport: Transport) -> Outcome | None:
        return self._mark(seat_id, self.store.turns.unshown(seat_id), transport)

    def _mark(self, seat_id: int, turn: StoredTurn | None, transport: Transport) -> Outcome | None:
        target = self.outbox.target(seat_id)
        if turn is None or target is None:
            return None
        message_id, outcome = turn.messages[-1]["message_id"], None
        owned = self.store.ownership.message(target.chat_id, message_id)
        if owned and owned.seat_id == seat_id and _is_news(turn):
            reaction = [{"type": "emoji", "emoji": REACTIONS.get(turn.state, SEEN)}]
            params = {"chat_id": target.chat_id, "message_id": message_id, "reaction": reaction}
            outcome = transport.call(ApiCall("setMessageReaction", params))
        if isinstance(outcome, Accepted | Rejected | None):
            retry_until_stored(lambda: self.store.turns.mark_shown(turn))
        return outcome


def _is_news(turn: StoredTurn) -> bool:
    if turn.shown_state is None:
        return turn.state != TurnState.DONE
    return REACTIONS.get(turn.shown_state) != REACTIONS.get(turn.state)
