"""Checks a token with Telegram and saves it, leaving the rest of the config as its owner wrote it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import tomlkit

from bridge.config import PROFILE_NAME, TOKEN_SHAPE, ProfileConfig, bot_id_of, load_config, read_table, read_text
from bridge.config_edit import spelling, table_at
from bridge.errors import ConfigError, ThreadlineError
from bridge.home import write_private
from bridge.telegram.api import BotApi
from routing.calls import Accepted, ApiCall, Json, describe


def save_token(path: Path, profile: str, api_url: str | None, ask_for_token: Callable[[], str]) -> Json:
    """Checks the arguments and the config before it asks for a token. Returns the bot's answer to getMe."""
    if not PROFILE_NAME.fullmatch(profile):
        raise ThreadlineError("a profile's name is made of letters, digits, - and _")
    config = load_config(path) if path.exists() else None
    current = (config.profiles.get(profile) if config else None) or ProfileConfig()
    api_url = read_table(ProfileConfig, {"api_url": api_url}, "--").api_url if api_url else None
    if not TOKEN_SHAPE.fullmatch(token := ask_for_token().strip()):
        raise ThreadlineError("that is not a bot token; copy the whole of it, digits and colon too, from @BotFather")
    for other in config.profiles if config else ():
        with suppress(ConfigError):  # A profile with no usable token has no bot.
            if config and other != profile and bot_id_of(config.token(other)) == bot_id_of(token):
                raise ThreadlineError(f"the profile {other} already uses this bot; make another with @BotFather")
    match outcome := BotApi(api_url or current.api_url, token, current.call_timeout).call(ApiCall("getMe")):
        case Accepted({"username": str()} as bot):
            document = tomlkit.parse(read_text(path) if config else "")
            table = table_at(document, "profiles").setdefault(profile, {})
            if os.environ.get(current.token_env) != token:
                table.pop(spelling(table, "token_env"), None)
                table[spelling(table, "token")] = token
            if api_url:
                table[spelling(table, "api_url")] = api_url
            write_private(path, tomlkit.dumps(document))
            return dict(bot)
    raise ThreadlineError(f"the token was not saved: {describe(outcome)}")
