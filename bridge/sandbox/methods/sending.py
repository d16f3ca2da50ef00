import secrets
import time
from functools import partial

from bridge.sandbox import formatting
from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import StoppableDraft
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.params import Params
from bridge.sandbox.rich_blocks import visible_text
from routing.calls import Json

MEDIA_KINDS = ("photo", "document", "video", "animation", "audio", "voice", "video_note", "sticker", "live_photo")
ACTIONS = {"typing", "upload_photo", "upload_document", "choose_sticker", "find_location", "cancel"} | {
    f"{verb}_{kind}" for verb in ("record", "upload") for kind in ("video", "voice", "video_note")
}
ACTION_SECONDS = 5
DRAFT_SECONDS = 30


def send_message(bot: Bot, params: Params) -> Json:
    parsed, chat = checks.text_of(params), checks.chat_of(bot, params)
    place = checks.place_of(bot, chat, params)
    return checks.post(bot, chat, place, params, checks.text_fields(parsed, "message is too long"))


def send_rich_message(bot: Bot, params: Params) -> Json:
    chat = checks.chat_of(bot, params)
    return checks.post(bot, chat, checks.place_of(bot, chat, params), params, checks.rich_fields(params))


def _send_media(kind: str, bot: Bot, params: Params) -> Json:
    chat = checks.chat_of(bot, params)
    return checks.post(
        bot, chat, checks.place_of(bot, chat, params), params, checks.media_fields(bot, params, kind, kind)
    )


MEDIA_METHODS = {f"send_{kind}": partial(_send_media, kind) for kind in MEDIA_KINDS}


def send_media_group(bot: Bot, params: Params) -> list[Json]:
    chat, items = checks.chat_of(bot, params), params.json("media") or []
    place, kinds = checks.place_of(bot, chat, params), {item.get("type") for item in items}
    if not 2 <= len(items) <= 10:
        raise bad_request("wrong number of messages to send as an album")
    if not (kinds <= {"photo", "live_photo", "video"} or kinds in ({"document"}, {"audio"})):
        raise bad_request("document can't be mixed with other media types")
    album = {"media_group_id": str(secrets.randbits(60))}
    contents = [checks.media_fields(bot, params.nested(item), item["type"], "media") for item in items]
    keyless = Params(params.values | {"reply_markup": ""})
    return [checks.post(bot, chat, place, keyless, content | album) for content in contents]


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
    chat.stoppable_drafts.pop(params.thread_id(), None)
    if params.flag("can_stop"):
        stop = StoppableDraft(params.integer("draft_id", bits=64), params.flag("keep_on_stop"))
        chat.stoppable_drafts[params.thread_id()] = stop


send_rich_message_draft = send_message_draft
