"""Chat Completions, as OpenRouter, Ollama, llama.cpp and most other servers speak it."""

from typing import Any

import msgspec

from bridge.follower.personas.models import count, tool_call
from bridge.follower.personas.models.openai_common import OpenAiModel, parse_arguments, written_call
from bridge.follower.personas.text import mended
from bridge.follower.personas.transcript import Completion, Entry, FinishReason, ModelInput
from routing.calls import Json

_ENDINGS = {"length": FinishReason.CUT_SHORT, "content_filter": FinishReason.FILTERED}


class OpenAiChat(OpenAiModel):
    def request(self, prompt: ModelInput) -> Json:
        settings = self.settings
        request: Json = {"model": settings.model, "messages": self._messages(prompt), "max_tokens": prompt.max_output}
        if prompt.tools:
            request["tools"] = [{"type": "function", "function": msgspec.to_builtins(each)} for each in prompt.tools]
        if settings.reasoning:
            request["reasoning_effort"] = settings.reasoning
        return request | self._cache_options()

    def _messages(self, prompt: ModelInput) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": [self._system(prompt)]}]
        for entry, mark in self._marked_entries(prompt):
            # Many chat templates refuse two user messages in a row.
            if entry.role == messages[-1]["role"] == "user":
                messages[-1]["content"] += self._parts(entry, mark)
            else:
                messages.append(self._message(entry, mark))
        for message in messages:
            # Some servers take a list only where there is an image in it.
            if isinstance(parts := message["content"], list) and all(len(p) == 2 and "text" in p for p in parts):
                message["content"] = "".join(part["text"] for part in parts)
        return messages

    def _message(self, entry: Entry, mark: Json) -> Json:
        if entry.role == "user":
            return {"role": "user", "content": self._parts(entry, mark)}
        if entry.role == "tool":
            return {"role": "tool", "tool_call_id": entry.answers, "content": entry.text}
        calls = [
            {"id": each.id, "type": "function", "function": written_call(each)} | each.native for each in entry.calls
        ]
        extras = {"tool_calls": calls, "reasoning_content": entry.reasoning, "reasoning_details": entry.signed}
        return {"role": "assistant", "content": entry.text} | {name: value for name, value in extras.items() if value}

    def _image(self, jpeg_base64: str) -> Json:
        return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{jpeg_base64}"}}

    def _complete(self, request: Json) -> Completion:
        # As extra_body, a long history skips the SDK's walk through its types, which takes longer than a turn.
        response: Any = self._client.chat.completions.create(model=request["model"], messages=[], extra_body=request)
        choice, usage = response.choices[0], response.usage
        extra = choice.message.model_extra or {}
        calls = tuple(
            tool_call(each.id, each.function.name, parse_arguments(each.function.arguments), _signature(each))
            for each in choice.message.tool_calls or ()
        )
        return Completion(
            mended(str(choice.message.content or "")),
            calls,
            self._tokens(usage, "prompt_tokens", "completion_tokens"),
            reasoning_tokens=count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens"),
            model=mended(response.model),
            tier=mended(response.service_tier),
            ending=_ENDINGS.get(choice.finish_reason, FinishReason.WHOLE),
            reasoning=mended(str(extra.get("reasoning_content") or "")),
            signed=mended(extra.get("reasoning_details")),
        )


def _signature(call: Any) -> Json:
    """Gemini signs each call."""
    return {name: value for name, value in (call.model_extra or {}).items() if name == "extra_content"}
