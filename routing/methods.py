"""The allowlist: every Bot API method that a follower may call, and every parameter that it may pass."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from routing.calls import ApiCall, Upload
from routing.failures import forbidden, invalid
from routing.params import Kind, array, boolean, chat_id, content, file, integer, record, resolve_files, text
from routing.reply_keyboards import with_inline_keyboard


class Effect(Enum):
    SEND = auto()  # Adds messages to the caller's target.
    CHANGE = auto()  # Acts on messages by id, which Telegram honours in any thread.
    STATUS = auto()  # Typing and drafts: worth nothing late.
    ANSWER_TAP = auto()
    GET_FILE = auto()
    GET_STICKERS = auto()  # For a whole-group key, which may then send them.
    LOCAL = auto()  # Answered by the leader for this follower alone. Telegram never hears of it.


class Method(Struct, frozen=True):
    name: str
    effect: Effect
    params: Mapping[str, Kind]


_button = record(
    dict.fromkeys(("text", "url", "callback_data", "style", "icon_custom_emoji_id"), text)
    | {"web_app": content, "copy_text": content, "disabled": content}
)
inline_keyboard = record({"inline_keyboard": array(array(_button))})
_reply_markup = record(
    {"inline_keyboard": array(array(_button)), "input_field_placeholder": text}
    | dict.fromkeys(("force_reply", "selective"), boolean)
)
_reply = record(
    {"message_id": integer, "chat_id": chat_id, "allow_sending_without_reply": boolean}
    | {"quote": text, "quote_parse_mode": text, "quote_entities": content, "quote_position": integer}
)

_THREAD: dict[str, Kind] = {"chat_id": chat_id, "message_thread_id": integer}
_MESSAGE: dict[str, Kind] = {"chat_id": chat_id, "message_id": integer}
_SEND = _THREAD | {
    "disable_notification": boolean,
    "protect_content": boolean,
    "message_effect_id": text,
    "reply_parameters": _reply,
    "reply_to_message_id": integer,
    "allow_sending_without_reply": boolean,
}
_MARKUP: dict[str, Kind] = {"reply_markup": _reply_markup}
_TEXT: dict[str, Kind] = {"text": text, "parse_mode": text, "entities": content}
_PREVIEW: dict[str, Kind] = {"link_preview_options": content, "disable_web_page_preview": boolean}
_CAPTION: dict[str, Kind] = {"caption": text, "parse_mode": text, "caption_entities": content}
_VISUAL: dict[str, Kind] = {"show_caption_above_media": boolean, "has_spoiler": boolean}
_FRAME: dict[str, Kind] = {"duration": integer, "width": integer, "height": integer, "thumbnail": file}
_VIDEO = _FRAME | _VISUAL | {"cover": file, "start_timestamp": integer, "supports_streaming": boolean}
_AUDIO: dict[str, Kind] = {"duration": integer, "performer": text, "title": text, "thumbnail": file}
_DOCUMENT: dict[str, Kind] = {"thumbnail": file, "disable_content_type_detection": boolean}
_MEDIA = _SEND | _MARKUP | _CAPTION
_LOCALE: dict[str, Kind] = {"scope": content, "language_code": text}

_input_media = record({"type": text, "media": file} | _CAPTION | _VIDEO | _AUDIO | _DOCUMENT)
_rich = record(
    {"html": text, "markdown": text, "blocks": content, "media": array(content)}
    | dict.fromkeys(("is_rtl", "skip_entity_detection"), boolean)
)

_TABLE: dict[Effect, dict[str, dict[str, Kind]]] = {
    Effect.SEND: {
        "sendMessage": _SEND | _MARKUP | _TEXT | _PREVIEW,
        "sendRichMessage": _SEND | _MARKUP | {"rich_message": _rich},
        "sendPhoto": _MEDIA | _VISUAL | {"photo": file},
        "sendDocument": _MEDIA | _DOCUMENT | {"document": file},
        "sendVideo": _MEDIA | _VIDEO | {"video": file},
        "sendAnimation": _MEDIA | _FRAME | _VISUAL | {"animation": file},
        "sendAudio": _MEDIA | _AUDIO | {"audio": file},
        "sendVoice": _MEDIA | {"voice": file, "duration": integer},
        "sendVideoNote": _SEND
        | _MARKUP
        | {"video_note": file, "duration": integer, "length": integer, "thumbnail": file},
        "sendSticker": _SEND | _MARKUP | {"sticker": file, "emoji": text},
        "sendMediaGroup": _SEND | {"media": array(_input_media)},
    },
    Effect.CHANGE: {
        "editMessageText": _MESSAGE | _MARKUP | _TEXT | _PREVIEW | {"rich_message": _rich},
        "editMessageCaption": _MESSAGE | _MARKUP | _CAPTION | {"show_caption_above_media": boolean},
        "editMessageMedia": _MESSAGE | _MARKUP | {"media": _input_media},
        "editMessageReplyMarkup": _MESSAGE | _MARKUP,
        "deleteMessage": _MESSAGE,
        "deleteMessages": {"chat_id": chat_id, "message_ids": array(integer)},
        "setMessageReaction": _MESSAGE | {"reaction": content, "is_big": boolean},
        "pinChatMessage": _MESSAGE | {"disable_notification": boolean},
        "unpinChatMessage": _MESSAGE,
    },
    Effect.STATUS: {
        "sendChatAction": _THREAD | {"action": text},
        "sendMessageDraft": _THREAD | _TEXT | {"draft_id": integer},
        "sendRichMessageDraft": _THREAD | {"draft_id": integer, "rich_message": _rich},
    },
    Effect.ANSWER_TAP: {
        "answerCallbackQuery": {"callback_query_id": text, "text": text, "url": text}
        | {"show_alert": boolean, "cache_time": integer}
    },
    Effect.GET_FILE: {"getFile": {"file_id": text}},
    Effect.GET_STICKERS: {"getStickerSet": {"name": text}},
    Effect.LOCAL: {
        "getMe": {},
        "getUpdates": dict.fromkeys(("offset", "limit", "timeout"), integer) | {"allowed_updates": array(text)},
        "getWebhookInfo": {},
        "deleteWebhook": {"drop_pending_updates": boolean},
        "setMyCommands": _LOCALE | {"commands": array(content)},
        "getMyCommands": _LOCALE,
        "deleteMyCommands": _LOCALE,
        "setMyName": {"name": text, "language_code": text},
        "setMyDescription": {"description": text, "language_code": text},
        "setMyShortDescription": {"short_description": text, "language_code": text},
        "setChatMenuButton": {"chat_id": chat_id, "menu_button": content},
        "setMyDefaultAdministratorRights": {"rights": content, "for_channels": boolean},
    },
}

METHODS = {
    name.lower(): Method(name, effect, params) for effect, methods in _TABLE.items() for name, params in methods.items()
}

MAX_UPLOAD_BYTES = 50 * 2**20
MAX_PHOTO_BYTES = 10 * 2**20
_ATTACH = "attach://"


class Proxied(Struct, frozen=True):
    """A call that the table allows. Its ids have yet to be checked against the leader's records."""

    call: ApiCall
    effect: Effect
    file_ids: list[str]

    @property
    def changed_message_ids(self) -> list[int]:
        ids = self.call.params.get("message_ids") or [self.call.params.get("message_id")]
        if None in ids:
            raise forbidden(f"{self.call.method} must name the caller's own message by id")
        if len(ids) > 100:
            raise invalid("at most 100 messages can be deleted at once")
        return ids


