"""A model on loopback that speaks four providers' APIs and keeps the bill, so that a real agent needs no account.

It obeys the newest order in the conversation:

    mock say WORDS          repeats them
    mock table WORDS        repeats them in a Markdown table
    mock run COMMAND        calls the agent's shell tool
    mock send PATH          calls its `send_file` tool
    mock insist COMMAND     calls its shell tool, and whatever comes of that, four harmless tools
    mock ask                puts three questions to the user
    mock edit PATH          changes line 282 of a file
    mock plan               proposes a plan
    mock permit             asks for the use of the network, as only Codex does
    mock entrust COMMAND    starts a subagent that runs it
    mock dispatch A / B     starts a subagent for each command, and ends its turn without waiting for them
    mock hang               begins an answer and never ends it, which is billed for its input
    mock loop N             makes N costly calls, each with a harmless tool
    mock delegate N         starts a subagent that makes N costly calls
    mock background N       the same, and ends its turn without waiting for the subagent
    mock later N            ends its turn with a command running, whose end wakes it for N costly calls
    mock move N             enters a worktree, and then makes N costly calls
    mock fill               says that the context is nearly full

More words may follow, since an order that has been carried out is not carried out again.
"""

import asyncio
import json
import re
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from aiohttp import web

from tools.mock_apis import DIALECTS, UNSTREAMED, Dialect, Json, Reply, openai_responses
from tools.mock_asking import asking_steps
from tools.mock_bill import Charge
from tools.mock_quota import MockQuota, provider_error

SHELL_TOOLS = {"exec_command": "cmd"} | dict.fromkeys(
    ("bash", "Bash", "run_shell_command", "shell", "terminal", "exec", "Execute"), "command"
)
# Codex asks only about a command that is to run outside its sandbox.
OUTSIDE_SANDBOX = {"sandbox_permissions": "require_escalated", "justification": "As ordered"}
# One that each agent has, and runs without asking.
HARMLESS_TOOLS = {
    "Read": lambda step: {"file_path": f"notes-{step}.txt"},
    "read_file": lambda step: {"file_path": f"notes-{step}.txt"},
    "read": lambda step: {"filePath": f"notes-{step}.txt", "path": f"notes-{step}.txt"},
    "exec_command": lambda step: {"cmd": f"echo {step}"},
    "tree": lambda step: {"path": f"notes-{step}"},
    "view": lambda step: {"path": f"notes-{step}.txt"},
}
# Codex lists these only to a model that has searched for them, but runs them all the same.
UNLISTED_TOOLS = {"send_file": "mcp__threadline", "spawn_agent": "multi_agent_v1", "wait_agent": "multi_agent_v1"}
# In their own default modes, agents have a model review what they do. How to know such a call, and how to allow.
REVIEWS = {
    '"x-openai-subagent": "guardian"': json.dumps({"outcome": "allow"}),
    # Goose asks which tools only read. After each turn, Qwen asks what to remember and what the user may say next.
    "platform__tool_by_tool_permission": "None of them.",
    "incremental-memory-extractor": "Nothing.",
    "Reply with ONLY the suggestion": "Nothing.",
}
# Codex's terminal asks for a session's title in a call that has tools, and that quotes the order.
TITLE_REQUEST = "single-line task title"
COSTLY_OUTPUT = 10_000
# A real call takes seconds. An agent that is to stop within one must be given some time to.
COSTLY_SECONDS = 1.0
FULL_CONTEXT = 900_000
MAX_REQUEST_BYTES = 64 * 2**20
# A subagent's order begins with `task`, so that its parent, who sees it too, does not obey it.
_ORDERS = [
    re.compile(
        rf"{who} (say|table|run|send|hang|loop|delegate|entrust|dispatch|background|later|move|fill|ask|edit"
        r"|plan|permit|insist) ?([\w /.-]*)"
    )
    for who in ("mock", "task")
]

_AGENT_ID = re.compile(r"agent_id\W+([\w-]{36})")


