"""Checks a token with Telegram and saves it, leaving the rest of the config as its owner wrote it."""

import os
from contextlib import suppress
from pathlib import Path

import tomlkit

from bridge.config import PROFILE_NAME, TOKEN_SHAPE, ProfileConfig, bot_id_of, load_config, read_table, read_text
from bridge.config_edit import spelling, table_at
from bridge.errors import ConfigError, ThreadlineError
from bridge.home import write_private
from bridge.telegram.api import BotApi
from routing.calls import Accepted, ApiCall, Json, describe


class TokenSetup:
    def __init__(self, path: Path, profile: str, api_url: str | None) -> None:
        """Checks the arguments and the config now, before the user is asked for a token."""
        if not PROFILE_NAME.fullmatch(profile):
            raise ThreadlineError("a profile's name is made of letters, digits, - and _")
        self._path = path
        self._profile = profile
        self._config = load_config(path) if path.exists() else None
        self._current = (self._config.profiles.get(profile) if self._config else None) or ProfileConfig()
        self._api_url = read_table(ProfileConfig, {"api_url": api_url}, "--").api_url if api_url else None

    def save(self, token: str) -> Json:
        """Returns the bot's answer to getMe."""
        if not TOKEN_SHAPE.fullmatch(token):
            raise ThreadlineError(
                "that is not a bot token; copy the whole of it, digits and colon too, from @BotFather"
            )
        if other := self._other_profile_of(token):
            raise ThreadlineError(f"the profile {other} already uses this bot; make another with @BotFather")
        api = BotApi(self._api_url or self._current.api_url, token, self._current.call_timeout)
        match outcome := api.call(ApiCall("getMe")):
            case Accepted({"username": str()} as bot):
                self._write(token)
                return dict(bot)
        raise ThreadlineError(f"the token was not saved: {describe(outcome)}")

    def _other_profile_of(self, token: str) -> str | None:
        for name in self._config.profiles if self._config else ():
            with suppress(ConfigError):
                if self._config and name != self._profile and bot_id_of(self._config.token(name)) == bot_id_of(token):
                    return name
        return None

    def _write(self, token: str) -> None:
        document = tomlkit.parse(read_text(self._path) if self._config else "")
        profiles = table_at(document, "profiles")
        table = profiles.setdefault(self._profile, {})
        if os.environ.get(self._current.token_env) != token:
            table.pop(spelling(table, "token_env"), None)
            table[spelling(table, "token")] = token
        if self._api_url:
            table[spelling(table, "api_url")] = self._api_url
        write_private(self._path, tomlkit.dumps(document))