def build_call(name: str, given: Mapping[str, Any], uploads: Mapping[str, Upload]) -> Proxied:
    """Builds a new call from the allowed parts of a follower's request, or refuses it by naming the rule."""
    method = METHODS.get(name.lower())
    if method is None:
        raise forbidden(f"{name[:64]!r} is not an allowed method: it is not confined to one thread")
    if uploads and method.effect not in (Effect.SEND, Effect.CHANGE):
        raise invalid(f"{method.name} takes no uploads")
    given = with_inline_keyboard(given) if method.effect == Effect.SEND else given
    forwarded = {part: upload for part, upload in uploads.items() if method.params.get(part) is file}
    if "photo" in forwarded and (size := forwarded["photo"].size) > MAX_PHOTO_BYTES:
        raise invalid(f"file of size {size} bytes is too big for a photo; the limit is {MAX_PHOTO_BYTES} bytes")
    params = record(method.params)(method.name, {k: v for k, v in given.items() if k not in forwarded})
    _modernise_reply(params)
    file_ids: list[str] = []

    def resolve(ref: str) -> str:
        if ref.startswith(_ATTACH):
            if (upload := uploads.get(ref.removeprefix(_ATTACH))) is None:
                raise invalid(f"no file was uploaded for {ref[:64]!r}")
            # A new name, so that a part cannot pose as a parameter.
            part = f"file{list(uploads.values()).index(upload)}"
            forwarded[part] = upload
            return _ATTACH + part
        if ref.strip().lower().startswith("file:"):
            raise forbidden("local file paths are not allowed; upload the file instead")
        if not ref.startswith(("http://", "https://")):
            file_ids.append(ref)
        return ref

    return Proxied(ApiCall(method.name, resolve_files(params, resolve), forwarded), method.effect, file_ids)


def _modernise_reply(params: dict[str, Any]) -> None:
    """Folds the old reply parameters into the new one, so that there is one place to check."""
    message_id = params.pop("reply_to_message_id", 0)
    lenient = params.pop("allow_sending_without_reply", False)
    if message_id and "reply_parameters" not in params:
        params["reply_parameters"] = {"message_id": message_id, "allow_sending_without_reply": lenient}
