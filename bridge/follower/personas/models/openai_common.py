"""What OpenAI's two APIs have in common."""

import json
from pathlib import Path

import openai

from bridge.costs.pricing import Tokens
from bridge.follower.personas.models import Model, count
from bridge.follower.personas.settings import OPENAI_URL, ModelSettings
from bridge.follower.personas.transcript import ToolUse
from routing.calls import Json


class OpenAiModel(Model):
    _sdk = openai

    def __init__(self, settings: ModelSettings, media_folder: Path) -> None:
        super().__init__(settings, media_folder)
        self._client = self._open_client(openai.OpenAI, settings.url, OPENAI_URL)

    def _mark(self) -> Json:
        lifetime = {"ttl": "12h"} if self.settings.retention == "long" else {}
        return {"prompt_cache_breakpoint": {"mode": "explicit"} | lifetime}

    def _cache_options(self) -> Json:
        """Without it the server sets a mark of its own, and bills a write that nothing will read."""
        return {"prompt_cache_options": {"mode": "explicit"}} if self.settings.takes_marks else {}

    def _tokens(self, usage: object, input_name: str, output_name: str) -> Tokens:
        details = getattr(usage, f"{input_name}_details", None)
        if (cached := count(details, "cached_tokens")) is None:
            cached = count(usage, "prompt_cache_hit_tokens")
        written, for_long = count(details, "cache_write_tokens"), self._written_for_long(details)
        return Tokens(count(usage, input_name), cached, count(usage, output_name), written, for_long)

    def _written_for_long(self, details: object) -> int | None:
        """Where the answer does not part its writes by lifetime, they have the one that was asked for."""
        if (counted := count(getattr(details, "cache_write_tokens_details", None), "ttl_12h_tokens")) is not None:
            return counted
        if self.settings.retention != "long":
            return 0
        return count(details, "cache_write_tokens") if self.settings.takes_marks else None


def written_call(call: ToolUse) -> Json:
    return {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}


def parse_arguments(arguments: object) -> object:
    try:
        return json.loads(arguments, parse_constant=str) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
