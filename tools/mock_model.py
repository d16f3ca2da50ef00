"""A model on loopback that speaks OpenAI's Responses API, so that a real agent can run with no account.

It repeats the newest prompt. For `run: COMMAND` it calls the agent's shell tool instead.
"""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

USAGE = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 600},
    "output_tokens": 50,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 1050,
}


@dataclass(frozen=True)
class MockModel:
    url: str
    requests: list[Json] = field(default_factory=list)


def reply_to(request: Json) -> Json:
    """Chosen by what the request says and not by its order, since agents make calls of their own."""
    newest = request["input"][-1]
    prompt = newest["content"][-1]["text"] if newest.get("role") == "user" else "the tool's result"
    if prompt.startswith("run: "):
        arguments = json.dumps({"cmd": prompt.removeprefix("run: ")})
        return {"type": "function_call", "name": "exec_command", "call_id": _new_id(), "arguments": arguments}
    content = [{"type": "output_text", "text": f"The **mock model** heard: {prompt}", "annotations": []}]
    return {"type": "message", "role": "assistant", "id": _new_id(), "content": content}


def events_for(item: Json) -> Iterator[Json]:
    response = {"id": _new_id()}
    yield {"type": "response.created", "response": response}
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}}
        yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": item["content"][0]["text"]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | {"output": [item], "usage": USAGE}}


@contextmanager
def serve_model() -> Iterator[MockModel]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model.requests.append(request)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events_for(reply_to(request)):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model = MockModel(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()


def _new_id() -> str:
    return f"mock_{secrets.token_hex(8)}"
