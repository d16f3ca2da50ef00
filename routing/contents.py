"""The objects that a proxied call may hold: formatting, buttons, files, polls' options and rich messages."""

from typing import Any

from routing.calls import Json
from routing.failures import forbidden
from routing.params import Kind, array, boolean, decoded, file, integer, marker, number, record, text, tree
from routing.refusals import REFUSED_BUTTONS

_user = record(
    {"id": integer, "is_bot": boolean} | dict.fromkeys(("first_name", "last_name", "username", "language_code"), text)
)
entities = array(
    record(
        dict.fromkeys(("type", "url", "language", "custom_emoji_id", "date_time_format"), text)
        | dict.fromkeys(("offset", "length", "unix_time"), integer)
        | {"user": _user}
    )
)
link_preview = record(
    {"url": text}
    | dict.fromkeys(("is_disabled", "prefer_small_media", "prefer_large_media", "show_above_text"), boolean)
)
reactions = array(record(dict.fromkeys(("type", "emoji", "custom_emoji_id"), text)))
web_app = record({"url": text})


def formatted(name: str) -> dict[str, Kind]:
    """A text that has a parse mode and entities of its own."""
    return {name: text, f"{name}_parse_mode": text, f"{name}_entities": entities}


_ACTIONS: dict[str, Kind] = {
    "url": text,
    "callback_data": text,
    "web_app": web_app,
    "copy_text": record({"text": text}),
    "disabled": marker,
}


def _button_with(label: Kind) -> Kind:
    fields = record({"text": label, "style": text, "icon_custom_emoji_id": text} | _ACTIONS)

    def parse(name: str, value: Any) -> Json:
        parsed = fields(name, given := decoded(name, value))
        # Some libraries send every field, so an empty one counts only where the button has nothing else to do.
        asked = [key for key in REFUSED_BUTTONS if given.get(key) not in (None, False)]
        if asked and not parsed.keys() & _ACTIONS.keys():
            raise forbidden(REFUSED_BUTTONS[asked[0]])
        return parsed

    return parse


button = _button_with(text)

CAPTION: dict[str, Kind] = {"caption": text, "parse_mode": text, "caption_entities": entities}
VISUAL: dict[str, Kind] = {"show_caption_above_media": boolean, "has_spoiler": boolean}
# Telegram still reads the old name.
THUMBNAIL: dict[str, Kind] = {"thumbnail": file, "thumb": file}
FRAME = THUMBNAIL | {"duration": integer, "width": integer, "height": integer}
VIDEO = FRAME | VISUAL | {"cover": file, "start_timestamp": integer, "supports_streaming": boolean}
AUDIO = THUMBNAIL | {"duration": integer, "performer": text, "title": text}
DOCUMENT = THUMBNAIL | {"disable_content_type_detection": boolean}
POINT: dict[str, Kind] = {"latitude": number, "longitude": number}
LOCATION = POINT | {"horizontal_accuracy": number}
LIVE_LOCATION = LOCATION | dict.fromkeys(("live_period", "heading", "proximity_alert_radius"), integer)
VENUE = POINT | dict.fromkeys(
    ("title", "address", "foursquare_id", "foursquare_type", "google_place_id", "google_place_type"), text
)

_MEDIA = {"type": text, "media": file, "photo": file} | CAPTION | VIDEO | AUDIO | DOCUMENT
input_media = record(_MEDIA)
poll_media = record(_MEDIA | LOCATION | VENUE | {"url": text, "emoji": text})
_poll_option = record(formatted("text") | {"media": poll_media})


def poll_option(name: str, value: Any) -> Json:
    """Older programs give the text alone."""
    return _poll_option(name, {"text": value} if isinstance(value, str) else value)


_RICH_TEXT = """
    type text url name anchor_name reference_name expression unix_time date_time_format custom_emoji_id alternative_text
    email_address phone_number bank_card_number username hashtag cashtag bot_command
"""
_RICH_BLOCK = """
    blocks items cells caption credit summary size language value align valign colspan rowspan zoom width height
    is_open is_header is_bordered is_striped is_compact has_checkbox is_checked
"""
_rich_button = _button_with(tree(_RICH_TEXT.split(), {"user": _user}))
_blocks = tree(
    (_RICH_TEXT + _RICH_BLOCK).split(),
    dict.fromkeys(("photo", "video", "animation", "audio", "voice_note", "document"), input_media)
    | {"user": _user, "location": record(LIVE_LOCATION), "button": _rich_button, "buttons": array(_rich_button)},
)
rich_message = record(
    {"html": text, "markdown": text, "blocks": _blocks, "media": array(record({"id": text, "media": input_media}))}
    | dict.fromkeys(("is_rtl", "skip_entity_detection"), boolean)
)
