"""Shows a turn's state as a reaction on its prompt: silent, and only ever the newest."""

from msgspec import Struct

from bridge.leader.jobs import retry_until_stored
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.store import Store
from bridge.leader.store.turns import TurnState
from bridge.telegram.api import Transport
from routing.calls import Accepted, ApiCall, Outcome, Rejected

# Bots may react only with emoji from a fixed list, which has no tick and no cross.
REACTIONS: dict[str, str] = {
    TurnState.QUEUED: "👀",
    TurnState.HELD: "👀",
    TurnState.STEERING: "👀",
    TurnState.STEERED: "✍",
    TurnState.RUNNING: "👨\u200d💻",
    TurnState.DONE: "👌",
    TurnState.FAILED: "💔",
    TurnState.INTERRUPTED: "💔",
    TurnState.DROPPED: "🙈",
}


class TurnMarks(Struct):
    store: Store
    outbox: Outbox

    def show(self, seat_id: int, transport: Transport) -> Outcome | None:
        turn, target = self.store.turns.unshown(seat_id), self.outbox.target(seat_id)
        if turn is None or target is None:
            return None
        message_id, outcome = turn.messages[-1]["message_id"], None
        owned = self.store.ownership.message(target.chat_id, message_id)
        if owned and owned.seat_id == seat_id:
            reaction = [{"type": "emoji", "emoji": REACTIONS[turn.state]}]
            params = {"chat_id": target.chat_id, "message_id": message_id, "reaction": reaction}
            outcome = transport.call(ApiCall("setMessageReaction", params))
        if isinstance(outcome, Accepted | Rejected | None):
            retry_until_stored(lambda: self.store.turns.mark_shown(turn))
        return outcome
