"""An ACP agent with no model behind it. It uses the standard library alone, so it is a check on the SDK.

A prompt that starts with `!` and the name of a trick (`!crash`, `!wait FILE`) performs that trick.
"""

import itertools
import json
import os
import queue
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ANSWER = """I am a **scripted** agent with no model behind me. For “{prompt}”, a real one would now:

- read the code, starting from `README.md`
- make the change, with a test for it
- run the tests and report back

```python
def test_the_change():
    assert answer("{word}") is not None
```

Send `!permission`, `!work` or `!crash` to see how those are handled."""
MODEL, WINDOW, SYSTEM_TOKENS = "scripted-model", 200_000, 14_200
CHOICES = {"model": ("small", "large"), "mode": ("careful", "bold")}
# Like Gemini: it loads sessions but neither resumes nor lists them, and has a method each for model and mode.
IS_OLDER = "--older" in sys.argv

Json = dict[str, Any]


class RpcError(Exception):
    def __init__(self, message: str, code: int = -32603) -> None:
        self.error = {"code": code, "message": message}


@dataclass
class Session:
    id: str = ""
    opened_by: str = ""
    servers: list[Json] = field(default_factory=list)
    chosen: dict[str, str] = field(default_factory=dict)
    # The tokens in the context, and how many of them the last call left in the cache.
    context: int = SYSTEM_TOKENS
    cached: int = 0
    cancelled: threading.Event = field(default_factory=threading.Event)


session = Session()
titles: dict[str, str] = {}
decisions: queue.SimpleQueue[Json] = queue.SimpleQueue()
ids = map(str, itertools.count())
output = threading.Lock()


def write(**message: object) -> None:
    with output:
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
    update("token_usage", model=MODEL, usage=usage | cache)
    update("usage_update", used=session.context, size=WINDOW)


def use_tool(kind: str, title: str, seconds: float = 0.0) -> None:
    update("tool_call", toolCallId=(call_id := next(ids)), title=title, kind=kind)
    time.sleep(seconds)
    update("tool_call_update", toolCallId=call_id, status="completed")


def answer(prompt: str) -> None:
    word = next((word for word in reversed(prompt.split()) if word.isalnum()), "hello")
    call_model(240, 90)
    use_tool("search", f'Find "{word}" in the project', 0.01)
    call_model(1_300, 70)
    use_tool("read", "Read README.md", 0.01)
    call_model(2_900, 410)
    for line in ANSWER.format(prompt=" ".join(prompt.split()), word=word).splitlines(keepends=True):
        say(line)


def spend(tokens: str) -> None:
    """One call, and then a wait like that for the next."""
    call_model(0, int(tokens or 1000))
    session.cancelled.wait()


def state_cost(dollars: str) -> None:
    update("usage_update", used=session.context, size=WINDOW, cost={"amount": float(dollars), "currency": "USD"})
    say(f"This session has cost ${dollars}.")


def request_permission(**call: object) -> str:
    """Returns the request's id."""
    update("tool_call", toolCallId=(call_id := next(ids)), **call)
    kinds = ("allow_always", "allow_once", "reject_once")
    names = ("Always allow", "Allow", "Reject")
    options = [{"optionId": kind, "name": name, "kind": kind} for kind, name in zip(kinds, names, strict=True)]
    params = {"sessionId": session.id, "toolCall": {"toolCallId": call_id}, "options": options}
    write(id=call_id, method="session/request_permission", params=params)
    return call_id


def await_decision(call_id: str) -> None:
    outcome = decisions.get().get("result", {}).get("outcome", {})
    decision = outcome.get("optionId", "cancelled")
    update("tool_call_update", toolCallId=call_id, status="completed" if "allow" in decision else "failed")
    say(f"The decision was `{decision}`.")


def ask_to_run(command: str) -> None:
    say("I need to run a command.")
    tool_input = {"command": command or "rm -rf build"}
    await_decision(request_permission(title="Run a command", kind="execute", rawInput=tool_input))


def ask_to_edit(lines: str) -> None:
    new = "".join(f"new line {n}\n" for n in range(int(lines or 1)))
    diff = {"type": "diff", "path": "app.py", "oldText": "old line\n", "newText": new}
    await_decision(request_permission(title="Edit app.py", kind="edit", content=[diff]))


def ask_and_withdraw(path: str) -> None:
    call_id = request_permission(title="Run a command", rawInput={"command": "make"})
    await_file(path)
    write(method="$/cancel_request", params={"requestId": call_id})
    await_decision(call_id)


def tell_time(when: str) -> None:
    if when == "approved":
        request_permission(title="Read the clock")
        decisions.get()
    say(f"{time.time()}")


def work(steps: str) -> None:
    count = int(steps or 3)
    for done in range(count + 1):
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * count
        plan = [{"content": f"Step {n + 1}", "priority": "medium", "status": statuses[n]} for n in range(count)]
        update("plan", entries=plan)
        if done < count:
            use_tool("read", f"Read part {done + 1}")
    say(f"All {count} steps are done.")


def crash(last_words: str) -> None:
    say(last_words)
    print("Error: the script called for a crash", file=sys.stderr, flush=True)
    os._exit(1)


def fail(message: str) -> None:
    raise RpcError(message or "the script called for an error")


def hang(_: str) -> None:
    say("I will not be stopped.\n")
    threading.Event().wait()


def flood(_: str) -> None:
    while not session.cancelled.is_set():
        say("More and more.\n")
        update("tool_call", toolCallId=next(ids), title="Yet another tool", status="completed")


