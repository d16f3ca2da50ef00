"""A stand-in for a model provider on loopback. It speaks OpenAI's and Anthropic's APIs, and bills as they do."""

import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bridge.sandbox.prompt_cache import Block, PromptCache, tokenize
from routing.calls import Json

MAX_MARKS = 4


@dataclass
class ModelRequest:
    body: Json
    blocks: list[Block]
    # Filled in once it is answered.
    input: int = 0
    cached: int = 0
    written: int = 0
    output: int = 0

    @property
    def system(self) -> str:
        return "".join(block.text for block in self.blocks if block.role == "system")

    @property
    def newest(self) -> str:
        """All the text since the model last spoke."""
        spoke = max((index for index, block in enumerate(self.blocks) if block.role != "user"), default=0)
        return "\n".join(block.text for block in self.blocks[spoke + 1 :] if not block.is_image)

    @property
    def images(self) -> int:
        return sum(block.is_image for block in self.blocks)

    @property
    def addressed(self) -> list[int]:
        found = re.findall(r"^\[(?:addressed to you|still unanswered):(.*)", self.newest, re.MULTILINE)
        return [int(number) for number in re.findall(r"#(\d+)", "".join(found[-1:]))]


@dataclass(frozen=True)
class ScriptedReply:
    """With a `status` other than 200, the text is the error's."""

    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    status: int = 200
    thinking: str = ""


def send(message: str = "", **more: object) -> ScriptedReply:
    return ScriptedReply(calls=[("send", {"message": message, **more})])


def small_talk(request: ModelRequest) -> ScriptedReply:
    """Repeats the message that it was addressed in, and otherwise keeps quiet."""
    if "tools" not in request.body:
        return ScriptedReply(
            "A plain square." if request.images else "People chatted, and the scripted model repeated them."
        )
    if not request.addressed:
        return ScriptedReply("[no_send]")
    heard = re.search(rf"^\[[\d:]+\] #{request.addressed[-1]} .*?: (.*)", request.newest, re.MULTILINE)
    return send(
        f"I am a script, not a model, but I heard: “{heard[1][:200] if heard else '…'}”", reply_to=request.addressed[-1]
    )


class ScriptedModel:
    """Use it as a context manager. OpenAI's base URL is `url`, and Anthropic's SDK takes the same."""

    def __init__(self, script: Callable[[ModelRequest], ScriptedReply] = small_talk) -> None:
        self.script = script
        self.requests: list[ModelRequest] = []
        self.cache = PromptCache()
        self.clock: Callable[[], float] = time.monotonic
        self.reports_cache = True
        self._lock = threading.Lock()
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                status, body = answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> "ScriptedModel":
        threading.Thread(target=self._server.serve_forever, args=[0.02], name="scripted-model", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str, body: Json) -> tuple[int, Json]:
        if path not in ("/v1/chat/completions", "/v1/messages"):
            return 404, _error("not found")
        is_anthropic, request = path == "/v1/messages", ModelRequest(body, list(_blocks(body)))
        if problem := _objection(request):
            return 400, _error(problem)
        self.requests.append(request)
        if (reply := self.script(request)).status != 200:
            return reply.status, _error(reply.text)
        by_marks = is_anthropic or "prompt_cache_options" in body
        with self._lock:
            bill = self.cache.marked if by_marks else self.cache.automatic
            request.input, request.cached, request.written = bill(body["model"], request.blocks, self.clock())
        request.output = len(tokenize(reply.text + (json.dumps(reply.calls) if reply.calls else "")))
        return 200, _message(request, reply) if is_anthropic else _completion(request, reply, self.reports_cache)


def _blocks(body: Json) -> Iterator[Block]:
    """Either API's request, in the order in which a model would read it. A tool's result counts as the user's."""
    yield Block("tools", json.dumps(body.get("tools", [])))
    for message in [{"role": "system", "content": body.get("system", [])}, *body["messages"]]:
        role, content = "user" if message["role"] == "tool" else message["role"], message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            bare = {
                key: value for key, value in part.items() if key not in ("cache_control", "prompt_cache_breakpoint")
            }
            text = part.get("text", part.get("content", json.dumps(bare, ensure_ascii=False)))
            yield Block(role, text, part.get("type") in ("image", "image_url"), bare != part)
        for call in message.get("tool_calls", ()):
            yield Block(role, json.dumps(call["function"], ensure_ascii=False))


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


def _completion(request: ModelRequest, reply: ScriptedReply, reports_cache: bool) -> Json:
    calls = [
        {"id": _new_id(), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
    message |= {"reasoning_content": reply.thinking} if reply.thinking else {}
    usage: Json = {"prompt_tokens": request.input, "completion_tokens": request.output}
    if reports_cache:
        usage["prompt_tokens_details"] = {"cached_tokens": request.cached, "cache_write_tokens": request.written}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return {"id": _new_id(), "model": request.body["model"], "choices": [choice], "usage": usage}


def _message(request: ModelRequest, reply: ScriptedReply) -> Json:
    calls = [{"type": "tool_use", "id": _new_id(), "name": name, "input": arguments} for name, arguments in reply.calls]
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
    head = {"id": _new_id(), "type": "message", "role": "assistant", "model": request.body["model"]}
    return head | {"content": content, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage}


def _error(message: str) -> Json:
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def _new_id() -> str:
    return f"scripted_{secrets.token_hex(6)}"
