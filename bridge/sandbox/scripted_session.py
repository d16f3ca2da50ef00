"""The scripted agent's one session, and what it writes to its client about it."""

import itertools
import json
import queue
import sys
import threading
import time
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
    chosen: dict[str, str] = field(default_factory=dict)
    # The tokens in the context, and how many of them the last call left in the cache.
    context: int = SYSTEM_TOKENS
    cached: int = 0
    # With `--totals`: the output since the session was opened, and the dollars at which it stops.
    output: int = 0
    limit: float | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)


session = ScriptedSession()
decisions: queue.SimpleQueue[Json] = queue.SimpleQueue()
ids = map(str, itertools.count())
stdout_lock = threading.Lock()


def write(**message: object) -> None:
    with stdout_lock:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind: str, /, **fields: object) -> None:
    write(method="session/update", params={"sessionId": session.id, "update": {"sessionUpdate": kind, **fields}})


def say(text: str) -> None:
    update("agent_message_chunk", content={"type": "text", "text": text})


def call_model(new_input: int, output: int) -> None:
    """Reports a call as a provider with a prompt cache would count it."""
    sent = session.context + new_input
    usage = {"inputTokens": sent, "outputTokens": output, "totalTokens": sent + output}
    cache = {"cachedReadTokens": session.cached, "cachedWriteTokens": sent - session.cached - min(new_input, 200)}
    session.context, session.cached = sent + output, sent
    session.output += output
    if not HAS_TOTALS:
        update("token_usage", model=MODEL, usage=usage | cache)
    update("usage_update", used=session.context, size=WINDOW)
    if session.limit is not None and session.output * DOLLARS_PER_OUTPUT_TOKEN >= session.limit:
        raise RpcError(f"Reached maximum budget (${session.limit})")


def state_totals() -> None:
    total: Json = dict.fromkeys(("cacheReadInputTokens", "cacheCreationInputTokens"), 0)
    total |= {"inputTokens": session.output, "outputTokens": session.output}
    total["costUSD"] = session.output * DOLLARS_PER_OUTPUT_TOKEN
    result = {"type": "result", "modelUsage": {MODEL: total}}
    write(method="_claude/sdkMessage", params={"sessionId": session.id, "message": result})


def use_tool(kind: str, title: str, seconds: float = 0.0) -> None:
    update("tool_call", toolCallId=(call_id := next(ids)), title=title, kind=kind)
    time.sleep(seconds)
    update("tool_call_update", toolCallId=call_id, status="completed")


def request_permission(**call: object) -> str:
    """Returns the request's id."""
    update("tool_call", toolCallId=(call_id := next(ids)), **call)
    kinds = ("allow_always", "allow_once", "reject_once")
    names = ("Always allow", "Allow", "Reject")
    options = [{"optionId": kind, "name": name, "kind": kind} for kind, name in zip(kinds, names, strict=True)]
    params = {"sessionId": session.id, "toolCall": {"toolCallId": call_id}, "options": options}
    write(id=call_id, method="session/request_permission", params=params)
    return call_id
