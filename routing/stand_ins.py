"""Stand-in ids, which a program is given for a send that is stored and has yet to reach Telegram.

The program knows that message, its file and its poll by the stand-in for good. So each call is translated on its way
out, and each result and update on its way in.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from routing.attachments import KINDS
from routing.calls import ApiCall, Json

# Far above any chat's own ids, and still within the 32 bits that libraries keep one in.
FIRST_ID = 2_000_000_000
_FILE_PREFIX = "stand-in-"
_FILE_KEYS = (*KINDS, "live_photo", "media", "cover", "thumbnail", "thumb", "file_id")
_MESSAGES = ("message", "reply_to_message", "pinned_message")


class RealIds(NamedTuple):
    message_id: int
    file_id: str | None


def file_id_for(stand_in: int) -> str:
    return f"{_FILE_PREFIX}{stand_in}"


def stand_in_of_file(file_id: str) -> int | None:
    digits = file_id.removeprefix(_FILE_PREFIX)
    return int(digits) if digits != file_id and digits.isdecimal() and len(digits) == len(str(FIRST_ID)) else None


def with_real_ids(call: ApiCall, find: Callable[[int], RealIds | None]) -> ApiCall:
    """An id whose send has failed is left as it is, and Telegram then says that it finds no such message or file."""

    def translated(node: Any, key: str) -> Any:
        if isinstance(node, dict):
            return {name: translated(value, name) for name, value in node.items()}
        if isinstance(node, list):
            return [translated(each, key) for each in node]
        if key in ("message_id", "message_ids") and type(node) is int and node >= FIRST_ID:
            return real.message_id if (real := find(node)) else node
        if isinstance(node, str) and key in _FILE_KEYS and (stand_in := stand_in_of_file(node)):
            return (real.file_id if (real := find(stand_in)) else None) or node
        return node

    real_call = ApiCall(call.method, translated(call.params, ""), call.uploads)
    if "message_ids" in call.params and call.creates_message:
        real_call = real_call.with_params(message_ids=sorted(real_call.params["message_ids"]))
    is_anchor_lost = real_call.params.get("reply_parameters", {}).get("message_id", 0) >= FIRST_ID
    return real_call.without("reply_parameters") if is_anchor_lost else real_call


def with_stand_ins(shown: Any, find: Callable[[int], int | None]) -> Any:
    """A result or an update. `find` gives the stand-in for a real message, if it has one."""
    if isinstance(shown, list):
        return [with_stand_ins(each, find) for each in shown]
    if not isinstance(shown, dict):
        return shown
    changed: Json = {key: with_stand_ins(shown[key], find) for key in _MESSAGES if key in shown}
    if type(shown.get("message_id")) is int and (stand_in := find(shown["message_id"])):
        changed["message_id"] = stand_in
        if "poll" in shown:
            changed["poll"] = shown["poll"] | {"id": str(stand_in)}
    return shown | changed
