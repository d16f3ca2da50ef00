"""Copying and forwarding, from any chat that the bot can read."""

import secrets
from collections.abc import Callable

from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat, is_service
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.methods.sending import MEDIA_KINDS
from bridge.sandbox.params import Params
from routing.calls import Json

MAX_AT_ONCE = 100
_CAPTION = ("caption", "caption_entities")
_CONTENT = ("text", "entities", "rich_message", "poll", "location", "venue", "contact", "dice", *_CAPTION, *MEDIA_KINDS)


def copy_message(bot: Bot, params: Params) -> Json:
    content = _copied(_original(bot, params, "copy"), keeps_caption="caption" not in params.values)
    if "caption" in params.values and content.keys() & MEDIA_KINDS:
        content |= checks.caption_fields(params)
    chat = checks.chat_of(bot, params)
    return {"message_id": checks.post(bot, chat, checks.place_of(bot, chat, params), params, content)["message_id"]}


def forward_message(bot: Bot, params: Params) -> Json:
    content, chat = _forwarded(_original(bot, params, "forward")), checks.chat_of(bot, params)
    return checks.post(bot, chat, checks.place_of(bot, chat, params), params, content)


def copy_messages(bot: Bot, params: Params) -> list[Json]:
    return _send_many(bot, params, lambda each: _copied(each, keeps_caption=not params.flag("remove_caption")))


def forward_messages(bot: Bot, params: Params) -> list[Json]:
    return _send_many(bot, params, _forwarded)


def _source(bot: Bot, params: Params) -> Chat:
    if not params.text("from_chat_id"):
        raise bad_request('parameter "from_chat_id" is required')
    if (source := bot.chats.get(params.integer("from_chat_id", bits=64))) is None:
        raise bad_request("chat not found")
    return source


def _original(bot: Bot, params: Params, verb: str) -> Json:
    if (original := _source(bot, params).messages.get(params.integer("message_id"))) is None:
        raise bad_request(f"message to {verb} not found")
    if is_service(original):
        raise bad_request(f"the message can't be {'copied' if verb == 'copy' else 'forwarded'}")
    return original


def _send_many(bot: Bot, params: Params, content_of: Callable[[Json], Json]) -> list[Json]:
    """Skips those that are gone, and keeps albums together."""
    source, chat = _source(bot, params), checks.chat_of(bot, params)
    ids, place = params.json("message_ids") or [], checks.place_of(bot, chat, params)
    if not 1 <= len(ids) <= MAX_AT_ONCE:
        raise bad_request("too many message identifiers specified" if ids else "message identifiers are not specified")
    if ids != sorted(set(ids)):
        raise bad_request("message identifiers must be in a strictly increasing order")
    originals = [found for each in ids if (found := source.messages.get(each)) and not is_service(found)]
    if not originals:
        raise bad_request("there are no messages to forward")
    albums = {each["media_group_id"]: str(secrets.randbits(60)) for each in originals if "media_group_id" in each}
    copies = []
    for original in originals:
        album = {"media_group_id": albums[original["media_group_id"]]} if "media_group_id" in original else {}
        copies.append(checks.post(bot, chat, place, params, content_of(original) | album))
    return [{"message_id": copy["message_id"]} for copy in copies]


def _content(message: Json) -> Json:
    return {key: message[key] for key in _CONTENT if key in message}


def _copied(message: Json, *, keeps_caption: bool) -> Json:
    """A poll's copy is a new poll."""
    content = {key: value for key, value in _content(message).items() if keeps_caption or key not in _CAPTION}
    if poll := content.get("poll"):
        options = [each | {"voter_count": 0} for each in poll["options"]]
        content["poll"] = poll | {"id": str(secrets.randbits(62)), "options": options, "total_voter_count": 0}
    return content


def _forwarded(message: Json) -> Json:
    return _content(message) | {"forward_origin": message.get("forward_origin") or checks.origin_of(message)}
