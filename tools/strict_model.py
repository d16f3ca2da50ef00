"""The scripted model as the personas' tests need it: with Anthropic's API, cache marks, and providers' refusals."""

from collections.abc import Sequence

from bridge.sandbox.prompt_cache import MIN_CACHED, Block, PromptCache, prefixes_of, with_roles
from bridge.sandbox.scripted_model import (
    ModelRequest,
    ScriptedModel,
    ScriptedReply,
    blocks_of,
    error_body,
    new_id,
    small_talk,
)
from routing.calls import Json

ANTHROPIC_PATH = "/v1/messages"
MAX_MARKS = 4
LOOKBACK_BLOCKS = 20


class MarkedCache(PromptCache):
    def marked(self, model: str, blocks: Sequence[Block], now: float) -> tuple[int, int, int]:
        """Only a prefix that ends at a mark is kept, and it is found only from a mark that is soon after it."""
        prefixes = prefixes_of(model, with_roles(blocks))
        marks = [index for index, block in enumerate(blocks) if block.is_marked and prefixes[index][1] >= MIN_CACHED]
        nearby = [each for mark in marks for each in prefixes[max(0, mark - LOOKBACK_BLOCKS) : mark + 1]]
        read = max((size for key, size in nearby if self._holds(key, now)), default=0)
        self._used_at |= {prefixes[mark][0]: now for mark in marks}
        return prefixes[-1][1], read, prefixes[marks[-1]][1] - read if marks else 0


class StrictModel(ScriptedModel):
    def __init__(self, script=small_talk):
        super().__init__(script)
        self.cache = MarkedCache()
        self.reports_cache = True

    def _answer(self, path, body):
        if path not in ("/v1/chat/completions", ANTHROPIC_PATH):
            return 404, error_body("not found")
        if problem := _objection(ModelRequest(body, list(blocks_of(body)))):
            return 400, error_body(problem)
        return super()._answer(path, body)

    def _bill(self, path, request):
        if path == ANTHROPIC_PATH or "prompt_cache_options" in request.body:
            return self.cache.marked(request.body["model"], request.blocks, self.clock())
        return super()._bill(path, request)

    def _respond(self, path, request, reply):
        if path == ANTHROPIC_PATH:
            return _message(request, reply)
        completion = super()._respond(path, request, reply)
        if not self.reports_cache:
            del completion["usage"]["prompt_tokens_details"]
        return completion


def system_prompt(request):
    return "".join(block.text for block in request.blocks if block.role == "system")


def _objection(request: ModelRequest) -> str | None:
    if sum(block.is_marked for block in request.blocks) > MAX_MARKS:
        return f"a maximum of {MAX_MARKS} blocks with cache_control may be provided"
    open_calls: set[str] = set()
    for message in request.body["messages"]:
        parts = message["content"] if isinstance(message["content"], list) else []
        if any(part.get("text") == "" for part in parts) or not (message["content"] or message.get("tool_calls")):
            return "content must be non-empty"
        answered = {each[key] for each in (message, *parts) for key in ("tool_call_id", "tool_use_id") if key in each}
        if answered - open_calls or (open_calls - answered and message["role"] != "tool"):
            return "each tool call must be followed by its result"
        open_calls -= answered
        open_calls |= {each["id"] for each in (*message.get("tool_calls", ()), *parts) if "id" in each}
    return None


def _message(request: ModelRequest, reply: ScriptedReply) -> Json:
    calls = [{"type": "tool_use", "id": new_id(), "name": name, "input": arguments} for name, arguments in reply.calls]
    lifetime = request.body["system"][-1].get("cache_control", {}).get("ttl")
    for_an_hour = request.written if lifetime == "1h" else 0
    usage = {
        "input_tokens": request.input - request.cached - request.written,
        "cache_read_input_tokens": request.cached,
        "cache_creation_input_tokens": request.written,
        "cache_creation": {
            "ephemeral_1h_input_tokens": for_an_hour,
            "ephemeral_5m_input_tokens": request.written - for_an_hour,
        },
        "output_tokens": request.output,
        "service_tier": "standard",
    }
    thinking = [{"type": "thinking", "thinking": reply.thinking, "signature": "signed"}] if reply.thinking else []
    content = [*thinking, *([{"type": "text", "text": reply.text}] if reply.text else []), *calls]
    head = {"id": new_id(), "type": "message", "role": "assistant", "model": request.body["model"]}
    return head | {"content": content, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage}
