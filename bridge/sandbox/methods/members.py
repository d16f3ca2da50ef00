"""Methods that read about a chat and who is in it. They draw on no budget."""

from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.errors import bad_request
from bridge.sandbox.params import Params
from routing.calls import Json

_GIFT_TYPES = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")


def get_chat(bot: Bot, params: Params) -> Json:
    gifts = dict.fromkeys(_GIFT_TYPES, False)
    return _chat(bot, params).info | {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": gifts}


def get_chat_member(bot: Bot, params: Params) -> Json:
    """A chat's members are its bots, and whoever has written in it."""
    if (user_id := params.integer("user_id", bits=64)) <= 0:
        raise bad_request("invalid user_id specified")
    chat = _chat(bot, params)
    users = [*(each.user for each in chat.bots), *(message["from"] for message in chat.messages.values())]
    if (user := next((each for each in users if each["id"] == user_id), None)) is None:
        raise bad_request("member not found")
    return {"user": user, "status": "member"}


def _chat(bot: Bot, params: Params) -> Chat:
    if (chat := bot.chats.get(params.integer("chat_id", bits=64))) is None:
        raise bad_request("chat not found" if params.text("chat_id") else "chat_id is empty")
    return chat
