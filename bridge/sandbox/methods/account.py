"""Methods that concern the bot as a whole, and no chat."""

import json
import re
from pathlib import PurePosixPath

from bridge.sandbox.bots import Bot
from bridge.sandbox.errors import bad_request
from bridge.sandbox.params import Params
from routing.calls import Json

MAX_DOWNLOAD_BYTES = 20 * 2**20


def get_me(bot: Bot, params: Params) -> Json:
    return bot.user | {
        "can_join_groups": True,
        "can_read_all_group_messages": not bot.privacy_mode,
        "supports_inline_queries": False,
        "has_topics_enabled": bot.threaded,
        "allows_users_to_create_topics": bot.threaded and bot.lets_users_create_topics,
    }


def get_file(bot: Bot, params: Params) -> Json:
    if (file := bot.files.get(params.text("file_id"))) is None:
        raise bad_request("invalid file_id")
    if len(file.content) > MAX_DOWNLOAD_BYTES:
        raise bad_request("file is too big")
    return file.identity | {"file_path": file.path}


def get_sticker_set(bot: Bot, params: Params) -> Json:
    """A set is the stickers that a bot holds under names such as `cats/😺.webp`."""
    name, stickers = params.text("name"), []
    for file in bot.files.values():
        path = PurePosixPath(file.name)
        if file.kind == "sticker" and path.parent.name == name != "":
            stickers.append(file.as_fields()["sticker"] | {"emoji": path.stem, "set_name": name})
    if not stickers:
        raise bad_request("STICKERSET_INVALID")
    return {"name": name, "title": name, "sticker_type": "regular", "stickers": stickers}


def answer_callback_query(bot: Bot, params: Params) -> None:
    if bot.taps.get(tap_id := params.text("callback_query_id"), {}) is not None:
        raise bad_request("query is too old and response timeout expired or query ID is invalid")
    if len(params.text("text")) > 200:
        raise bad_request("MESSAGE_TOO_LONG")
    bot.taps[tap_id] = {"text": params.text("text"), "show_alert": params.flag("show_alert")}


def set_my_commands(bot: Bot, params: Params) -> None:
    commands = [
        {"command": each["command"].strip().removeprefix("/"), "description": each["description"].strip()}
        for each in params.json("commands") or []
    ]
    if len(commands) > 100:
        raise bad_request("BOT_COMMANDS_TOO_MUCH")
    for each in commands:
        if len(each["command"]) > 32:
            raise bad_request("command length must not exceed 32")
        if not each["description"]:
            raise bad_request("command description must be non-empty")
        if not re.fullmatch("[a-z0-9_]+", each["command"]) or len(each["description"]) > 256:
            raise bad_request("BOT_COMMAND_INVALID")
    bot.commands[_scope(params)] = commands


def get_my_commands(bot: Bot, params: Params) -> list[Json]:
    return bot.commands.get(_scope(params), [])


def delete_my_commands(bot: Bot, params: Params) -> None:
    bot.commands.pop(_scope(params), None)


def set_webhook(bot: Bot, params: Params) -> None:
    """Only blocks polling: the sandbox calls out to nothing."""
    bot.updates.set_webhook(params.text("url"), drop_pending=params.flag("drop_pending_updates"))


def delete_webhook(bot: Bot, params: Params) -> None:
    bot.updates.set_webhook("", drop_pending=params.flag("drop_pending_updates"))


def get_webhook_info(bot: Bot, params: Params) -> Json:
    return {"url": bot.updates.webhook_url, "has_custom_certificate": False, "pending_update_count": len(bot.updates)}


def _scope(params: Params) -> str:
    return json.dumps([params.json("scope") or {"type": "default"}, params.text("language_code")], sort_keys=True)
