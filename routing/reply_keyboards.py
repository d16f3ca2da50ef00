"""A reply keyboard would replace the keyboard of the whole chat, in every thread. So it is shown as inline buttons."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from routing.calls import Json
from routing.failures import invalid
from routing.params import decoded

# What a button's data starts with. No keyboard can type the first character, so no program's own data is likely to.
_SENDS_TEXT, _ASKS = "⌨text:", "⌨ask:"
# An inline row holds fewer buttons than a reply keyboard's.
MAX_IN_ROW = 8
_LOOKS = ("text", "style", "icon_custom_emoji_id")


class Pressed(NamedTuple):
    text: str
    # Whether it would have asked for a location, a contact or the like, which no inline button can.
    is_request: bool


def with_inline_keyboard(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Nothing is left to remove afterwards, so `remove_keyboard` is no markup at all."""
    markup = decoded("reply_markup", params.get("reply_markup") or None)
    if (
        not isinstance(markup, dict)
        or markup.get("inline_keyboard")
        or not markup.keys() & {"keyboard", "remove_keyboard"}
    ):
        return params
    rows = markup.get("keyboard") or []
    if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        raise invalid('field "keyboard" of the ReplyKeyboardMarkup must be an Array of Arrays')
    wrapped = [row[start : start + MAX_IN_ROW] for row in rows for start in range(0, len(row), MAX_IN_ROW)]
    inline = [[_inline(each, f"{y}:{x}") for x, each in enumerate(row)] for y, row in enumerate(wrapped)]
    return {**params, "reply_markup": {"inline_keyboard": inline} if inline else None}


def pressed_in(tap: Json) -> Pressed | None:
    """None for any other button. The words come from Telegram's copy of the message, never from the tap's data."""
    data = str(tap.get("data", ""))
    if not data.startswith((_SENDS_TEXT, _ASKS)):
        return None
    rows = tap["message"].get("reply_markup", {}).get("inline_keyboard", ())
    labels = (each["text"] for row in rows for each in row if each.get("callback_data") == data)
    return next((Pressed(label, data.startswith(_ASKS)) for label in labels), None)


def _inline(button: object, place: str) -> Json:
    given = button if isinstance(button, dict) else {"text": button}
    looks = {key: given.get(key) for key in _LOOKS}
    if given.get("web_app"):
        return looks | {"web_app": given["web_app"]}
    is_request = any(key.startswith("request_") and value not in (None, False) for key, value in given.items())
    return looks | {"callback_data": (_ASKS if is_request else _SENDS_TEXT) + place}