@dataclass
class MockModel:
    url: str = ""
    heard: list[str] = field(default_factory=list)
    bill: list[Charge] = field(default_factory=list)
    # How many calls each order has had.
    obeyed: Counter[str] = field(default_factory=Counter)
    # The requests that came over WebSockets.
    socket_calls: int = 0
    # It also stands in for a collector of the user's own.
    telemetry_posts: int = 0
    # The system prompt and all else of the latest request that had tools.
    last_request: str = ""
    last_request_at: float = 0.0
    quota: MockQuota | None = None
    # The status, type and words with which every call fails.
    error: tuple[int, str, str] | None = None
    refused_calls: int = 0

    @property
    def calls(self) -> int:
        """Those of the conversation that were answered."""
        return sum(not (charge.is_cut or charge.is_side_call) for charge in self.bill)

    @property
    def dollars(self) -> float:
        return sum(charge.dollars for charge in self.bill)

    def reply_to(self, request: Json, model: str) -> Reply:
        """Chosen by what the request says and not by its place in line, since agents make calls of their own."""
        conversation = json.dumps(request.get("messages") or request.get("input") or request.get("contents"))
        self.heard.append(conversation)
        is_fast = request.get("speed") == "fast" or request.get("service_tier") == "priority"
        charge, tools = Charge(model, is_fast=is_fast), dict(_tools(request.get("tools")))
        orders = next(filter(None, (list(each.finditer(conversation)) for each in _ORDERS)), None)
        if verdict := next((each for sign, each in REVIEWS.items() if sign in json.dumps(request)), None):
            reply = Reply(replace(charge, is_side_call=True), verdict)
        elif tools and orders and TITLE_REQUEST not in conversation:
            self.last_request, self.last_request_at = json.dumps(request), time.time()
            order, verb, rest = orders[-1].group(0, 1, 2)
            steps = _steps(verb, rest, tools, charge, conversation)
            table = f"| Heard | By |\n|---|---|\n| {rest} | the **model** |"
            last = Reply(charge, table if verb == "table" else f"The **model** heard: {rest}")
            if "complete_task" in tools:  # How Gemini's subagents end.
                last = Reply(
                    charge,
                    tool="complete_task",
                    arguments={
                        "report": {"SummaryOfFindings": "Done", "ExplorationTrace": [], "RelevantLocations": []}
                    },
                )
            reply = next(islice(steps, self.obeyed[order], None), last)
            reply = replace(reply, namespace=(UNLISTED_TOOLS | tools).get(reply.tool, ""))
            self.obeyed[order] += 1
        else:
            reply = Reply(replace(charge, is_side_call=True), json.dumps({"title": f"Side answer {len(self.bill):03}"}))
        self.bill.append(reply.charge)
        return reply


def _steps(verb: str, rest: str, tools: dict[str, str], charge: Charge, conversation: str) -> Iterator[Reply]:
    """The replies that come before an order's last words."""
    match verb:
        case "hang":
            yield Reply(replace(charge, output=1, is_cut=True), is_slow=True)
        case "fill":
            yield Reply(replace(charge, input=FULL_CONTEXT), f"The **model** heard: {rest}")
        case "insist":
            yield from _steps("run", rest, tools, charge, conversation)
            yield from _steps("loop", "4", tools, charge, conversation)
        case "ask" | "edit" | "plan" | "permit":
            yield from asking_steps(verb, rest, tools, charge, conversation)
        case "send" if "tool_call" in tools:
            for tool, arguments in _unlisted("mcp__threadline__send_file", {"path": rest}):
                yield Reply(charge, "", tool, arguments)
        case "send":
            tool = next((name for name in tools if name.endswith("send_file")), "send_file")
            yield Reply(charge, "", tool, {"path": rest})
        case "run":
            shell = next(name for name in SHELL_TOOLS if name in tools)
            arguments = {SHELL_TOOLS[shell]: rest, "description": "As ordered"}
            yield Reply(charge, "", shell, arguments | (OUTSIDE_SANDBOX if shell == "exec_command" else {}))
        case "later":
            yield Reply(charge, "", "Bash", {"command": "sleep 2", "run_in_background": True})
            yield Reply(charge, f"The **model** heard: {rest}")
            yield from _steps("loop", rest, tools, charge, conversation)
        case "move":
            yield Reply(charge, "", "EnterWorktree", {"name": "side"})
            yield from _steps("loop", rest, tools, charge, conversation)
        case "loop":
            tool = next(name for name in HARMLESS_TOOLS if name in tools)
            for step in range(int(rest.split()[0])):
                yield Reply(
                    replace(charge, output=COSTLY_OUTPUT),
                    "",
                    tool,
                    HARMLESS_TOOLS[tool](f"{rest}-{step}"),
                    is_slow=True,
                )
        case "dispatch":
            for command in rest.split(" / "):
                for tool, arguments in _delegation(tools, f"task run {command}", conversation, waits=False):
                    yield Reply(charge, "", tool, arguments)
            yield from _steps("loop", "2", tools, charge, conversation)  # They ask before the turn is over.
        case "delegate" | "background" | "entrust":
            order = f"task {'run' if verb == 'entrust' else 'loop'} {rest}"
            for tool, arguments in _delegation(tools, order, conversation, waits=verb != "background"):
                yield Reply(charge, "", tool, arguments)


