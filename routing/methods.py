"""The allowlist: every Bot API method that a follower may call, and every parameter that it may pass."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from routing import contents
from routing.calls import ApiCall, Json, Upload
from routing.contents import AUDIO, CAPTION, DOCUMENT, FRAME, LIVE_LOCATION, THUMBNAIL, VENUE, VIDEO, VISUAL, formatted
from routing.failures import forbidden, invalid
from routing.params import (
    Kind,
    array,
    boolean,
    chat_id,
    clearable_text,
    content,
    file,
    integer,
    record,
    refused,
    resolve_files,
    text,
    without_dropped,
)
from routing.refusals import NO_WEBHOOKS, REFUSED_METHODS
from routing.reply_keyboards import with_inline_keyboard


class Effect(Enum):
    SEND = auto()  # Adds messages to the caller's target.
    CHANGE = auto()  # Acts on messages by id, which Telegram honours in any thread.
    RENAME = auto()  # Changes the name or icon of the caller's own topic.
    STATUS = auto()  # Typing and drafts: worth nothing late.
    ANSWER_TAP = auto()
    GET_FILE = auto()
    GET_STICKERS = auto()  # For a whole-group key, which may then send them.
    LOCAL = auto()  # Answered by the leader for this follower alone. Telegram never hears of it.

    @property
    def is_queued(self) -> bool:
        """Whether it takes its turn among the thread's operations."""
        return self in (Effect.SEND, Effect.CHANGE, Effect.RENAME)


class Method(Struct, frozen=True):
    name: str
    effect: Effect
    params: Mapping[str, Kind]


