"""The checks that many methods share."""

import math
import time
from typing import NamedTuple

from bridge.sandbox import formatting, rich_blocks
from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.errors import ApiError, bad_request
from bridge.sandbox.params import Params
from bridge.telegram.html import Formatted, checked_url
from routing.calls import Json

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_PHOTO_BYTES = 10 * 2**20
LIVE_FOR_GOOD = 2**31 - 1
MAX_ACCURACY = 1500
RICH_SOURCE_CUT = 35_000
_BUTTON_LOOKS = ("text", "style", "icon_custom_emoji_id")


class Place(NamedTuple):
    """Where a send lands, and what it replies to."""

    thread_id: int | None
    reply_to: int | None = None
    # A message of another chat or thread, which the reply shows only as its origin.
    external: Json | None = None


def chat_of(bot: Bot, params: Params, key: str = "chat_id", *, for_status: bool = False) -> Chat:
    """Also draws on the chat's budget: the one for messages, or the one for typing and drafts."""
    if not params.text(key):
        raise bad_request("chat_id is empty")
    chat = bot.chats.get(params.integer(key, bits=64))
    if chat is None:
        raise bad_request("chat not found")
    if chat.migrated_to:
        raise bad_request("group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat.migrated_to)
    if not chat.is_started:
        raise ApiError(403, "Forbidden: bot can't initiate conversation with a user")
    if chat.is_blocked:
        how = "blocked by the user" if chat.is_private else f"kicked from the {chat.info['type']} chat"
        raise ApiError(403, f"Forbidden: bot was {how}")
    if bot.flood:
        charge = bot.flood.charge_status if for_status else bot.flood.charge
        charge(chat.id, time.monotonic())
    return chat


def place_of(bot: Bot, chat: Chat, params: Params) -> Place:
    thread_id = params.thread_id()
    if not (chat.is_private or chat.has_topics):
        thread_id = None
    if thread_id and (bot.loses_threads or not chat.has_topics or thread_id not in chat.topics):
        if not bot.lets_sends_stray:
            raise bad_request("message thread not found")
        thread_id = None
    if thread_id and chat.topics[thread_id].is_closed:
        raise bad_request("TOPIC_CLOSED")
    anchor = params.nested(params.json("reply_parameters")) if params.text("reply_parameters") else params
    reply_to = anchor.integer("reply_to_message_id" if anchor is params else "message_id")
    source = bot.chats.get(anchor.integer("chat_id", chat.id, bits=64))
    replied = source.messages.get(reply_to) if source else None
    if reply_to > 0 and not replied and not anchor.flag("allow_sending_without_reply"):
        raise bad_request("message to be replied not found")
    if not replied:
        return Place(thread_id)
    if source is not chat or (thread_id and thread_id != replied.get("message_thread_id")):
        return Place(thread_id, external=replied)
    if not thread_id and chat.has_topics and replied.get("is_topic_message"):
        thread_id = replied["message_thread_id"]
    return Place(thread_id, reply_to)


def post(bot: Bot, chat: Chat, place: Place, params: Params, content: Json) -> Json:
    if place.external:
        content = content | {"external_reply": {"origin": origin_of(place.external)}}
    markup = params.json("reply_markup") or {}
    rows = [[each if isinstance(each, dict) else {"text": each} for each in row] for row in markup.get("keyboard", ())]
    labels = [[button["text"] for button in row] for row in rows]
    message = chat.add(bot.user, place.thread_id, content | markup_fields(params), place.reply_to)
    if params.flag("disable_notification"):
        chat.silent_ids.add(message["message_id"])
    if markup.keys() & {"keyboard", "remove_keyboard", "force_reply"}:
        chat.uneditable_ids.add(message["message_id"])
    if labels or markup.get("remove_keyboard"):
        chat.reply_keyboard = labels
    return message


def origin_of(message: Json) -> Json:
    return {"type": "user", "sender_user": message["from"], "date": message["date"]}


def location_of(params: Params) -> Json:
    location = {}
    for key, limit in (("latitude", 90), ("longitude", 180)):
        if not params.text(key).strip():
            raise bad_request(f"{key} is empty")
        location[key] = float(params.text(key))
        if not abs(location[key]) <= limit:
            raise bad_request("invalid location specified")
    accuracy = min(math.ceil(float(params.text("horizontal_accuracy") or 0)), MAX_ACCURACY)
    return location | ({"horizontal_accuracy": accuracy} if accuracy > 0 else {})


def live_fields(params: Params) -> Json:
    fields = {
        key: value for key in ("live_period", "heading", "proximity_alert_radius") if (value := params.integer(key))
    }
    if not (60 <= fields.get("live_period", 60) <= 86_400 or fields["live_period"] == LIVE_FOR_GOOD):
        raise bad_request("wrong live location period specified")
    if not 0 <= fields.get("heading", 0) <= 360:
        raise bad_request("wrong live location heading specified")
    if not 0 <= fields.get("proximity_alert_radius", 0) <= 100_000:
        raise bad_request("wrong live location proximity alert radius specified")
    return fields


def venue_of(params: Params) -> Json:
    venue = {"location": location_of(params), "title": params.text("title"), "address": params.text("address")}
    return venue | params.given("foursquare_id", "foursquare_type", "google_place_id", "google_place_type")


def text_of(params: Params) -> Formatted:
    if not params.text("text"):
        raise bad_request("message text is empty")
    return formatting.parse(params)


def text_fields(parsed: Formatted, too_long: str) -> Json:
    if not (fields := formatting.as_fields(parsed)):
        raise bad_request("text must be non-empty")
    if len(fields["text"]) > MAX_TEXT:
        raise bad_request(too_long)
    return fields


def caption_fields(params: Params) -> Json:
    fields = formatting.as_fields(formatting.parse(params, "caption"), "caption")
    if len(fields.get("caption", "")) > MAX_CAPTION:
        raise bad_request("message caption is too long")
    return fields


def rich_fields(params: Params, *, is_draft: bool = False) -> Json:
    """Blocks are checked. Nothing offline reads rich Markdown or HTML, so such a source is kept as one paragraph."""
    rich = params.json("rich_message") or {}
    given = [rich[kind] for kind in ("markdown", "html", "blocks") if kind in rich]
    if len(given) != 1:
        raise bad_request("RICH_MESSAGE_CONTENT_REQUIRED")
    if not given[0]:
        raise bad_request("RICH_MESSAGE_EMPTY")
    if "blocks" in rich:
        return {"rich_message": {"blocks": rich_blocks.checked_blocks(rich["blocks"], is_draft=is_draft)}}
    source = given[0].encode()[:RICH_SOURCE_CUT].decode(errors="ignore").replace("\t", " ")
    if len(source) > rich_blocks.MAX_CHARACTERS:
        raise bad_request("RICH_MESSAGE_TEXT_TOO_LONG")
    return {"rich_message": {"blocks": [{"type": "paragraph", "text": source}]}}


def markup_fields(params: Params) -> Json:
    markup = params.json("reply_markup") or {}
    buttons = [button for row in markup.get("inline_keyboard", ()) for button in row]
    if len(buttons) > 100 or len(params.text("reply_markup")) > 10_000:
        raise bad_request("reply markup is too long")
    for button in buttons:
        _check_button(button)
    return {"reply_markup": {"inline_keyboard": markup["inline_keyboard"]}} if buttons else {}


def _check_button(button: Json) -> None:
    url, data = button.get("url", ""), button.get("callback_data", "")
    if "text" not in button:
        raise bad_request("can't parse InlineKeyboardButton: Can't find field \"text\"")
    if not (url or data or button.keys() - {"url", "callback_data", *_BUTTON_LOOKS}):
        raise bad_request("can't parse InlineKeyboardButton: Text buttons are not allowed in the inline keyboard")
    # In a text, such a link is dropped in silence. Here it fails the whole message.
    if url and not checked_url(url):
        raise bad_request(f"inline keyboard button URL '{url}' is invalid: Wrong HTTP URL")
    if len(data.encode()) > 64:
        raise bad_request("BUTTON_DATA_INVALID")
    if "copy_text" in button and not 1 <= len(button["copy_text"]["text"]) <= 256:
        raise bad_request("BUTTON_COPY_TEXT_INVALID")


def media_fields(bot: Bot, params: Params, kind: str, key: str) -> Json:
    ref = params.text(key)
    if upload := params.files.get(ref.removeprefix("attach://") if ref else key):
        name, content = upload
        if not content:
            raise bad_request("file must be non-empty")
        if kind == "photo" and len(content) > MAX_PHOTO_BYTES:
            raise bad_request(
                f"file of size {len(content)} bytes is too big for a photo; the maximum size is {MAX_PHOTO_BYTES} bytes"
            )
        file = bot.keep_file(kind, name, content)
    elif ref.startswith(("http://", "https://")):
        file = bot.keep_file(kind, ref.rpartition("/")[2], ref.encode())  # The sandbox fetches nothing.
    elif not ref:
        raise bad_request(f"there is no {kind.replace('_', ' ')} in the request")
    elif ref in bot.files and bot.files[ref].kind == kind:
        file = bot.files[ref]
    else:
        raise bad_request("wrong file_id or the file is temporarily unavailable")
    if kind == "live_photo":
        still = media_fields(bot, params, "photo", "photo")
        return still | {kind: file.as_fields()[kind] | {"photo": still["photo"]}}
    return file.as_fields() | ({} if kind in ("sticker", "video_note") else caption_fields(params))
