"""A stand-in for a model provider on loopback. It speaks Chat Completions, and bills as OpenAI does."""

import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from msgspec import Struct

from bridge.sandbox.prompt_cache import Block, PromptCache, tokenize
from routing.calls import Json


class ModelRequest(Struct):
    body: Json
    blocks: list[Block]
    # Filled in once it is answered.
    input: int = 0
    cached: int = 0
    written: int = 0
    output: int = 0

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


class ScriptedReply(Struct, frozen=True):
    """With a `status` other than 200, the text is the error's."""

    text: str = ""
    calls: list[tuple[str, Json]] = []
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
    """Use it as a context manager. The base URL is `url`."""

    def __init__(self, script: Callable[[ModelRequest], ScriptedReply] = small_talk) -> None:
        self.script = script
        self.requests: list[ModelRequest] = []
        self.cache = PromptCache()
        self.clock: Callable[[], float] = time.monotonic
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
        self.requests.append(request := ModelRequest(body, list(blocks_of(body))))
        if (reply := self.script(request)).status != 200:
            return reply.status, error_body(reply.text)
        with self._lock:
            request.input, request.cached, request.written = self._bill(path, request)
        request.output = len(tokenize(reply.text + (json.dumps(reply.calls) if reply.calls else "")))
        return 200, self._respond(path, request, reply)

    def _bill(self, path: str, request: ModelRequest) -> tuple[int, int, int]:
        return self.cache.automatic(request.body["model"], request.blocks, self.clock())

    def _respond(self, path: str, request: ModelRequest, reply: ScriptedReply) -> Json:
        return _completion(request, reply)


def blocks_of(body: Json) -> Iterator[Block]:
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


def _completion(request: ModelRequest, reply: ScriptedReply) -> Json:
    calls = [
        {"id": new_id(), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
    message |= {"reasoning_content": reply.thinking} if reply.thinking else {}
    usage: Json = {"prompt_tokens": request.input, "completion_tokens": request.output}
    usage["prompt_tokens_details"] = {"cached_tokens": request.cached, "cache_write_tokens": request.written}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return {"id": new_id(), "model": request.body["model"], "choices": [choice], "usage": usage}


def error_body(message: str) -> Json:
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def new_id() -> str:
    return f"scripted_{secrets.token_hex(6)}"
