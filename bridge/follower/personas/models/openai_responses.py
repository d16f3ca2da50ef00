"""OpenAI's Responses API. From GPT-5.4 on, it is the only one in which a model that reasons can call tools."""

from typing import Any

import msgspec

from bridge.follower.personas.models import ModelError, count, tool_call
from bridge.follower.personas.models.openai_common import OpenAiModel, parse_arguments, written_call
from bridge.follower.personas.text import clean_line, mended
from bridge.follower.personas.transcript import Completion, Entry, FinishReason, ModelInput
from routing.calls import Json

_FILTERS = ("content_filter", "invalid_prompt", "bio_policy")
_ENDINGS = {None: FinishReason.WHOLE} | dict.fromkeys(_FILTERS, FinishReason.FILTERED)


class OpenAiResponses(OpenAiModel):
    def request(self, prompt: ModelInput) -> Json:
        settings, items = self.settings, list[Json]([{"role": "system", "content": [self._system(prompt)]}])
        for entry, mark in self._marked_entries(prompt):
            items += self._items(entry, mark)
        request: Json = {"model": settings.model, "input": items, "max_output_tokens": prompt.max_output}
        request["store"] = False  # By default OpenAI would keep a copy of the group's chat.
        if prompt.tools:
            # A strict schema would make every field required.
            request["tools"] = [{"type": "function", "strict": False} | msgspec.to_builtins(t) for t in prompt.tools]
        if settings.reasoning:
            request["reasoning"] = {"effort": settings.reasoning}
        if self._caches(prompt):
            request["prompt_cache_key"] = prompt.cache_key
            if settings.retention == "long" and not settings.takes_marks:
                request["prompt_cache_retention"] = "24h"
        return request | self._cache_options()

    def _items(self, entry: Entry, mark: Json) -> list[Json]:
        if entry.role == "user":
            return [{"role": "user", "content": self._parts(entry, mark)}]
        if entry.role == "tool":
            return [{"type": "function_call_output", "call_id": entry.answers, "output": entry.text}]
        calls = [{"type": "function_call", "call_id": each.id} | written_call(each) for each in entry.calls]
        return entry.signed or calls or [{"role": "assistant", "content": entry.text}]

    def _text(self, text: str) -> Json:
        return {"type": "input_text", "text": text}

    def _image(self, jpeg_base64: str) -> Json:
        return {"type": "input_image", "detail": "auto", "image_url": f"data:image/jpeg;base64,{jpeg_base64}"}

    def _complete(self, request: Json) -> Completion:
        response: Any = self._client.responses.create(extra_body=request)
        usage, items, error = response.usage, response.output, response.error
        if error and error.code not in _FILTERS:
            raise ModelError(f"{self.server} failed: {clean_line(str(error.code), 60)}", may_be_billed=True)
        trouble = error.code if error else getattr(response.incomplete_details, "reason", None)
        calls = [each for each in items if each.type == "function_call"]
        # With nothing stored, reasoning can be taken back only in its encrypted form.
        is_signed = any(each.type == "reasoning" and each.encrypted_content for each in items)
        return Completion(
            mended(response.output_text),
            tuple(tool_call(each.call_id, each.name, parse_arguments(each.arguments)) for each in calls),
            self._tokens(usage, "input_tokens", "output_tokens"),
            reasoning_tokens=count(getattr(usage, "output_tokens_details", None), "reasoning_tokens"),
            model=mended(response.model),
            tier=mended(response.service_tier),
            ending=_ENDINGS.get(trouble or None, FinishReason.CUT_SHORT),
            signed=[mended(each.to_dict()) for each in items] if is_signed else None,
        )