_inline_rows = array(array(contents.button))
_reply_markup = record(
    {"inline_keyboard": _inline_rows, "input_field_placeholder": text}
    | dict.fromkeys(("force_reply", "selective"), boolean)
)
_reply = record(
    {"message_id": integer, "chat_id": chat_id, "allow_sending_without_reply": boolean}
    | formatted("quote")
    | {"quote_position": integer, "checklist_task_id": integer, "poll_option_id": text}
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
_TEXT: dict[str, Kind] = {"text": text, "parse_mode": text, "entities": contents.entities}
_PREVIEW: dict[str, Kind] = {"link_preview_options": contents.link_preview, "disable_web_page_preview": boolean}
_MEDIA = _SEND | _MARKUP | CAPTION
_LOCALE: dict[str, Kind] = {"scope": content, "language_code": text}
_DRAFT = _THREAD | {"draft_id": integer, "can_stop": boolean, "keep_on_stop": boolean}
_COPY = _THREAD | {"from_chat_id": chat_id, "disable_notification": boolean, "protect_content": boolean}
_ONE_COPY = _COPY | {"message_id": integer, "video_start_timestamp": integer, "message_effect_id": text}
_POLL = (
    formatted("question")
    | formatted("description")
    | formatted("explanation")
    | {"options": array(contents.poll_option), "type": text, "country_codes": array(text)}
    | {"correct_option_ids": array(integer), "media": contents.poll_media, "explanation_media": contents.poll_media}
    | dict.fromkeys(("correct_option_id", "open_period", "close_date"), integer)
    | dict.fromkeys(("is_anonymous", "is_closed", "members_only", "hide_results_until_closes"), boolean)
    | dict.fromkeys(("allows_multiple_answers", "allows_revoting", "shuffle_options", "allow_adding_options"), boolean)
)
ADMINISTRATOR_RIGHTS = """
    is_anonymous can_manage_chat can_delete_messages can_manage_video_chats can_restrict_members can_promote_members
    can_change_info can_invite_users can_post_stories can_edit_stories can_delete_stories can_send_welcome_messages
    can_post_messages can_edit_messages can_pin_messages can_manage_topics can_manage_direct_messages can_manage_tags
""".split()  # noqa: SIM905
_rights = record(dict.fromkeys(ADMINISTRATOR_RIGHTS, boolean))
_menu_button = record({"type": text, "text": text, "web_app": contents.web_app})

_TABLE: dict[Effect, dict[str, dict[str, Kind]]] = {
    Effect.SEND: {
        "sendMessage": _SEND | _MARKUP | _TEXT | _PREVIEW,
        "sendRichMessage": _SEND | _MARKUP | {"rich_message": contents.rich_message},
        "sendPhoto": _MEDIA | VISUAL | {"photo": file},
        "sendDocument": _MEDIA | DOCUMENT | {"document": file},
        "sendVideo": _MEDIA | VIDEO | {"video": file},
        "sendAnimation": _MEDIA | FRAME | VISUAL | {"animation": file},
        "sendAudio": _MEDIA | AUDIO | {"audio": file},
        "sendVoice": _MEDIA | {"voice": file, "duration": integer},
        "sendVideoNote": _SEND | _MARKUP | THUMBNAIL | {"video_note": file, "duration": integer, "length": integer},
        "sendSticker": _SEND | _MARKUP | {"sticker": file, "emoji": text},
        "sendMediaGroup": _SEND | {"media": array(contents.input_media)},
        "sendLivePhoto": _MEDIA | VISUAL | {"live_photo": file, "photo": file},
        "sendPoll": _SEND | _MARKUP | _POLL,
        "sendLocation": _SEND | _MARKUP | LIVE_LOCATION,
        "sendVenue": _SEND | _MARKUP | VENUE,
        "sendContact": _SEND | _MARKUP | dict.fromkeys(("phone_number", "first_name", "last_name", "vcard"), text),
        "sendDice": _SEND | _MARKUP | {"emoji": text},
        "forwardMessage": _ONE_COPY,
        "forwardMessages": _COPY | {"message_ids": array(integer)},
        "copyMessage": _MEDIA | _ONE_COPY | {"caption": clearable_text, "show_caption_above_media": boolean},
        "copyMessages": _COPY | {"message_ids": array(integer), "remove_caption": boolean},
    },
    Effect.CHANGE: {
        "editMessageText": _MESSAGE | _MARKUP | _TEXT | _PREVIEW | {"rich_message": contents.rich_message},
        "editMessageCaption": _MESSAGE | _MARKUP | CAPTION | {"show_caption_above_media": boolean},
        "editMessageMedia": _MESSAGE | _MARKUP | {"media": contents.input_media},
        "editMessageReplyMarkup": _MESSAGE | _MARKUP,
        "editMessageLiveLocation": _MESSAGE | _MARKUP | LIVE_LOCATION,
        "stopMessageLiveLocation": _MESSAGE | _MARKUP,
        "stopPoll": _MESSAGE | _MARKUP,
        "deleteMessage": _MESSAGE,
        "deleteMessages": {"chat_id": chat_id, "message_ids": array(integer)},
        "setMessageReaction": _MESSAGE | {"reaction": contents.reactions, "is_big": boolean},
        "pinChatMessage": _MESSAGE | {"disable_notification": boolean},
        "unpinChatMessage": _MESSAGE,
    },
    Effect.RENAME: {"editForumTopic": _THREAD | {"name": text, "icon_custom_emoji_id": clearable_text}},
    Effect.STATUS: {
        "sendChatAction": _THREAD | {"action": text},
        "sendMessageDraft": _DRAFT | _TEXT,
        "sendRichMessageDraft": _DRAFT | {"rich_message": contents.rich_message},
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
        "setWebhook": {"url": refused(NO_WEBHOOKS), "drop_pending_updates": boolean},
        "deleteWebhook": {"drop_pending_updates": boolean},
        "setMyCommands": _LOCALE | {"commands": array(content)},
        "getMyCommands": _LOCALE,
        "deleteMyCommands": _LOCALE,
        "setMyName": {"name": text, "language_code": text},
        "setMyDescription": {"description": text, "language_code": text},
        "setMyShortDescription": {"short_description": text, "language_code": text},
        "setChatMenuButton": {"chat_id": chat_id, "menu_button": _menu_button},
        "setMyDefaultAdministratorRights": {"rights": _rights, "for_channels": boolean},
        "getMyName": {"language_code": text},
        "getMyDescription": {"language_code": text},
        "getMyShortDescription": {"language_code": text},
        "getChatMenuButton": {"chat_id": chat_id},
        "getMyDefaultAdministratorRights": {"for_channels": boolean},
        "getChat": {"chat_id": chat_id},
        "getChatMember": {"chat_id": chat_id, "user_id": integer},
    },
}

METHODS = {
    name.lower(): Method(name, effect, params) for effect, methods in _TABLE.items() for name, params in methods.items()
}

MAX_UPLOAD_BYTES = 50 * 2**20
MAX_PHOTO_BYTES = 10 * 2**20
MAX_MESSAGE_IDS = 100
_ATTACH = "attach://"


class Proxied(Struct, frozen=True):
    """A call that the table allows. Its ids have yet to be checked against the leader's records."""

    call: ApiCall
    effect: Effect
    file_ids: list[str]
    # The names of the parameters that were left out because they are not known here.
    dropped: frozenset[str] = frozenset()

    @property
    def is_copy(self) -> bool:
        return self.call.method.startswith(("copy", "forward"))

    @property
    def message_ids(self) -> list[int]:
        """Those that it changes, copies or forwards."""
        ids: list[int] = self.call.params.get("message_ids", [])
        if self.call.method.endswith("Messages") and not ids:
            raise invalid("message identifiers are not specified")
        if len(ids) > MAX_MESSAGE_IDS:
            raise invalid("too many message identifiers specified")
        if ids or "message_id" in self.call.params:
            return ids or [self.call.params["message_id"]]
        if self.call.method == "unpinChatMessage":
            raise forbidden("unpinChatMessage must name its message, since the newest pin may be another thread's")
        raise invalid("message identifier is not specified")


def inline_keyboard(name: str, value: Any) -> Json:
    """For a view, which can have no other kind."""
    markup: Json = without_dropped(record({"inline_keyboard": _inline_rows})(name, value), set())
    return markup


def build_call(name: str, given: Mapping[str, Any], uploads: Mapping[str, Upload]) -> Proxied:
    """Builds a new call from the allowed parts of a follower's request, or refuses it by naming the rule."""
    if (method := METHODS.get(name.lower())) is None:
        rule = REFUSED_METHODS.get(name.lower())
        raise forbidden(rule) if rule else invalid("method not found", 404)
    given = with_inline_keyboard(given) if method.effect == Effect.SEND else given
    forwarded = {part: upload for part, upload in uploads.items() if method.params.get(part) is file}
    if "photo" in forwarded and (size := forwarded["photo"].size) > MAX_PHOTO_BYTES:
        problem = f"file of size {size} bytes is too big for a photo; the maximum size is {MAX_PHOTO_BYTES} bytes"
        raise invalid(problem)
    dropped: set[str] = set()
    unfiled = {key: value for key, value in given.items() if key not in forwarded}
    params = without_dropped(record(method.params)(method.name, unfiled), dropped)
    _modernise_reply(params)
    file_ids: list[str] = []

    def resolve(ref: str) -> str:
        if ref.startswith(_ATTACH):
            if not method.effect.is_queued:
                raise invalid(f"{method.name} takes no uploads")
            if (upload := uploads.get(ref.removeprefix(_ATTACH))) is None:
                raise invalid(f"there is no file {ref[:64]!r} in the request")
            # A new name, so that a part cannot pose as a parameter.
            part = f"file{list(uploads.values()).index(upload)}"
            forwarded[part] = upload
            return _ATTACH + part
        if ref.strip().lower().startswith("file:"):
            raise forbidden("local file paths are not allowed; upload the file instead")
        if not ref.startswith(("http://", "https://")):
            file_ids.append(ref)
        return ref

    call = ApiCall(method.name, resolve_files(params, resolve), forwarded)
    dropped.update(part for part, upload in uploads.items() if upload not in forwarded.values())
    return Proxied(call, method.effect, file_ids, frozenset(dropped))


def _modernise_reply(params: dict[str, Any]) -> None:
    """Folds the old reply parameters into the new one, so that there is one place to check."""
    message_id = params.pop("reply_to_message_id", 0)
    lenient = params.pop("allow_sending_without_reply", False)
    if not params.get("reply_parameters", {}).get("message_id"):
        params.pop("reply_parameters", None)
    elif params["reply_parameters"].get("chat_id") == 0:
        del params["reply_parameters"]["chat_id"]
    if message_id and "reply_parameters" not in params:
        params["reply_parameters"] = {"message_id": message_id, "allow_sending_without_reply": lenient}
