"""Chat Completions, as OpenAI, OpenRouter, Ollama and llama.cpp serve it."""

import json
from pathlib import Path
from typing import Any

import msgspec
import openai

from bridge.costs.pricing import Tokens
from bridge.personas.models.common import Model, count, text_part, tool_call, withholding
from bridge.personas.settings import OPENAI_URL, ModelSettings
from bridge.personas.text import mended
from bridge.personas.transcript import Answer, Entry, Prompt
from routing.calls import Json

# Reasoning that DeepSeek and OpenRouter want back with the tool calls that it led to.
_NATIVE_FIELDS = ("reasoning_content", "reasoning_details")


class OpenAiChat(Model):
    def __init__(self, settings: ModelSettings, media_folder: Path) -> None:
        super().__init__(settings, media_folder)
        api_key = settings.api_key
        with withholding("OPENAI_", settings.url, unless=OPENAI_URL):
            self._client = openai.OpenAI(
                api_key=api_key,
                base_url=settings.url,
                timeout=settings.timeout,
                max_retries=0,
                http_client=openai.DefaultHttpxClient(trust_env=self._may_use_proxy),
            )

    def answer(self, prompt: Prompt) -> Answer:
        request = self.request(prompt)
        with self._failures_of(openai):
            # As extra_body, a long history skips the SDK's walk through its types, which takes longer than a turn.
            response = self._client.chat.completions.create(model=request["model"], messages=[], extra_body=request)
            return _read(response, is_long=self.settings.cache_retention == "long")

    def request(self, prompt: Prompt) -> Json:
        settings = self.settings
        limit = "max_completion_tokens" if settings.is_openai_itself else "max_tokens"
        request: Json = {"model": settings.model, "messages": self._messages(prompt), limit: prompt.max_output}
        if prompt.tools:
            request["tools"] = [{"type": "function", "function": msgspec.to_builtins(each)} for each in prompt.tools]
        if settings.reasoning:
            request["reasoning_effort"] = settings.reasoning
        if settings.takes_marks:
            request["prompt_cache_options"] = {"mode": "explicit"}
        if settings.is_openai_itself and self._caches(prompt):
            request["prompt_cache_key"] = prompt.cache_key
            if settings.cache_retention == "long" and not settings.takes_marks:
                request["prompt_cache_retention"] = "24h"
        return request

    def _messages(self, prompt: Prompt) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": [text_part(prompt.system)]}]
        for entry in prompt.entries:
            _append(messages, self._message(entry))
        if self.settings.takes_marks and self._caches(prompt):
            mark = {"mode": "explicit"} | ({"ttl": "12h"} if self.settings.cache_retention == "long" else {})
            # Only a marked place is looked up, so the last turn's mark stays beside this turn's.
            for message in [messages[0], *[each for each in messages if each["role"] == "user"][-2:]]:
                message["content"][-1]["prompt_cache_breakpoint"] = mark
        if prompt.tail:
            _append(messages, {"role": "user", "content": [text_part(f"\n{prompt.tail}")]})
        for message in messages:
            # Some servers take a list only where there is an image in it.
            if isinstance(parts := message["content"], list) and all(len(p) == 2 and "text" in p for p in parts):
                message["content"] = "".join(part["text"] for part in parts)
        return messages

    def _message(self, entry: Entry) -> Json:
        if entry.role == "user":
            return {"role": "user", "content": self._parts(entry)}
        if entry.role == "tool":
            return {"role": "tool", "tool_call_id": entry.answers, "content": entry.text}
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
                **call.native,
            }
            for call in entry.calls
        ]
        return {"role": "assistant", "content": entry.text} | (
            {"tool_calls": calls, **(entry.native or {})} if calls else {}
        )

    def _image(self, jpeg_base64: str) -> Json:
        return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{jpeg_base64}"}}


def _append(messages: list[Json], message: Json) -> None:
    """Many chat templates refuse two user messages in a row."""
    if message["role"] == messages[-1]["role"] == "user":
        messages[-1]["content"] += message["content"]
    else:
        messages.append(message)


def _read(response: Any, *, is_long: bool) -> Answer:
    choice, usage = response.choices[0], response.usage
    details, extra = getattr(usage, "prompt_tokens_details", None), choice.message.model_extra or {}
    cached = count(details, "cached_tokens")
    tokens = Tokens(
        count(usage, "prompt_tokens"),
        count(usage, "prompt_cache_hit_tokens") if cached is None else cached,
        count(usage, "completion_tokens"),
        count(details, "cache_write_tokens"),
        # This API does not say how long a write lasts.
        None if is_long else 0,
    )
    calls = tuple(
        tool_call(each.id, each.function.name, _parsed(each.function.arguments), _signature(each.model_extra or {}))
        for each in choice.message.tool_calls or ()
    )
    return Answer(
        mended(str(choice.message.content or "")),
        calls,
        tokens,
        count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens"),
        mended(response.model),
        mended(response.service_tier),
        choice.finish_reason in ("length", "content_filter"),
        {name: mended(extra[name]) for name in _NATIVE_FIELDS if extra.get(name)} or None,
    )


def _signature(extra: Json) -> Json:
    """Gemini signs each call."""
    return {name: value for name, value in extra.items() if name == "extra_content"}


def _parsed(arguments: object) -> object:
    try:
        return json.loads(arguments, parse_constant=str) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
