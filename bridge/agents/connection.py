"""One run of an agent, spoken to in ACP version 1. The SDK needs an event loop, so it gets a thread of its own."""

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from importlib.metadata import version
from typing import Any, cast

import acp
from acp import schema
from acp.core import ClientSideConnection

from bridge.agents import events
from bridge.agents.process import ProcessGroup
from bridge.agents.program import Program

PROTOCOL_VERSION = 1
# Long enough for `npx` to download an agent first.
START_SECONDS = 120.0
LAST_WORDS_SECONDS = 0.5
AUTH_REQUIRED = -32000

Report = Callable[[events.Event], object]


class _Unusable(Exception):
    """The agent runs, but will take no prompt."""


class Connection:
    """Only `close` waits for the agent. Whatever else comes of a call is reported as events."""

    def __init__(self, program: Program, environment: Mapping[str, str], report: Report) -> None:
        self._program = program
        self._report = report
        self._client = _Client(report)
        self._prompts: asyncio.Queue[str] = asyncio.Queue()
        self._process = ProcessGroup(program, environment)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run, name="agent", daemon=True).start()

    def prompt(self, text: str) -> None:
        with suppress(RuntimeError):  # The loop has closed, so `Exited` is on its way.
            self._loop.call_soon_threadsafe(self._prompts.put_nowait, text)

    def close(self) -> None:
        self._process.end()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            self._report(events.Exited(runner.run(self._outlive_agent())))

    async def _outlive_agent(self) -> str:
        # Both are watched: a dead agent's child can hold its pipes open, and a live agent can close them.
        talking = asyncio.create_task(self._talk())
        running = asyncio.create_task(asyncio.to_thread(self._process.wait))
        await asyncio.wait((talking, running), return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait((talking, running), timeout=LAST_WORDS_SECONDS)
        has_exited = running.done()
        talking.cancel()
        [fault] = await asyncio.gather(talking, return_exceptions=True)
        await asyncio.to_thread(self._process.end)
        if isinstance(fault, _Unusable):
            return str(fault)
        return self._process.describe_exit() if has_exited else f"stopped answering ({fault})"

    async def _talk(self) -> None:
        async with AsyncExitStack() as stack:
            agent = await self._connect(stack)
            session_id = await self._open_session(agent)
            self._report(events.Opened())
            while True:
                block = schema.TextContentBlock(text=await self._prompts.get())
                try:
                    response = await agent.prompt(session_id=session_id, prompt=[block])
                    self._report(events.TurnEnded(response.stop_reason))
                except (acp.RequestError, ValueError) as error:
                    self._report(events.TurnFailed(_explain(error)))
                self._client.tool_calls.clear()

    async def _connect(self, stack: AsyncExitStack) -> ClientSideConnection:
        reader = asyncio.StreamReader()
        output, _ = await self._loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._process.stdout
        )
        stack.callback(output.close)
        pipe, flow = await self._loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), self._process.stdin
        )
        stack.callback(pipe.close)
        writer = asyncio.StreamWriter(pipe, flow, None, self._loop)
        agent = acp.connect_to_agent(cast(acp.Client, self._client), writer, reader)
        stack.push_async_callback(agent.close)
        return agent

    async def _open_session(self, agent: ClientSideConnection) -> str:
        this = schema.Implementation(name="threadline", version=version("threadline"))
        try:
            async with asyncio.timeout(START_SECONDS):
                offer = await agent.initialize(protocol_version=PROTOCOL_VERSION, client_info=this)
                if offer.protocol_version != PROTOCOL_VERSION:
                    raise _Unusable(f"speaks ACP version {offer.protocol_version}, not {PROTOCOL_VERSION}")
                return (await agent.new_session(cwd=str(self._program.folder), mcp_servers=[])).session_id
        except TimeoutError:
            raise _Unusable(f"opened no ACP session in {START_SECONDS:.0f} s") from None
        except (acp.RequestError, ValueError) as error:
            raise _Unusable(f"opened no session: {_explain(error)}") from None


class _Client:
    """What the agent may call. It is offered no files and no terminal, so it uses its own."""

    def __init__(self, report: Report) -> None:
        self._report = report
        # A request for permission may give no more than the id of a call that was announced before.
        self.tool_calls: dict[str, dict[str, Any]] = {}

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._report(events.Said(text))
            case schema.ToolCallStart():
                self._report(events.ToolStarted(self._merge(update)["title"]))
            case schema.ToolCallProgress():
                self._merge(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        call, decision = self._merge(tool_call), Future[events.Option | None]()
        offered = tuple(events.Option(each.option_id, each.name, each.kind) for each in options)
        self._report(events.PermissionAsked(call.get("title", ""), call.get("raw_input"), offered, decision))
        # Shielded, so that an agent that withdraws its request cannot make a late decision raise.
        chosen = await asyncio.shield(asyncio.wrap_future(decision))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.id) if chosen else None
        return schema.RequestPermissionResponse(outcome=outcome or schema.DeniedOutcome(outcome="cancelled"))

    def _merge(self, update: schema.ToolCall | schema.ToolCallUpdate) -> dict[str, Any]:
        call = self.tool_calls.setdefault(update.tool_call_id, {})
        call.update(update.model_dump(include={"title", "raw_input"}, exclude_none=True))
        return call


def _explain(error: acp.RequestError | ValueError) -> str:
    if not isinstance(error, acp.RequestError):
        return "its reply is not valid ACP"
    detail = error.data
    if isinstance(detail, dict):
        detail = detail.get("message") or detail.get("details") or (detail and json.dumps(detail))
    words = f"{error}: {detail}" if detail and str(detail) not in str(error) else str(error)
    return words[:1000] + (" (log in with the agent's own command)" if error.code == AUTH_REQUIRED else "")
