from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import TOPIC_COLORS, Chat
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.params import Params
from routing.calls import Json


def create_forum_topic(bot: Bot, params: Params) -> Json:
    chat, name = _forum(bot, params), _name(params)
    if not name:
        raise bad_request("name must be non-empty")
    color = params.integer("icon_color", TOPIC_COLORS[len(chat.topics) % len(TOPIC_COLORS)])
    return {"message_thread_id": chat.open_topic(bot.user, name, color), "name": name, "icon_color": color}


def edit_forum_topic(bot: Bot, params: Params) -> None:
    chat, name = _forum(bot, params), _name(params)
    if not name:
        return  # Without looking at the topic.
    thread_id = _existing(bot, chat, params)
    if chat.topics[thread_id].name == name:
        raise bad_request("TOPIC_NOT_MODIFIED")
    chat.topics[thread_id].name = name
    chat.add_service(bot.user, thread_id, {"forum_topic_edited": {"name": name}})


def delete_forum_topic(bot: Bot, params: Params) -> None:
    chat = _forum(bot, params)
    chat.delete_topic(_existing(bot, chat, params))


def close_forum_topic(bot: Bot, params: Params) -> None:
    _set_closed(bot, params, is_closed=True)


def reopen_forum_topic(bot: Bot, params: Params) -> None:
    _set_closed(bot, params, is_closed=False)


def _set_closed(bot: Bot, params: Params, *, is_closed: bool) -> None:
    chat = _forum(bot, params)
    if chat.is_private:
        raise bad_request("the chat is not a supergroup forum")
    thread_id = _existing(bot, chat, params)
    chat.topics[thread_id].is_closed = is_closed
    chat.add_service(bot.user, thread_id, {"forum_topic_closed" if is_closed else "forum_topic_reopened": {}})


def _forum(bot: Bot, params: Params) -> Chat:
    chat = checks.chat_of(bot, params)
    if not chat.has_topics:
        raise bad_request("the chat is not a forum")
    return chat


def _existing(bot: Bot, chat: Chat, params: Params) -> int:
    if bot.loses_threads:
        raise bad_request("message thread not found")
    if (thread_id := params.integer("message_thread_id")) not in chat.topics:
        raise bad_request("TOPIC_ID_INVALID")
    return thread_id


def _name(params: Params) -> str:
    return " ".join(params.text("name").split())[:128]
