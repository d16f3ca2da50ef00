import secrets
import time
from functools import partial

from bridge.sandbox import formatting
from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.params import Params
from bridge.sandbox.rich_blocks import visible_text
from routing.calls import Json

MEDIA_KINDS = ("photo", "document", "video", "animation", "audio", "voice", "video_note", "sticker")
ACTIONS = {"typing", "upload_photo", "upload_document", "choose_sticker", "find_location", "cancel"} | {
    f"{verb}_{kind}" for verb in ("record", "upload") for kind in ("video", "voice", "video_note")
}
ACTION_SECONDS = 5
DRAFT_SECONDS = 30
MAX_FORWARDED = 100


def send_message(bot: Bot, params: Params) -> Json:
    parsed, chat = checks.text_of(params), checks.chat_of(bot, params)
    place = checks.place_of(bot, chat, params)
    return _post(bot, chat, place, params, checks.text_fields(parsed, "message is too long"))


def send_rich_message(bot: Bot, params: Params) -> Json:
    chat = checks.chat_of(bot, params)
    return _post(bot, chat, checks.place_of(bot, chat, params), params, checks.rich_fields(params))


def _send_media(kind: str, bot: Bot, params: Params) -> Json:
    chat = checks.chat_of(bot, params)
    return _post(bot, chat, checks.place_of(bot, chat, params), params, checks.media_fields(bot, params, kind, kind))


MEDIA_METHODS = {f"send_{kind}": partial(_send_media, kind) for kind in MEDIA_KINDS}


def send_media_group(bot: Bot, params: Params) -> list[Json]:
    chat, items = checks.chat_of(bot, params), params.json("media") or []
    place, kinds = checks.place_of(bot, chat, params), {item.get("type") for item in items}
    if not 2 <= len(items) <= 10:
        raise bad_request("wrong number of messages to send as an album")
    if not (kinds <= {"photo", "video"} or kinds in ({"document"}, {"audio"})):
        raise bad_request("document can't be mixed with other media types")
    album = {"media_group_id": str(secrets.randbits(60))}
    contents = [checks.media_fields(bot, params.nested(item), item["type"], "media") for item in items]
    keyless = Params(params.values | {"reply_markup": ""})
    return [_post(bot, chat, place, keyless, content | album) for content in contents]


def copy_message(bot: Bot, params: Params) -> Json:
    return {"message_id": forward_message(bot, params, "copy")["message_id"]}


def forward_message(bot: Bot, params: Params, verb: str = "forward") -> Json:
    chat, source = checks.chat_of(bot, params), bot.chats.get(params.integer("from_chat_id", bits=64))
    original = source.messages.get(params.integer("message_id")) if source else None
    if original is None:
        raise bad_request(f"message to {verb} not found")
    content = _forwarded(original) if verb == "forward" else _content(original)
    return _post(bot, chat, checks.place_of(bot, chat, params), params, content)


def forward_messages(bot: Bot, params: Params) -> list[Json]:
    """Skips those that are gone, and keeps albums together."""
    chat, source = checks.chat_of(bot, params), bot.chats.get(params.integer("from_chat_id", bits=64))
    ids, place = params.json("message_ids") or [], checks.place_of(bot, chat, params)
    if not 1 <= len(ids) <= MAX_FORWARDED:
        raise bad_request("too many message identifiers specified" if ids else "message identifiers are not specified")
    if ids != sorted(set(ids)):
        raise bad_request("message identifiers must be in a strictly increasing order")
    originals = [source.messages[each] for each in ids if each in source.messages] if source else []
    if not originals:
        raise bad_request("there are no messages to forward")
    albums = {each["media_group_id"]: str(secrets.randbits(60)) for each in originals if "media_group_id" in each}
    copies = []
    for original in originals:
        album = {"media_group_id": albums[original["media_group_id"]]} if "media_group_id" in original else {}
        copies.append(_post(bot, chat, place, params, _forwarded(original) | album))
    return [{"message_id": copy["message_id"]} for copy in copies]


def send_chat_action(bot: Bot, params: Params) -> None:
    """Like a draft, it does not check that its thread exists."""
    chat = checks.chat_of(bot, params, for_status=True)
    if params.text("action") not in ACTIONS:
        raise bad_request("wrong parameter action in request")
    chat.actions[params.thread_id()] = (time.time() + ACTION_SECONDS, params.text("action"))


def send_message_draft(bot: Bot, params: Params) -> None:
    chat = checks.chat_of(bot, params, for_status=True)
    if not chat.is_private:
        raise bad_request("TEXTDRAFT_PEER_INVALID")
    if not params.integer("draft_id", bits=64):
        raise bad_request("RANDOM_ID_INVALID")
    if params.text("rich_message"):
        text = visible_text(checks.rich_fields(params, is_draft=True))
    elif len(text := formatting.parse(params).text) > checks.MAX_TEXT:
        raise bad_request("message is too long")
    chat.drafts[params.thread_id()] = time.time() + DRAFT_SECONDS, text


send_rich_message_draft = send_message_draft


def _post(bot: Bot, chat: Chat, place: checks.Place, params: Params, content: Json) -> Json:
    if place.external:
        content = content | {"external_reply": {"origin": _origin(place.external)}}
    message = chat.add(bot.user, place.thread_id, content | checks.markup_fields(params), place.reply_to)
    if params.flag("disable_notification"):
        chat.silent_ids.add(message["message_id"])
    if (params.json("reply_markup") or {}).keys() & {"keyboard", "remove_keyboard", "force_reply"}:
        chat.uneditable_ids.add(message["message_id"])
    return message


def _content(message: Json) -> Json:
    kept = ("text", "entities", "rich_message", "rich_message", "caption", "caption_entities", *MEDIA_KINDS)
    return {key: message[key] for key in kept if key in message}


def _forwarded(message: Json) -> Json:
    return _content(message) | {"forward_origin": message.get("forward_origin") or _origin(message)}


def _origin(message: Json) -> Json:
    return {"type": "user", "sender_user": message["from"], "date": message["date"]}
