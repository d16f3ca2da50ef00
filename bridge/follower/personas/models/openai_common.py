"""What OpenAI's two APIs have in common."""

import json
from pathlib import Path

import openai

from bridge.follower.personas.models.common import Model, count, open_client
from bridge.follower.personas.settings import OPENAI_URL, ModelSettings
from routing.calls import Json


class OpenAiModel(Model):
    def __init__(self, settings: ModelSettings, media_folder: Path) -> None:
        super().__init__(settings, media_folder)
        self._client = open_client(openai, openai.OpenAI, settings, settings.url, OPENAI_URL)

    def _mark(self) -> Json:
        lifetime = {"ttl": "12h"} if self.settings.retention == "long" else {}
        return {"prompt_cache_breakpoint": {"mode": "explicit"} | lifetime}

    def _cache_options(self) -> Json:
        """Without it the server sets a mark of its own, and bills a write that nothing will read."""
        return {"prompt_cache_options": {"mode": "explicit"}} if self.settings.takes_marks else {}

    def _written_for_long(self, details: object) -> int | None:
        """Where the answer does not part its writes by lifetime, they have the one that was asked for."""
        if (counted := count(getattr(details, "cache_write_tokens_details", None), "ttl_12h_tokens")) is not None:
            return counted
        if self.settings.retention != "long":
            return 0
        return count(details, "cache_write_tokens") if self.settings.takes_marks else None


def parse_arguments(arguments: object) -> object:
    try:
        return json.loads(arguments, parse_constant=str) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
