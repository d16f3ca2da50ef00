"""Shows a turn's state as a reaction on its prompt: silent, and only ever the newest."""

from bridge.leader.outbound.job import retry_until_stored
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.turns import TurnState
from bridge.telegram.api import Transport
from routing.calls import Accepted, Call, Outcome, Rejected

# Bots may react only with emoji from a fixed list, which has no tick and no cross.
REACTIONS: dict[str, str] = {
    TurnState.QUEUED: "👀",
    TurnState.RUNNING: "👨\u200d💻",
    TurnState.DONE: "👌",
    TurnState.FAILED: "💔",
    TurnState.INTERRUPTED: "💔",
    TurnState.DROPPED: "🙈",
}


def mark_turn(dispatcher: Dispatcher, seat_id: int, transport: Transport) -> Outcome | None:
    store = dispatcher.store
    turn, target = store.turns.unshown(seat_id), dispatcher.target(seat_id)
    if turn is None or target is None:
        return None
    message_id, outcome = turn.messages[-1]["message_id"], None
    owned = store.ownership.message(target.chat_id, message_id)
    if owned and owned.seat_id == seat_id:
        reaction = [{"type": "emoji", "emoji": REACTIONS[turn.state]}]
        params = {"chat_id": target.chat_id, "message_id": message_id, "reaction": reaction}
        outcome = transport.call(Call("setMessageReaction", params))
    if isinstance(outcome, Accepted | Rejected | None):
        retry_until_stored(lambda: store.turns.mark_shown(turn))
    return outcome