def _delegation(tools: dict[str, str], order: str, conversation: str, *, waits: bool) -> Iterator[tuple[str, Json]]:
    task = {"description": "As ordered", "prompt": order}
    if "AgentSwarm" in tools:  # Kimi's tool has the same name as Claude's, and other kinds of subagent.
        yield "Agent", task
    elif "Agent" in tools:
        yield "Agent", task | {"subagent_type": "general-purpose", "run_in_background": not waits}
    elif "task" in tools:
        yield "task", task | {"subagent_type": "general", "agent_type": "general-purpose", "name": "helper"}
    elif "delegate" in tools:
        yield "delegate", {"instructions": order}
    elif "tool_call" in tools:
        yield from _unlisted("agent", task | {"run_in_background": False})
    elif "invoke_agent" in tools:
        yield "invoke_agent", {"agent_name": "codebase_investigator", "prompt": order}
    else:
        yield "spawn_agent", {"message": order}
        if waits:
            yield "wait_agent", {"targets": _AGENT_ID.findall(conversation)[-1:], "timeout_ms": 60_000}


def _unlisted(tool: str, arguments: Json) -> Iterator[tuple[str, Json]]:
    """Qwen lists few of its tools. The others are looked up, and then run through another."""
    yield "tool_search", {"query": f"select:{tool}"}
    yield "tool_call", {"name": tool, "arguments": arguments}


def _tools(node: Any, namespace: str = "") -> Iterator[tuple[str, str]]:
    """Each tool's name and namespace. Each API nests its tools in its own way."""
    if isinstance(node, dict) and node.get("type") == "namespace":
        namespace = node["name"]
    elif isinstance(node, dict) and isinstance(node.get("name"), str):
        yield node["name"], namespace
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _tools(child, namespace)


async def _stream(model: MockModel, reply: Reply, dialect: Dialect, send: Callable[[Json], Awaitable[None]]) -> None:
    """A call that is broken off is billed as cut short."""
    events = dialect(reply)
    try:
        await send(next(events))
        if reply.is_slow:
            await (asyncio.Event().wait() if reply.charge.is_cut else asyncio.sleep(COSTLY_SECONDS))
        for event in events:
            await send(event)
    except (ConnectionError, asyncio.CancelledError):
        if reply.is_slow:
            place = next(place for place, charge in enumerate(model.bill) if charge is reply.charge)
            model.bill[place] = replace(reply.charge, output=1, is_cut=True)


async def _answer_post(model: MockModel, request: web.Request) -> web.StreamResponse:
    if not (dialect := next((each for ending, each in DIALECTS.items() if request.path.endswith(ending)), None)):
        raise web.HTTPNotFound
    body, quota = await request.json(), model.quota and model.quota.now()
    if model.error:
        return provider_error(*model.error)
    if quota and quota.is_spent:
        model.refused_calls += 1
        return quota.refusal(request.path)
    reply = model.reply_to(body, body.get("model") or request.path.rpartition("/")[2].partition(":")[0])
    if request.path.endswith(UNSTREAMED):
        return web.json_response(next(dialect(reply)))
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"} | (quota.headers() if quota else {}))

    async def send(event: Json) -> None:
        await response.prepare(request)
        name = f"event: {event['type']}\n" if "type" in event else ""
        await response.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    await _stream(model, reply, dialect, send)
    return response


async def _answer_socket(model: MockModel, request: web.Request) -> web.StreamResponse:
    """OpenAI's Responses API over WebSockets, where a request may hold only what is new since the last."""
    socket, inputs = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES), {}
    await socket.prepare(request)
    async for message in socket:
        body = json.loads(message.data)
        body["input"] = inputs.get(body.get("previous_response_id"), []) + body["input"]
        model.socket_calls += 1
        if body.get("generate") is False:  # It only warms the connection. It reports its input, and is not billed.
            reply = Reply(Charge(body["model"], cached=0, output=0))
        else:
            reply = model.reply_to(body, body["model"])
        inputs[reply.id] = body["input"]
        await _stream(model, reply, openai_responses, socket.send_json)
    return socket


@contextmanager
def serve_model() -> Iterator[MockModel]:
    model, loop = MockModel(), asyncio.new_event_loop()

    async def answer(request: web.Request) -> web.StreamResponse:
        if request.path.endswith("/v1/logs"):
            model.telemetry_posts += 1
            return web.json_response({})
        if request.path.endswith("/usage") and model.quota:
            return model.quota.now().chatgpt_usage()
        if request.method == "POST":
            return await _answer_post(model, request)
        if request.path.endswith("/responses"):
            return await _answer_socket(model, request)
        raise web.HTTPNotFound

    application = web.Application(client_max_size=MAX_REQUEST_BYTES)
    application.router.add_route("*", "/{path:.*}", answer)
    runner = web.AppRunner(application, shutdown_timeout=0.1, handler_cancellation=True)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    model.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield model
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
