"""Finds the messages that one gesture made: an album, a paste that Telegram split, a forward with its comment."""

from routing.calls import Json
from routing.commands import is_command
from routing.gestures import follows_closely, is_full_length, is_same_album
from routing.queued_prompts import is_queued_prompt
from routing.words import is_typed

WINDOW_SECONDS = 0.3
# The rest of an album or a paste is already on its way, but may be held up.
LONG_WINDOW_SECONDS = 1.5
# Half of what one poll returns, since a gesture stays unconfirmed until it is whole.
MAX_MESSAGES = 50


class GestureCollector:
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


def _belong_together(last: Json, message: Json) -> bool:
    if is_same_album(last, message):
        return True
    if not follows_closely(last, message) or is_queued_prompt(last) or is_queued_prompt(message):
        return False
    # Two typed messages are two thoughts, however close together a phone delivers them.
    return is_full_length(last) or not (
        is_command(last) or is_command(message) or (is_typed(last) and is_typed(message))
    )
