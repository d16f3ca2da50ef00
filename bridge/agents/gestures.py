"""Finds the messages that one gesture made: an album, a paste that Telegram split, a forward with its comment."""

from routing.calls import Json
from routing.commands import is_command
from routing.words import is_typed

WINDOW_SECONDS = 0.3
# The rest of an album or a paste is already on its way, but may be held up.
LONG_WINDOW_SECONDS = 1.5
# Telegram's apps cut a paste at a line or a word, anywhere in the second half of a message's 4096 units.
FULL_LENGTH = 2048
# A backlog arrives all at once, and then only the dates tell gestures apart.
MAX_GAP_SECONDS = 2
# Half of what one poll returns, since a gesture stays unconfirmed until it is whole.
MAX_MESSAGES = 50


class Gatherer:
    """Methods return the update ids of a gesture that has become whole, or none."""

    def __init__(self) -> None:
        self.update_ids: tuple[int, ...] = ()
        self.deadline = 0.0
        self._last: Json = {}

    def add(self, update_id: int, message: Json, now: float) -> tuple[int, ...]:
        joins = 0 < len(self.update_ids) < MAX_MESSAGES and _belong_together(self._last, message)
        whole = () if joins else self.close()
        self.update_ids, self._last = (*self.update_ids, update_id), message
        may_continue = "media_group_id" in message or is_full_length(message)
        window = LONG_WINDOW_SECONDS if may_continue else 0 if is_command(message) else WINDOW_SECONDS
        self.deadline = now + window
        return whole

    def close_if_due(self, now: float) -> tuple[int, ...]:
        return self.close() if now >= self.deadline else ()

    def close(self) -> tuple[int, ...]:
        whole, self.update_ids = self.update_ids, ()
        return whole


def is_full_length(message: Json) -> bool:
    return len(message.get("text", "").encode("utf-16-le", "surrogatepass")) // 2 >= FULL_LENGTH


def _belong_together(last: Json, message: Json) -> bool:
    if "media_group_id" in last and last["media_group_id"] == message.get("media_group_id"):
        return True
    if last.get("from") != message.get("from") or message["date"] - last["date"] > MAX_GAP_SECONDS:
        return False
    # Two typed messages are two thoughts, however close together a phone delivers them.
    return is_full_length(last) or not (
        is_command(last) or is_command(message) or (is_typed(last) and is_typed(message))
    )