def print_junk(_: str) -> None:
    with output:
        sys.stdout.buffer.write(b"Loading plugins...\n[1, 2]\n\xff\xfe\n{broken\n")
    update("a_kind_from_the_future")
    update("plan", entries=7)
    update("tool_call", toolCallId=None, title=["not", "text"])
    write(method="session/update", params=None)
    write(method="_scripted/unknown", params={})
    for half in ("Still here \ud83d", "\ude00"):
        say(half)


def await_file(path: str) -> bool:
    """False if the turn was cancelled first."""
    while not Path(path).exists():
        if session.cancelled.wait(0.01):
            return False
    return True


def wait(argument: str) -> None:
    path, _, first_words = argument.partition(" ")
    if first_words:
        say(f"{first_words}\n")
    if await_file(path):
        say("The wait is over.")


def speak_later(path: str) -> None:
    say("I will report back.")
    threading.Thread(target=wait, args=(path,), daemon=True).start()


def start_stubborn_child(_: str) -> None:
    """The child ignores SIGTERM, and holds this process's pipes open."""
    child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"])
    say(f"Started child {child.pid}")


def show(value: object) -> None:
    say(f"```\n{json.dumps(value, indent=1)}\n```")


TRICKS: dict[str, Callable[[str], None]] = {
    "!permission": ask_to_run,
    "!edit": ask_to_edit,
    "!withdraw": ask_and_withdraw,
    "!work": work,
    "!spend": spend,
    "!cost": state_cost,
    "!crash": crash,
    "!error": fail,
    "!empty": lambda _: None,
    "!hang": hang,
    "!flood": flood,
    "!junk": print_junk,
    "!wait": wait,
    "!later": speak_later,
    "!child": start_stubborn_child,
    "!clock": tell_time,
    "!env": lambda _: show(dict(os.environ)),
    "!cat": lambda path: say(f"```\n{Path(path).read_text()}\n```"),
    "!session": lambda _: show({"id": session.id, "by": session.opened_by, "mcp": session.servers} | session.chosen),
    "!long": lambda lines: say("".join(f"Line {n} of a long answer.\n" for n in range(int(lines or 500)))),
}


def take_prompt(blocks: list[Json]) -> Json:
    prompt = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    titles.setdefault(session.id, prompt)
    keyword, _, argument = prompt.partition(" ")
    if "--echo" in sys.argv:
        show(blocks)
    elif keyword in TRICKS:
        TRICKS[keyword](argument)
    else:
        answer(prompt)
    return {"stopReason": "cancelled" if session.cancelled.is_set() else "end_turn"}


def open_session(method: str, params: Json) -> Json:
    if "--logged-out" in sys.argv:
        raise RpcError("Authentication required", -32000)
    if "--forgetful" in sys.argv and "sessionId" in params:
        raise RpcError("Session not found")
    session.id, session.opened_by = params.get("sessionId") or secrets.token_hex(4), method
    session.servers, session.chosen = params["mcpServers"], {key: values[0] for key, values in CHOICES.items()}
    session.context, session.cached = SYSTEM_TOKENS, 0
    commands = [{"name": name, "description": f"A scripted {name}"} for name in ("code-review", "status")]
    update("available_commands_update", availableCommands=commands)
    if method == "session/load":
        say("This is replayed history.")
    return {"sessionId": session.id} | configuration()


def configuration() -> Json:
    def listed(category: str, key: str) -> list[Json]:
        return [{key: value, "name": value.capitalize()} for value in CHOICES[category]]

    if IS_OLDER:
        return {
            "models": {"currentModelId": session.chosen["model"], "availableModels": listed("model", "modelId")},
            "modes": {"currentModeId": session.chosen["mode"], "availableModes": listed("mode", "id")},
        }
    return {
        "configOptions": [
            {"id": key, "name": key, "category": key, "type": "select", "currentValue": value}
            | {"options": listed(key, "value")}
            for key, value in session.chosen.items()
        ]
    }


def handle(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            newer = {"sessionCapabilities": {"resume": {}, "list": {}}, "promptCapabilities": {"image": True}}
            return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True} | ({} if IS_OLDER else newer)}
        case "session/new" | "session/load" | "session/resume":
            return open_session(method, params)
        case "session/list":
            return {"sessions": [{"sessionId": key, "cwd": params["cwd"], "title": titles[key]} for key in titles]}
        case "session/set_config_option" if not IS_OLDER:
            session.chosen[params["configId"]] = params["value"]
            return configuration()
        case "session/set_model" | "session/set_mode" if IS_OLDER:
            category = method.removeprefix("session/set_")
            session.chosen[category] = params[f"{category}Id"]
            return {}
        case "session/prompt":
            return take_prompt(params["prompt"])
    raise RpcError(f"{method} is not in the script", -32601)


def serve(request: Json) -> None:
    try:
        write(id=request["id"], result=handle(request["method"], request["params"]))
    except RpcError as error:
        write(id=request["id"], error=error.error)
    except (OSError, ValueError) as error:  # A trick was given an argument that it cannot use.
        write(id=request["id"], error=RpcError(str(error)).error)


def main() -> None:
    for message in map(json.loads, sys.stdin):
        match message:
            case {"method": "session/cancel"}:
                session.cancelled.set()
            case {"method": "session/prompt"}:
                session.cancelled.clear()
                threading.Thread(target=serve, args=(message,), daemon=True).start()
            case {"method": _, "id": _}:
                serve(message)
            case {"id": str()}:
                decisions.put(message)


if __name__ == "__main__":
    main()
