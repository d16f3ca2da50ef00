"""What the scripted agent does with a prompt: its stock answer, or the trick that the prompt names."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from bridge.sandbox.scripted_questions import ask_question, propose_plan
from bridge.sandbox.scripted_session import WINDOW, RpcError, session

ANSWER = """I am a **scripted** agent with no model behind me. For “{prompt}”, a real one would now:

- read the code, starting from `README.md`
- make the change, with a test for it
- run the tests and report back

```python
def test_the_change():
    assert answer("{word}") is not None
```

Send `!permission`, `!work` or `!crash` to see how those are handled."""


def answer(prompt: str) -> None:
    word = next((word for word in reversed(prompt.split()) if word.isalnum()), "hello")
    session.call_model(240, 90)
    session.use_tool("search", f'Find "{word}" in the project', 0.01)
    session.call_model(1_300, 70)
    session.use_tool("read", "Read README.md", 0.01)
    session.call_model(2_900, 410)
    for line in ANSWER.format(prompt=" ".join(prompt.split()), word=word).splitlines(keepends=True):
        session.say(line)


def spend(tokens: str) -> None:
    """One call, and then a wait like that for the next."""
    session.call_model(0, int(tokens or 1000))
    session.cancelled.wait()


def call_each_line(argument: str, stopped: threading.Event) -> None:
    """A call for each line that the file gains, each noted in `FILE.billed`.

    That is made at the start, and `FILE.stopped` at the end.
    """
    tokens, _, path = argument.partition(" ")
    Path(f"{path}.billed").touch()
    with Path(path).open() as orders:
        while not stopped.wait(0.01):
            if orders.readline():
                with Path(f"{path}.billed").open("a") as bill:
                    print(tokens, file=bill)
                session.call_model(0, int(tokens))
    Path(f"{path}.stopped").touch()


def spend_on_order(argument: str) -> None:
    session.say("I have begun.\n")
    call_each_line(argument, session.cancelled)


def spend_in_background(argument: str) -> None:
    """Like a subagent of Codex's, it ignores a cancel."""
    session.say("It goes on in the background.")
    threading.Thread(target=call_each_line, args=(argument, threading.Event()), daemon=True).start()


def state_cost(dollars: str) -> None:
    cost = {"amount": float(dollars), "currency": "USD"}
    session.update("usage_update", used=session.context, size=WINDOW, cost=cost)
    session.say(f"This session has cost ${dollars}.")


def await_decision(call_id: str) -> None:
    outcome = session.decisions.get().get("result", {}).get("outcome", {})
    decision = outcome.get("optionId", "cancelled")
    session.update("tool_call_update", toolCallId=call_id, status="completed" if "allow" in decision else "failed")
    session.say(f"The decision was `{decision}`.")


def ask_to_run(command: str) -> None:
    session.say("I need to run a command.")
    tool_input = {"command": command or "rm -rf build"}
    await_decision(session.request_permission(title="Run a command", kind="execute", rawInput=tool_input))


def ask_to_edit(lines: str) -> None:
    new = "".join(f"new line {n}\n" for n in range(int(lines or 1)))
    diff = {"type": "diff", "path": "app.py", "oldText": "old line\n", "newText": new}
    await_decision(session.request_permission(title="Edit app.py", kind="edit", content=[diff]))


def ask_and_withdraw(path: str) -> None:
    call_id = session.request_permission(title="Run a command", rawInput={"command": "make"})
    await_file(path)
    session.write(method="$/cancel_request", params={"requestId": call_id})
    await_decision(call_id)


def tell_time(when: str) -> None:
    if when == "approved":
        session.request_permission(title="Read the clock")
        session.decisions.get()
    session.say(f"{time.time()}")


def work(argument: str) -> None:
    steps, _, seconds = argument.partition(" ")
    count = int(steps or 3)
    for done in range(count + 1):
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * count
        plan = [{"content": f"Step {n + 1}", "priority": "medium", "status": statuses[n]} for n in range(count)]
        session.update("plan", entries=plan)
        if done < count:
            session.use_tool("read", f"Read part {done + 1}", float(seconds or 0))
    session.say(f"All {count} steps are done.")


def crash(last_words: str) -> None:
    session.say(last_words)
    print("Error: the script called for a crash", file=sys.stderr, flush=True)
    os._exit(1)


def fail(message: str) -> None:
    message, _, first_words = message.partition("|")
    session.say(first_words)
    raise RpcError(message or "the script called for an error")


def hang(_: str) -> None:
    session.say("I will not be stopped.\n")
    threading.Event().wait()


def flood(_: str) -> None:
    while not session.cancelled.is_set():
        session.say("More and more.\n")
        session.update("tool_call", toolCallId=next(session.ids), title="Yet another tool", status="completed")


def print_junk(_: str) -> None:
    with session.stdout_lock:
        sys.stdout.buffer.write(b"Loading plugins...\n[1, 2]\n\xff\xfe\n{broken\n")
    session.update("a_kind_from_the_future")
    session.update("plan", entries=7)
    session.update("tool_call", toolCallId=None, title=["not", "text"])
    session.write(method="session/update", params=None)
    session.write(method="_scripted/unknown", params={})
    for half in ("Still here \ud83d", "\ude00"):
        session.say(half)


def await_file(path: str) -> bool:
    """False if the turn was cancelled first."""
    while not Path(path).exists():
        if session.cancelled.wait(0.01):
            return False
    return True


def wait(argument: str) -> None:
    path, _, first_words = argument.partition(" ")
    if first_words:
        session.say(f"{first_words}\n")
    if await_file(path):
        session.say("The wait is over.")


def speak_later(path: str) -> None:
    session.say("I will report back.")
    threading.Thread(target=wait, args=(path,), daemon=True).start()


def start_stubborn_child(_: str) -> None:
    """The child ignores SIGTERM, and holds this process's pipes open."""
    child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"])
    session.say(f"Started child {child.pid}")


def send_updates(path: str) -> None:
    """The file holds a JSON list of session updates."""
    for each in json.loads(Path(path).read_text()):
        session.update(each.pop("sessionUpdate"), **each)


def show(value: object) -> None:
    session.say(f"```\n{json.dumps(value, indent=1)}\n```")


TRICKS: dict[str, Callable[[str], None]] = {
    "!permission": ask_to_run,
    "!edit": ask_to_edit,
    "!question": ask_question,
    "!plan": lambda _: await_decision(propose_plan()),
    "!withdraw": ask_and_withdraw,
    "!work": work,
    "!spend": spend,
    "!calls": spend_on_order,
    "!background": spend_in_background,
    "!cost": state_cost,
    "!crash": crash,
    "!error": fail,
    "!empty": lambda _: None,
    "!updates": send_updates,
    "!hang": hang,
    "!flood": flood,
    "!junk": print_junk,
    "!wait": wait,
    "!later": speak_later,
    "!child": start_stubborn_child,
    "!clock": tell_time,
    "!env": lambda _: show(dict(os.environ)),
    "!cat": lambda path: session.say(f"```\n{Path(path).read_text()}\n```"),
    "!session": lambda _: show({"id": session.id, "by": session.opened_by, "mcp": session.servers} | session.chosen),
    "!long": lambda lines: session.say("".join(f"Line {n} of a long answer.\n" for n in range(int(lines or 500)))),
}
