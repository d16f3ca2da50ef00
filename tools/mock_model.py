"""A model on loopback that speaks four providers' APIs, so that a real agent can run with no account.

It repeats the newest order, which is a line such as `mock say apples`. For `mock run COMMAND` it calls the agent's
shell tool, for `mock send PATH` its `send_file` tool, and for `mock hang` it never answers.
"""

import json
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

# What every call is billed. The input includes the cached part.
INPUT, CACHED, OUTPUT = 1000, 600, 50
SHELL_TOOLS = {"bash": "command", "Bash": "command", "exec_command": "cmd", "run_shell_command": "command"}
# Codex asks only about a command that is to run outside its sandbox.
OUTSIDE_SANDBOX = {"sandbox_permissions": "require_escalated", "justification": "As ordered"}
_ORDER = re.compile(r"mock (say|run|send|hang) ?([\w /.-]*)")


@dataclass(frozen=True)
class Reply:
    text: str = ""
    tool: str = ""
    arguments: Json = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"mock_{secrets.token_hex(8)}")


@dataclass
class MockModel:
    url: str = ""
    heard: list[str] = field(default_factory=list)
    # Calls that were answered. A side call is one that offers no tools, such as for a title.
    calls: int = 0
    side_calls: int = 0
    obeyed: set[str] = field(default_factory=set)

    def reply_to(self, request: Json) -> Reply | None:
        """Chosen by what the request says and not by its place in line, since agents make calls of their own."""
        conversation = json.dumps(request.get("messages") or request.get("input") or request.get("contents"))
        self.heard.append(conversation)
        tools, orders = set(_names(request.get("tools"))), list(_ORDER.finditer(conversation))
        if not (tools and orders):
            self.side_calls += 1
            return Reply(f"Side answer {self.side_calls}")
        order, verb, rest = orders[-1].group(0, 1, 2)
        is_repeat = order in self.obeyed
        self.obeyed.add(order)
        if verb == "hang":
            return None
        self.calls += 1
        if verb == "say" or is_repeat:
            return Reply(f"The **model** heard: {rest}")
        if verb == "send":
            # Codex lists an MCP tool only to a model that has searched for it, but runs it all the same.
            tool = next((name for name in tools if name.endswith("send_file")), "send_file")
            return Reply(tool=tool, arguments={"path": rest})
        shell = next(name for name in SHELL_TOOLS if name in tools)
        arguments = {SHELL_TOOLS[shell]: rest, "description": "As ordered"}
        return Reply(tool=shell, arguments=arguments | (OUTSIDE_SANDBOX if shell == "exec_command" else {}))


def _names(node: Any) -> Iterator[str]:
    """Each API nests its tools in its own way."""
    if isinstance(node, dict) and isinstance(node.get("name"), str):
        yield node["name"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _names(child)


def openai_responses(reply: Reply, _: str) -> Iterator[Json]:
    yield {"type": "response.created", "response": {"id": reply.id}}
    item = {"type": "function_call", "name": reply.tool, "call_id": reply.id, "arguments": json.dumps(reply.arguments)}
    if reply.tool == "send_file":  # This API groups each MCP server's tools.
        item["namespace"] = "mcp__threadline"
    if not reply.tool:
        item = {"type": "message", "role": "assistant", "id": reply.id, "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        yield {"type": "response.output_text.delta", "item_id": reply.id, "delta": reply.text}
        item = item | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage |= {"input_tokens_details": {"cached_tokens": CACHED}, "output_tokens_details": {"reasoning_tokens": 0}}
    yield {"type": "response.completed", "response": {"id": reply.id, "output": [item], "usage": usage}}


def openai_chat(reply: Reply, model: str) -> Iterator[Json]:
    chunk = {"id": reply.id, "object": "chat.completion.chunk", "model": model}
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    call = {"index": 0, "id": reply.id, "type": "function", "function": function}
    delta = {"tool_calls": [call]} if reply.tool else {"content": reply.text}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "prompt_tokens_details": {"cached_tokens": CACHED}}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
    yield chunk | {"choices": [ending], "usage": usage | {"total_tokens": INPUT + OUTPUT}}


def anthropic(reply: Reply, model: str) -> Iterator[Json]:
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "cache_creation_input_tokens": 0}
    message = {"id": reply.id, "type": "message", "role": "assistant", "model": model, "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


def gemini(reply: Reply, _: str) -> Iterator[Json]:
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if reply.tool else {"text": reply.text}
    usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": OUTPUT}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": INPUT + OUTPUT}}


# By how the address ends. Only streaming calls are served.
DIALECTS = {
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    "/messages": anthropic,
    ":streamGenerateContent": gemini,
}


@contextmanager
def serve_model() -> Iterator[MockModel]:
    model, closing = MockModel(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request, path = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.path.split("?")[0]
            if not (dialect := next((each for ending, each in DIALECTS.items() if path.endswith(ending)), None)):
                self.send_error(404)
            elif reply := model.reply_to(request):
                with suppress(ConnectionError):
                    self.stream(dialect(reply, request.get("model", "")))
            else:
                closing.wait()

        def stream(self, events: Iterator[Json]) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            closing.set()
            server.shutdown()
