"""One reply of the mock model, as each of four providers' APIs streams it."""

import json
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tools.mock_bill import Charge

Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    charge: Charge
    text: str = ""
    tool: str = ""
    arguments: Json = field(default_factory=dict)
    # The Responses API groups some tools, such as each MCP server's.
    namespace: str = ""
    # It waits after its first event.
    is_slow: bool = False
    id: str = field(default_factory=lambda: f"mock_{secrets.token_hex(8)}")


Dialect = Callable[[Reply], Iterator[Json]]


def openai_responses(reply: Reply) -> Iterator[Json]:
    charge = reply.charge
    yield {"type": "response.created", "response": {"id": reply.id}}
    items = []
    if reply.tool:
        call = {"name": reply.tool, "call_id": reply.id, "arguments": json.dumps(reply.arguments)}
        items = [{"type": "function_call", **call} | ({"namespace": reply.namespace} if reply.namespace else {})]
    elif reply.text:
        item = {"type": "message", "role": "assistant", "id": reply.id, "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        yield {"type": "response.output_text.delta", "item_id": reply.id, "delta": reply.text}
        items = [item | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}]
    for item in items:
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": charge.input, "output_tokens": charge.output, "total_tokens": charge.input + charge.output}
    usage |= {
        "input_tokens_details": {"cached_tokens": charge.cached},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    tier = "priority" if charge.is_fast else "default"
    response = {"id": reply.id, "output": items, "usage": usage, "service_tier": tier}
    yield {"type": "response.completed", "response": response}


def openai_chat(reply: Reply) -> Iterator[Json]:
    charge = reply.charge
    chunk = {"id": reply.id, "object": "chat.completion.chunk", "model": charge.model}
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    call = {"index": 0, "id": reply.id, "type": "function", "function": function}
    delta = {"tool_calls": [call]} if reply.tool else {"content": reply.text}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"}}]}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    usage = {"prompt_tokens": charge.input, "completion_tokens": charge.output}
    usage |= {"total_tokens": charge.input + charge.output, "prompt_tokens_details": {"cached_tokens": charge.cached}}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
    yield chunk | {"choices": [ending], "usage": usage}


def anthropic(reply: Reply) -> Iterator[Json]:
    charge = reply.charge
    usage = {"input_tokens": charge.input - charge.cached, "cache_read_input_tokens": charge.cached}
    usage |= {"cache_creation_input_tokens": 0, "speed": "fast" if charge.is_fast else "standard"}
    message = {"id": reply.id, "type": "message", "role": "assistant", "model": charge.model, "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": charge.output}}
    yield {"type": "message_stop"}


def gemini(reply: Reply) -> Iterator[Json]:
    charge = reply.charge
    if reply.is_slow:
        yield {"candidates": [{"index": 0, "content": {"role": "model", "parts": [{"text": ""}]}}]}
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if reply.tool else {"text": reply.text}
    usage = {"promptTokenCount": charge.input, "cachedContentTokenCount": charge.cached}
    usage |= {"candidatesTokenCount": charge.output, "totalTokenCount": charge.input + charge.output}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage}


# By how the address ends. All stream but the last, which Gemini uses for its side calls.
UNSTREAMED = ":generateContent"
DIALECTS = {
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    "/messages": anthropic,
    ":streamGenerateContent": gemini,
    UNSTREAMED: gemini,
}
