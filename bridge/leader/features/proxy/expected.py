"""What Telegram would answer to a call that is stored, as far as that can be known before it is sent."""

from bridge.telegram.html import MAX_RAW_BYTES, MarkupError, parse_html
from routing.calls import ApiCall, Json
from routing.contents import LIVE_LOCATION, POINT, VENUE
from routing.failures import invalid
from routing.stand_ins import file_id_for

MAX_LENGTH = {"text": 4096, "caption": 1024}
_FRAME = {"width": 0, "height": 0}
# The fields that libraries insist on, for each kind of file.
_FILE_FIELDS: dict[str, Json] = {
    "live_photo": _FRAME | {"duration": 0},
    "photo": _FRAME,
    "document": {},
    "video": _FRAME | {"duration": 0},
    "animation": _FRAME | {"duration": 0},
    "audio": {"duration": 0},
    "voice": {"duration": 0},
    "video_note": {"duration": 0, "length": 0},
    "sticker": _FRAME | {"type": "regular", "is_animated": False, "is_video": False},
}
_POLL_DEFAULTS = {"is_closed": False, "is_anonymous": True, "type": "regular", "allows_multiple_answers": False}
# For each method, the parameters that it cannot do without, and what Telegram says of one that is missing.
_POINT = {"latitude": "latitude is empty", "longitude": "longitude is empty"}
_REQUIRED = {
    **dict.fromkeys(("sendLocation", "sendVenue", "editMessageLiveLocation"), _POINT),
    "sendContact": {key: f'parameter "{key}" is required' for key in ("phone_number", "first_name")},
    "sendPoll": {"options": "can't parse options JSON object", "question": "text must be non-empty"},
    "sendLivePhoto": {key: f"there is no {key.replace('_', ' ')} in the request" for key in ("live_photo", "photo")},
}


def is_predictable(call: ApiCall) -> bool:
    """Only Telegram knows what a die shows, or how a poll ended."""
    return call.method not in ("sendDice", "stopPoll")


def contents_of(call: ApiCall) -> list[Json]:
    """The parameters of each message that the call makes or changes. Refuses what Telegram is known to refuse."""
    params: Json = call.params | {name: "" for name in call.uploads if name in _FILE_FIELDS}
    if call.method in ("sendMessage", "editMessageText") and not params.keys() & {"text", "rich_message"}:
        raise invalid("message text is empty")
    for key, problem in _REQUIRED.get(call.method, {}).items():
        if key not in params:
            raise invalid(problem)
    if call.method == "sendVenue":
        return [{"title": "", "address": ""} | params]
    if call.method in ("copyMessages", "forwardMessages"):
        return [{} for _ in params["message_ids"]]
    if call.method in ("sendMediaGroup", "editMessageMedia"):
        items = media if isinstance(media := params.get("media", []), list) else [media]
        if not items:
            raise invalid('parameter "media" is required')
        return [_with_words(item | {item.get("type", ""): item.get("media", "")}) for item in items]
    return [_with_words(params)]


def surely_fits(content: Json) -> bool:
    """Only Telegram can tell whether long Markdown does, and a program that streams may wait to be told."""
    return all(len(content.get(key, "").strip()) <= limit for key, limit in MAX_LENGTH.items())


def message_fields(content: Json, message_id: int) -> Json:
    """All but where it is, who sent it and when."""
    kept = ("text", "entities", "caption", "caption_entities")
    fields: Json = {"message_id": message_id} | {key: content[key] for key in kept if key in content}
    if "inline_keyboard" in content.get("reply_markup", {}):
        fields["reply_markup"] = content["reply_markup"]
    if kind := next((kind for kind in _FILE_FIELDS if kind in content), None):
        file_id = file_id_for(message_id)
        file = {"file_id": file_id, "file_unique_id": file_id, **_FILE_FIELDS[kind]}
        return fields | {kind: [file] if kind == "photo" else file}
    if "question" in content:
        return fields | {"poll": _poll(content, message_id)}
    if "phone_number" in content:
        return fields | {"contact": _some(content, "phone_number", "first_name", "last_name", "vcard")}
    if "latitude" in content:
        place = {"location": _some(content, *LIVE_LOCATION)}
        venue = place | _some(content, *(key for key in VENUE if key not in POINT))
        return fields | place | ({"venue": venue} if "address" in content else {})
    return fields


def _with_words(content: Json) -> Json:
    """Markdown is left as it was written, since nothing here reads Telegram's dialect of it."""
    mode = content.get("parse_mode", "").lower()
    for key in MAX_LENGTH.keys() & content.keys():
        if len(content[key].encode(errors="replace")) > MAX_RAW_BYTES:
            raise invalid("text is too long")
        try:
            words = parse_html(content[key]).text if mode == "html" else content[key]
        except MarkupError as error:
            raise invalid(f"can't parse entities: {error}") from None
        if len(words.strip()) > MAX_LENGTH[key] and not mode.startswith("markdown"):
            raise invalid("message is too long" if key == "text" else "message caption is too long")
        content = content | {key: words.strip()}
    return content


def _poll(content: Json, message_id: int) -> Json:
    texts = (each.get("text", "") for each in content["options"])
    options = [{"persistent_id": str(index), "text": text, "voter_count": 0} for index, text in enumerate(texts)]
    counted = {"id": str(message_id), "options": options, "total_voter_count": 0}
    defaults = _POLL_DEFAULTS | {"allows_revoting": content.get("type") != "quiz", "members_only": False}
    if "correct_option_id" in content:
        content = {"correct_option_ids": [content["correct_option_id"]]} | content
    given = ("question", "description", "explanation", "correct_option_id", "correct_option_ids", "country_codes")
    return defaults | _some(content, *given, "open_period", "close_date", *defaults) | counted


def _some(content: Json, *keys: str) -> Json:
    return {key: content[key] for key in keys if key in content}
