"""The agent's environment: the user's own, with a guest key in place of any bot token."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.config import TOKEN_SHAPE, read_text
from bridge.errors import ConfigError

# The config is searched rather than loaded: a leader runs on through a typo, and its tokens are still secret.
_TOKEN_SETTING = re.compile(r"""\btoken(?:_env)?["']?\s*=\s*["']+\s*([^"'\s]+)""", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Secrets:
    """The bot tokens and keys that this process knows of, and the variables that are meant to hold them."""

    variables: frozenset[str] = field(default=frozenset(), repr=False)
    values: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def find(cls, inherited: Mapping[str, str], config_file: Path) -> "Secrets":
        try:
            settings = _TOKEN_SETTING.findall(read_text(config_file))
        except ConfigError:
            settings = []
        variables = {"TELEGRAM_BOT_TOKEN", *settings}
        values = (inherited.get(each, each).strip() for each in variables)
        return cls(frozenset({"THREADLINE_URL", *variables}), frozenset(filter(TOKEN_SHAPE.fullmatch, values)))

    def withheld_from(self, environment: Mapping[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in environment.items()
            if name not in self.variables and self.masked(value) == value
        }

    def masked(self, text: str) -> str:
        """The agent runs as the user, so it can read the config and repeat what it finds there."""
        for secret in self.values:
            text = text.replace(secret, "<redacted>")
        return text

    def masked_bytes(self, content: bytes) -> bytes:
        # Latin-1 maps every byte to a character and back, and the secrets are ASCII.
        return self.masked(content.decode("latin-1")).encode("latin-1")
