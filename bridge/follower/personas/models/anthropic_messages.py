"""Anthropic's Messages API, which caches only up to the marks that a request sets."""

from pathlib import Path
from typing import Any

import anthropic

from bridge.costs.pricing import Tokens
from bridge.follower.personas.models import Model, count, tool_call
from bridge.follower.personas.settings import ANTHROPIC_URL, ModelSettings
from bridge.follower.personas.text import mended
from bridge.follower.personas.transcript import Completion, Entry, FinishReason, ModelInput
from routing.calls import Json

_ENDINGS = {
    "max_tokens": FinishReason.CUT_SHORT,
    "model_context_window_exceeded": FinishReason.CUT_SHORT,
    "refusal": FinishReason.FILTERED,
}


class AnthropicMessages(Model):
    _sdk = anthropic

    def __init__(self, settings: ModelSettings, media_folder: Path) -> None:
        super().__init__(settings, media_folder)
        # The SDK adds the version itself.
        base_url = settings.url.rstrip("/").removesuffix("/v1")
        self._client = self._open_client(anthropic.Anthropic, base_url, ANTHROPIC_URL)

    def request(self, prompt: ModelInput) -> Json:
        settings, messages = self.settings, list[Json]()
        for entry, mark in self._marked_entries(prompt):
            role = "assistant" if entry.role == "assistant" else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += self._blocks(entry, mark)
        request: Json = {"model": settings.model, "system": [self._system(prompt)], "messages": messages}
        if prompt.tools:
            request["tools"] = [
                {"name": each.name, "description": each.description, "input_schema": each.parameters}
                for each in prompt.tools
            ]
        if settings.reasoning == "none":
            request["thinking"] = {"type": "disabled"}
        elif settings.reasoning:
            effort = "low" if settings.reasoning == "minimal" else settings.reasoning
            request |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        return request | {"max_tokens": prompt.max_output}

    def _blocks(self, entry: Entry, mark: Json) -> list[Json]:
        if entry.role == "tool":
            return [{"type": "tool_result", "tool_use_id": entry.answers, "content": entry.text}]
        calls = [
            {"type": "tool_use", "id": each.id, "name": each.name, "input": each.arguments} for each in entry.calls
        ]
        return entry.signed or [*self._parts(entry, mark), *calls]

    def _mark(self) -> Json:
        return {"cache_control": {"type": "ephemeral", "ttl": "1h" if self.settings.retention == "long" else "5m"}}

    def _image(self, jpeg_base64: str) -> Json:
        return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": jpeg_base64}}

    def _complete(self, request: Json) -> Completion:
        model, limit = request["model"], request["max_tokens"]
        response: Any = self._client.messages.create(model=model, max_tokens=limit, messages=[], extra_body=request)
        usage, blocks = response.usage, response.content
        fresh, read = count(usage, "input_tokens"), count(usage, "cache_read_input_tokens")
        written = count(usage, "cache_creation_input_tokens")
        tokens = Tokens(
            # Unlike OpenAI's, this API leaves the cache out of its count of the input.
            None if fresh is None else fresh + (read or 0) + (written or 0),
            read,
            count(usage, "output_tokens"),
            written,
            count(getattr(usage, "cache_creation", None), "ephemeral_1h_input_tokens"),
        )
        tier = getattr(usage, "service_tier", None)
        has_thought = any(block.type in ("thinking", "redacted_thinking") for block in blocks)
        return Completion(
            mended("".join(block.text for block in blocks if block.type == "text")),
            tuple(tool_call(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"),
            tokens,
            reasoning_tokens=count(getattr(usage, "output_tokens_details", None), "thinking_tokens"),
            model=mended(response.model),
            tier=None if tier == "standard" else mended(tier),
            ending=_ENDINGS.get(response.stop_reason, FinishReason.WHOLE),
            # The API can answer with a blank text block, and refuses to be sent one.
            signed=[mended(b.to_dict()) for b in blocks if b.type != "text" or b.text.strip()] if has_thought else None,
        )
