"""An ACP agent with no model behind it. It uses the standard library alone, so it is a check on the SDK.

A prompt that starts with `!` and the name of a trick (`!crash`, `!wait FILE`) performs that trick.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SESSION = "scripted"
ANSWER = """You asked:

> {prompt}

I am a **scripted** agent with no model behind me. A real one would now:

- read the code, starting from `README.md`
- make the change, with a test for it
- run the tests and report back

```python
def test_the_change():
    assert answer("{word}") is not None
```

Send `!permission` or `!crash` to see how those are handled."""


class RpcError(Exception):
    pass


def write(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind: str, **fields: object) -> None:
    write(method="session/update", params={"sessionId": SESSION, "update": {"sessionUpdate": kind, **fields}})


def say(text: str) -> None:
    update("agent_message_chunk", content={"type": "text", "text": text})


def answer(prompt: str) -> None:
    word = next((word for word in reversed(prompt.split()) if word.isalnum()), "hello")
    for line in ANSWER.format(prompt=prompt.replace("\n", "\n> "), word=word).splitlines(keepends=True):
        say(line)


def ask_permission(command: str) -> None:
    say("I need to run a command.")
    update("tool_call", toolCallId="1", title="Run a command", rawInput={"command": command or "rm -rf build"})
    kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
    options = [{"optionId": kind, "name": kind.replace("_", " ").capitalize(), "kind": kind} for kind in kinds]
    params = {"sessionId": SESSION, "toolCall": {"toolCallId": "1"}, "options": options}
    write(id="permission", method="session/request_permission", params=params)
    outcome = next(each for each in map(json.loads, sys.stdin) if each.get("id") == "permission")["result"]["outcome"]
    say(f"The decision was `{outcome.get('optionId', outcome['outcome'])}`.")


def crash(last_words: str) -> None:
    say(last_words)
    sys.exit("Error: the script called for a crash")


def fail(message: str) -> None:
    raise RpcError(message or "the script called for an error")


def print_junk(_: str) -> None:
    sys.stdout.buffer.write(b"Loading plugins...\n[1, 2]\n\xff\xfe\n{broken\n")
    update("a_kind_from_the_future")
    write(method="_scripted/unknown", params={})
    for half in ("Still here \ud83d", "\ude00"):
        say(half)


def wait_for_file(path: str) -> None:
    while not Path(path).exists():
        time.sleep(0.01)
    say("The wait is over.")


def start_stubborn_child(_: str) -> None:
    """The child ignores SIGTERM, and holds this process's pipes open."""
    child = subprocess.Popen(["sleep", "600"], preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
    say(f"Started child {child.pid}")


TRICKS: dict[str, Callable[[str], None]] = {
    "!permission": ask_permission,
    "!crash": crash,
    "!error": fail,
    "!empty": lambda _: None,
    "!junk": print_junk,
    "!wait": wait_for_file,
    "!child": start_stubborn_child,
    "!env": lambda _: say("\n".join(["```", *(f"{name}={value}" for name, value in os.environ.items()), "```"])),
    "!long": lambda lines: say("".join(f"Line {n} of a long answer.\n" for n in range(int(lines or 500)))),
}


def handle(method: str, params: Any) -> object:
    match method:
        case "initialize":
            return {"protocolVersion": 1, "agentInfo": {"name": "scripted", "version": "1"}}
        case "session/new" if "--logged-out" in sys.argv:
            raise RpcError("Authentication required")
        case "session/new":
            return {"sessionId": SESSION}
        case "session/prompt":
            prompt = "\n".join(block.get("text", "") for block in params["prompt"])
            keyword, _, argument = prompt.partition(" ")
            if keyword in TRICKS:
                TRICKS[keyword](argument)
            else:
                answer(prompt)
            return {"stopReason": "end_turn"}
    raise RpcError(f"{method} is not in the script")


def main() -> None:
    for request in map(json.loads, sys.stdin):
        if "method" in request and "id" in request:
            try:
                write(id=request["id"], result=handle(request["method"], request.get("params")))
            except RpcError as error:
                write(id=request["id"], error={"code": -32603, "message": str(error)})


if __name__ == "__main__":
    main()
