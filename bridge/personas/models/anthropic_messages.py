"""Anthropic's Messages API, which caches only up to the marks that a request sets."""

from pathlib import Path
from typing import Any

import anthropic

from bridge.costs.pricing import Tokens
from bridge.personas.models.common import Model, count, text_part, tool_call, withholding
from bridge.personas.settings import ANTHROPIC_URL, ModelSettings
from bridge.personas.text import mended
from bridge.personas.transcript import Answer, Entry, Prompt
from routing.calls import Json


class AnthropicMessages(Model):
    def __init__(self, settings: ModelSettings, media_folder: Path) -> None:
        super().__init__(settings, media_folder)
        api_key = settings.api_key
        with withholding("ANTHROPIC_", settings.url, unless=ANTHROPIC_URL):
            self._client = anthropic.Anthropic(
                api_key=api_key,
                # The SDK adds the version itself.
                base_url=settings.url.rstrip("/").removesuffix("/v1"),
                timeout=settings.timeout,
                max_retries=0,
                http_client=anthropic.DefaultHttpxClient(trust_env=self._may_use_proxy),
            )

    def answer(self, prompt: Prompt) -> Answer:
        request = self.request(prompt)
        with self._failures_of(anthropic):
            create = self._client.messages.create
            return _read(create(model=request["model"], max_tokens=prompt.max_output, messages=[], extra_body=request))

    def request(self, prompt: Prompt) -> Json:
        settings, system, messages = self.settings, text_part(prompt.system), list[Json]()

        def append(role: str, blocks: list[Json]) -> None:
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += blocks

        for entry in prompt.entries:
            append("assistant" if entry.role == "assistant" else "user", self._blocks(entry))
        if settings.takes_marks and self._caches(prompt):
            mark = {"type": "ephemeral", "ttl": "1h" if settings.cache_retention == "long" else "5m"}
            # The first outlasts a compaction. The second finds the last turn's entry, however many blocks are new.
            for block in [system, *[each["content"][-1] for each in messages if each["role"] == "user"][-2:]]:
                block["cache_control"] = mark
        if prompt.tail:
            append("user", [text_part(prompt.tail)])
        request: Json = {"model": settings.model, "system": [system], "messages": messages}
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
        return request

    def _blocks(self, entry: Entry) -> list[Json]:
        if entry.role == "tool":
            return [{"type": "tool_result", "tool_use_id": entry.answers, "content": entry.text}]
        calls = [
            {"type": "tool_use", "id": each.id, "name": each.name, "input": each.arguments} for each in entry.calls
        ]
        return [*(entry.native or ()), *self._parts(entry), *calls]

    def _image(self, jpeg_base64: str) -> Json:
        return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": jpeg_base64}}


def _read(response: Any) -> Answer:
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
    return Answer(
        mended("".join(block.text for block in blocks if block.type == "text")),
        tuple(tool_call(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"),
        tokens,
        count(getattr(usage, "output_tokens_details", None), "thinking_tokens"),
        mended(response.model),
        None if tier == "standard" else mended(tier),
        response.stop_reason in ("max_tokens", "refusal", "model_context_window_exceeded"),
        [mended(block.to_dict()) for block in blocks if block.type in ("thinking", "redacted_thinking")] or None,
    )
