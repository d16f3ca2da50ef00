"""The scripted agent's one session, and what it writes to its client about it."""

import itertools
import json
import queue
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from routing.calls import Json

MODEL, WINDOW, SYSTEM_TOKENS = "scripted-model", 200_000, 14_200
# Like Claude: it gives no counts, but its totals as each turn ends, and it stops itself at a limit.
HAS_TOTALS = "--totals" in sys.argv
DOLLARS_PER_OUTPUT_TOKEN = 1e-5


class RpcError(Exception):
    def __init__(self, message: str, code: int = -32603) -> None:
        self.error = {"code": code, "message": message}


@dataclass
class ScriptedSession:
    id: str = ""
    opened_by: str = ""
    servers: list[Json] = field(default_factory=list)
    system_prompt: Json | None = None
    chosen: dict[str, str | bool] = field(default_factory=dict)
    # The tokens in the context, and how many of them the last call left in the cache.
    context: int = SYSTEM_TOKENS
    cached: int = 0
    # With `--totals`: the output since the session was opened, and the dollars at which it stops.
    output: int = 0
    limit: float | None = None
    # The messages that have been steered into the turn. None between turns.
    steering: list[str] | None = None
    steering_lock: threading.Lock = field(default_factory=threading.Lock)
    cancelled: threading.Event = field(default_factory=threading.Event)
    decisions: queue.SimpleQueue[Json] = field(default_factory=queue.SimpleQueue)
    ids: Iterator[str] = field(default_factory=lambda: map(str, itertools.count()))
    stdout_lock: threading.Lock = field(default_factory=threading.Lock)

    def write(self, **message: object) -> None:
        with self.stdout_lock:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def update(self, kind: str, /, **fields: object) -> None:
        self.write(method="session/update", params={"sessionId": self.id, "update": {"sessionUpdate": kind, **fields}})

    def say(self, text: str) -> None:
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def take_steering(self, words: str) -> bool:
        with self.steering_lock:
            if self.steering is not None:
                self.steering.append(words)
            return self.steering is not None

    def read_steering(self) -> list[str]:
        """What has been steered into the turn since the last reading."""
        with self.steering_lock:
            told, self.steering = self.steering or [], []
            return told

    def end_turn(self) -> list[str]:
        with self.steering_lock:
            told, self.steering = self.steering or [], None
            return told

    def call_model(self, new_input: int, output: int) -> None:
        """Reports a call as a provider with a prompt cache would count it."""
        sent = self.context + new_input
        usage = {"inputTokens": sent, "outputTokens": output, "totalTokens": sent + output}
        cache = {"cachedReadTokens": self.cached, "cachedWriteTokens": sent - self.cached - min(new_input, 200)}
        self.context, self.cached = sent + output, sent
        self.output += output
        if not HAS_TOTALS:
            self.update("token_usage", model=MODEL, usage=usage | cache)
        self.update("usage_update", used=self.context, size=WINDOW)
        if self.limit is not None and self.output * DOLLARS_PER_OUTPUT_TOKEN >= self.limit:
            raise RpcError(f"Reached maximum budget (${self.limit})")

    def state_totals(self) -> None:
        total: Json = dict.fromkeys(("cacheReadInputTokens", "cacheCreationInputTokens"), 0)
        total |= {"inputTokens": self.output, "outputTokens": self.output}
        total["costUSD"] = self.output * DOLLARS_PER_OUTPUT_TOKEN
        result = {"type": "result", "modelUsage": {MODEL: total}}
        self.write(method="_claude/sdkMessage", params={"sessionId": self.id, "message": result})

    def use_tool(self, kind: str, title: str, seconds: float = 0.0) -> None:
        self.update("tool_call", toolCallId=(call_id := next(self.ids)), title=title, kind=kind)
        self.cancelled.wait(seconds)
        self.update("tool_call_update", toolCallId=call_id, status="completed")

    def request_permission(self, **call: object) -> str:
        """Returns the request's id."""
        self.update("tool_call", toolCallId=(call_id := next(self.ids)), **call)
        kinds = ("allow_always", "allow_once", "reject_once")
        names = ("Always allow", "Allow", "Reject")
        options = [{"optionId": kind, "name": name, "kind": kind} for kind, name in zip(kinds, names, strict=True)]
        params = {"sessionId": self.id, "toolCall": {"toolCallId": call_id}, "options": options}
        self.write(id=call_id, method="session/request_permission", params=params)
        return call_id


session = ScriptedSession()
