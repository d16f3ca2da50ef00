"""Recognises the messages that Telegram's apps made of one press of Send."""

from routing.calls import Json
from routing.utf16 import utf16_length
from routing.words import is_typed

# Telegram's apps cut a paste at a line or a word, anywhere in the second half of a message's 4096 units.
FULL_LENGTH = 2048
# A backlog arrives all at once, and then only the dates tell gestures apart.
MAX_GAP_SECONDS = 2


def is_full_length(message: Json) -> bool:
    return utf16_length(message.get("text", "")) >= FULL_LENGTH


def is_same_album(last: Json, message: Json) -> bool:
    return "media_group_id" in last and last["media_group_id"] == message.get("media_group_id")


def follows_closely(last: Json, message: Json) -> bool:
    return last.get("from") == message.get("from") and bool(message["date"] - last["date"] <= MAX_GAP_SECONDS)


def continues(last: Json, message: Json) -> bool:
    """Whether it is more of an album, more of a long paste, or a forward after its comment or another forward."""
    is_more = "forward_origin" in message or (is_full_length(last) and is_typed(message))
    return is_same_album(last, message) or (is_more and follows_closely(last, message))
