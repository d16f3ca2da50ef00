"""One run of an agent. The SDK needs an event loop, so it gets a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, nullcontext, suppress

from bridge.follower.agents import events
from bridge.follower.agents.acp.client import AcpClient, Declined
from bridge.follower.agents.metering.telemetry.receiver import TelemetryReceiver
from bridge.follower.agents.process.group import ProcessGroup
from bridge.follower.agents.process.mcp_spare import mcp_command
from bridge.follower.agents.program import Program
from routing.calls import Json

LAST_WORDS_SECONDS = 0.5

Job = Callable[[AcpClient], Coroutine[None, None, None]]


class Connection:
    """Only `close` waits for the agent. Whatever else comes of a call is reported as events.

    No other job begins until `opening` has ended.
    """

    def __init__(
        self,
        program: Program,
        environment: Mapping[str, str],
        opening: Job,
        report: events.EventSink,
        receiver: TelemetryReceiver | None = None,
        process: ProcessGroup | None = None,
    ) -> None:
        """It starts the program, unless it is given the process."""
        self._program = program
        self._servers = _mcp_servers(environment)
        self._opening = opening
        self._report = report
        self._receiver = receiver
        self._jobs: asyncio.Queue[Job] = asyncio.Queue()
        self._process = process or ProcessGroup(program, environment)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run, name="agent", daemon=True).start()

    def submit(self, job: Job) -> None:
        """Jobs begin in order, and none waits for another to end."""
        with suppress(RuntimeError):  # The loop has closed, so `Exited` is on its way.
            self._loop.call_soon_threadsafe(self._jobs.put_nowait, job)

    def end(self) -> None:
        """`Exited` follows once the whole group is gone."""
        threading.Thread(target=self.close, name="agent-ending", daemon=True).start()

    def close(self) -> None:
        self._process.end()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            self._report(runner.run(self._talk_until_exit()))

    async def _talk_until_exit(self) -> events.Exited:
        # An agent sends its last telemetry as it exits, so the receiver outlasts it.
        async with self._receiver.serving(self._report) if self._receiver else nullcontext():
            # Both are watched: a dead agent's child can hold its pipes open, and a live agent can close them.
            talking = asyncio.create_task(self._talk())
            running = asyncio.create_task(asyncio.to_thread(self._process.wait))
            await asyncio.wait((talking, running), return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait((talking, running), timeout=LAST_WORDS_SECONDS)
            has_exited = running.done()
            talking.cancel()
            [fault] = await asyncio.gather(talking, return_exceptions=True)
            await asyncio.to_thread(self._process.end)
            cause = fault.exceptions[0] if isinstance(fault, ExceptionGroup) else fault
            if isinstance(cause, Declined):
                return events.Exited(f"opened no session: {cause.words}", cause.needs_login)
            return events.Exited(self._process.describe_exit() if has_exited else f"stopped answering ({cause})")

    async def _talk(self) -> None:
        async with AsyncExitStack() as stack:
            acp = await self._connect(stack)
            await self._opening(acp)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(acp.fail_at_end_of_output())
                while True:
                    job = await self._jobs.get()
                    tasks.create_task(job(acp))

    async def _connect(self, stack: AsyncExitStack) -> AcpClient:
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
        acp = AcpClient(writer, reader, self._program, self._servers, self._report)
        stack.push_async_callback(acp.close)
        return acp


def _mcp_servers(environment: Mapping[str, str]) -> list[Json]:
    """`threadline mcp`, with which the agent sends files and asks questions."""
    if not (guest_url := environment.get("THREADLINE_URL")):
        return []
    program, *arguments = mcp_command(environment)
    command = {"command": program, "args": arguments}
    return [{"name": "threadline", **command, "env": [{"name": "THREADLINE_URL", "value": guest_url}]}]
