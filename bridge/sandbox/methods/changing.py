"""Methods that act on a message by its id. None of them reads a thread id."""

import time

from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat, is_service
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.methods.sending import MEDIA_KINDS
from bridge.sandbox.params import Params
from routing.calls import Json

DELETABLE_SECONDS = 48 * 3600
REACTIONS = {
    *"❤👍👎🔥🥰👏😁🤔🤯😱🤬😢🎉🤩🤮💩🙏👌🕊🤡🥱🥴😍🐳🌚🌭💯🤣⚡🍌🏆💔🤨😐🍓🍾",
    *"💋🖕😈😴😭🤓👻👀🎃🙈😇😨🤝✍🤗🫡🎅🎄☃💅🤪🗿🆒💘🙉🦄😘💊🙊😎👾🤷😡",
    *("❤\u200d🔥", "👨\u200d💻", "🤷\u200d♂", "🤷\u200d♀"),
}
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same as a current "
    "content and reply markup of the message"
)
_CAPTION = ("caption", "caption_entities")


def edit_message_text(bot: Bot, params: Params) -> Json:
    parsed = None if params.text("rich_message") else checks.text_of(params)
    chat, message = _editable(bot, params)
    if not message.keys() & {"text", "rich_message"}:
        raise bad_request("there is no text in the message to edit")
    content = checks.text_fields(parsed, "MESSAGE_TOO_LONG") if parsed else checks.rich_fields(params)
    return _replace(chat, message, params, ("text", "entities", "rich_message"), content)


def edit_message_caption(bot: Bot, params: Params) -> Json:
    chat, message = _editable(bot, params)
    if message.keys() & {"text", "poll", "location", "contact", "dice"}:
        raise bad_request("there is no caption in the message to edit")
    return _replace(chat, message, params, _CAPTION, checks.caption_fields(params))


def edit_message_media(bot: Bot, params: Params) -> Json:
    chat, message = _editable(bot, params)
    media = params.nested(params.json("media") or {})
    content = checks.media_fields(bot, media, media.text("type"), "media")
    return _replace(chat, message, params, ("text", "entities", *_CAPTION, *MEDIA_KINDS), content)


def edit_message_reply_markup(bot: Bot, params: Params) -> Json:
    return _replace(*_editable(bot, params), params, (), {})


def edit_message_live_location(bot: Bot, params: Params) -> Json:
    location = checks.location_of(params)
    chat, message = _live(bot, params)
    period = {"live_period": message["location"]["live_period"]}
    return _replace(chat, message, params, (), {"location": location | period | checks.live_fields(params)})


def stop_message_live_location(bot: Bot, params: Params) -> Json:
    chat, message = _live(bot, params)
    location = {key: message["location"][key] for key in ("latitude", "longitude")}
    return _replace(chat, message, params, (), {"location": location})


def delete_message(bot: Bot, params: Params) -> None:
    chat, message = _found(bot, params, "delete")
    if not _is_deletable(bot, chat, message):
        raise bad_request("message can't be deleted")
    del chat.messages[message["message_id"]]


def delete_messages(bot: Bot, params: Params) -> None:
    chat, message_ids = checks.chat_of(bot, params), params.json("message_ids") or []
    if not 1 <= len(message_ids) <= 100:
        raise bad_request(
            "too many message identifiers specified" if message_ids else "message identifiers are not specified"
        )
    for message_id in message_ids:
        if message_id in chat.messages and _is_deletable(bot, chat, chat.messages[message_id]):
            del chat.messages[message_id]


def set_message_reaction(bot: Bot, params: Params) -> None:
    chat, message = _found(bot, params, "react")
    emoji = [reaction.get("emoji") for reaction in params.json("reaction") or []]
    if len(emoji) > 1 or (emoji and emoji[0] not in REACTIONS):
        raise bad_request("REACTION_INVALID")
    if album := message.get("media_group_id"):
        message = next(each for each in chat.messages.values() if each.get("media_group_id") == album)
    chat.reactions[message["message_id"]] = "".join(emoji)


def pin_chat_message(bot: Bot, params: Params) -> None:
    chat, message = _found(bot, params, "pin")
    if message["message_id"] not in chat.pinned:
        chat.pinned.append(message["message_id"])
        chat.add_service(bot.user, message.get("message_thread_id"), {"pinned_message": message})


def unpin_chat_message(bot: Bot, params: Params) -> None:
    chat = checks.chat_of(bot, params)
    message_id = params.integer("message_id") or max(chat.messages.keys() & chat.pinned, default=0)
    if message_id not in chat.messages:
        raise bad_request("message to unpin not found")
    chat.pinned = [pinned for pinned in chat.pinned if pinned != message_id]


def _found(bot: Bot, params: Params, verb: str) -> tuple[Chat, Json]:
    chat, message_id = checks.chat_of(bot, params), params.integer("message_id")
    if verb == "edit" and message_id in chat.missed_deletions:
        chat.missed_deletions.remove(message_id)
        raise bad_request("MESSAGE_ID_INVALID")
    if (message := chat.messages.get(message_id)) is None:
        raise bad_request(f"message to {verb} not found")
    return chat, message


def _editable(bot: Bot, params: Params) -> tuple[Chat, Json]:
    chat, message = _found(bot, params, "edit")
    if message["from"]["id"] != bot.id or is_service(message) or message["message_id"] in chat.uneditable_ids:
        raise bad_request("message can't be edited")
    return chat, message


def _live(bot: Bot, params: Params) -> tuple[Chat, Json]:
    chat, message = _editable(bot, params)
    if time.time() >= message["date"] + message.get("location", {}).get("live_period", 0):
        raise bad_request("message can't be edited")
    return chat, message


def _is_deletable(bot: Bot, chat: Chat, message: Json) -> bool:
    is_recent = time.time() - message["date"] < DELETABLE_SECONDS
    return is_recent and "forum_topic_created" not in message and (chat.is_private or message["from"]["id"] == bot.id)


def _replace(chat: Chat, message: Json, params: Params, old_keys: tuple[str, ...], content: Json) -> Json:
    """An edit that gives no keyboard removes the one that was there."""
    edited = {key: value for key, value in message.items() if key not in (*old_keys, "reply_markup")}
    edited |= content | checks.markup_fields(params)
    if edited == message:
        raise bad_request(NOT_MODIFIED)
    chat.messages[message["message_id"]] = edited = edited | {"edit_date": int(time.time())}
    return edited
