"""Methods that concern the bot as a whole, and no chat."""

import json
import re
from pathlib import PurePosixPath

from bridge.sandbox.bots import Bot
from bridge.sandbox.errors import bad_request
from bridge.sandbox.params import Params
from routing.calls import Json

MAX_DOWNLOAD_BYTES = 20 * 2**20
# Some libraries cannot read a `getMe` that leaves any of these out.
_LACKED = (
    *("supports_inline_queries", "supports_guest_queries", "supports_join_request_queries", "can_connect_to_business"),
    *("has_main_web_app", "has_topic_sidebar", "can_manage_bots", "needs_inline_query_location"),
)
_RIGHTS = """
    is_anonymous can_manage_chat can_delete_messages can_manage_video_chats can_restrict_members can_promote_members
    can_change_info can_invite_users can_post_stories can_edit_stories can_delete_stories can_send_welcome_messages
"""


def get_me(bot: Bot, params: Params) -> Json:
    return bot.user | {
        "can_join_groups": True,
        "can_read_all_group_messages": not bot.privacy_mode,
        **dict.fromkeys(_LACKED, False),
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


def set_my_name(bot: Bot, params: Params) -> None:
    _set_text(bot, params, "name", 64, "BOT_TITLE_INVALID")


def get_my_name(bot: Bot, params: Params) -> Json:
    return _get_text(bot, params, "name", bot.user["first_name"])


def set_my_description(bot: Bot, params: Params) -> None:
    _set_text(bot, params, "description", 512, "BOT_DESC_INVALID")


def get_my_description(bot: Bot, params: Params) -> Json:
    return _get_text(bot, params, "description")


def set_my_short_description(bot: Bot, params: Params) -> None:
    _set_text(bot, params, "short_description", 120, "BOT_SHARETEXT_INVALID")


def get_my_short_description(bot: Bot, params: Params) -> Json:
    return _get_text(bot, params, "short_description")


def set_chat_menu_button(bot: Bot, params: Params) -> None:
    button = params.json("menu_button") or {"type": "default"}
    if button["type"] not in ("default", "commands", "web_app"):
        raise bad_request("can't parse menu button: MenuButton has unsupported type")
    bot.settings["menu_button", params.text("chat_id")] = None if button["type"] == "default" else button


def get_chat_menu_button(bot: Bot, params: Params) -> object:
    return _setting(bot, "menu_button", params.text("chat_id")) or {"type": "commands"}


def set_my_default_administrator_rights(bot: Bot, params: Params) -> None:
    rights = dict.fromkeys(_RIGHTS.split(), False) | (params.json("rights") or {})
    bot.settings["rights", str(params.flag("for_channels"))] = rights


def get_my_default_administrator_rights(bot: Bot, params: Params) -> object:
    return _setting(bot, "rights", str(params.flag("for_channels"))) or dict.fromkeys(_RIGHTS.split(), False)


def set_webhook(bot: Bot, params: Params) -> None:
    """Only blocks polling: the sandbox calls out to nothing."""
    bot.updates.set_webhook(params.text("url"), drop_pending=params.flag("drop_pending_updates"))


def delete_webhook(bot: Bot, params: Params) -> None:
    bot.updates.set_webhook("", drop_pending=params.flag("drop_pending_updates"))


def get_webhook_info(bot: Bot, params: Params) -> Json:
    return {"url": bot.updates.webhook_url, "has_custom_certificate": False, "pending_update_count": len(bot.updates)}


def _set_text(bot: Bot, params: Params, key: str, limit: int, too_long: str) -> None:
    if not re.fullmatch("([a-z]{2})?", language := params.text("language_code")):
        raise bad_request("invalid language code specified")
    if len(params.text(key)) > limit:
        raise bad_request(too_long)
    bot.settings[key, language] = params.text(key)


def _get_text(bot: Bot, params: Params, key: str, default: str = "") -> Json:
    return {key: _setting(bot, key, params.text("language_code")) or default}


def _setting(bot: Bot, key: str, variant: str) -> object:
    return bot.settings.get((key, variant)) or bot.settings.get((key, ""))


def _scope(params: Params) -> str:
    return json.dumps([params.json("scope") or {"type": "default"}, params.text("language_code")], sort_keys=True)
