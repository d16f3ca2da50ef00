"""The agent's environment: the user's own, with a guest key in place of any bot token."""

import re
from collections.abc import Mapping
from pathlib import Path

from bridge.config import TOKEN_SHAPE, read_text
from bridge.errors import ConfigError

# The config is searched rather than loaded: a leader runs on through a typo, and its tokens are still secret.
_TOKEN_SETTING = re.compile(r"""\btoken(?:_env)?["']?\s*=\s*["']+\s*([^"'\s]+)""", re.IGNORECASE)


def agent_environment(inherited: Mapping[str, str], config_file: Path, guest_url: str) -> dict[str, str]:
    try:
        settings = _TOKEN_SETTING.findall(read_text(config_file))
    except ConfigError:
        settings = []
    variables = {"TELEGRAM_BOT_TOKEN", *settings}
    values = (inherited.get(each, each).strip() for each in variables)
    tokens = [value for value in values if TOKEN_SHAPE.fullmatch(value)]
    return {
        name: value
        for name, value in inherited.items()
        if name not in variables and not any(token in value for token in tokens)
    } | {"THREADLINE_URL": guest_url}
