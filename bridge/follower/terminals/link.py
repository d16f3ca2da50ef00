"""Runs a `LiveTerminal` on a thread of its own, from before there is a leader to report to."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress

from msgspec.structs import replace

from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.terminals.desk_events import TerminalClosed, TerminalEvent, TerminalSink
from bridge.follower.terminals.late_news import LateNews
from bridge.follower.terminals.live_terminal import LiveTerminal

TerminalJob = Callable[[LiveTerminal], Coroutine[None, None, None]]
CLOSE_SECONDS = 2.0


class TerminalLink:
    """A `Link`. Any thread may use it."""

    def __init__(self, make: Callable[[TerminalSink], LiveTerminal], started_at: float) -> None:
        """The first session's calls count from `started_at`, since its first prompt does not wait for us."""
        self.closed = threading.Event()
        self._terminal = make(self._report)
        self._started_at: float | None = started_at
        self._has_session = threading.Event()
        self._reporting = threading.Lock()
        self._late = LateNews[TerminalEvent]()
        self._sink: TerminalSink = self._late.add
        self._jobs: asyncio.Queue[TerminalJob] = asyncio.Queue()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run, name="terminal", daemon=True).start()

    def await_session(self) -> str:
        """Its id, which is empty if the terminal closed before it had one."""
        self._has_session.wait()
        return self._terminal.session_id

    def report_to(self, sink: TerminalSink) -> None:
        with self._reporting:
            self._sink = sink
            while self._late.messages:
                sink(self._late.messages.popleft())

    def submit(self, job: TerminalJob) -> None:
        with suppress(RuntimeError):  # The loop has closed, so `TerminalClosed` is on its way.
            self._loop.call_soon_threadsafe(self._jobs.put_nowait, job)

    def let_go(self, because: str) -> None:
        """The terminal works on without us."""

        async def give_up(_: LiveTerminal) -> None:
            raise ThreadlineError(because)

        self.submit(give_up)

    def end(self) -> None:
        self.let_go("its follower was ended")

    def close(self) -> None:
        self.end()
        self.closed.wait(CLOSE_SECONDS)

    def _report(self, event: TerminalEvent) -> None:
        if isinstance(event, events.Opened):
            since, self._started_at = event.in_terminal_since or self._started_at or time.time(), None
            event = replace(event, in_terminal_since=since)
            self._has_session.set()
        with self._reporting:
            self._sink(event)

    def _run(self) -> None:
        problem = ""
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        except Exception as fault:
            problem = _in_words(fault)
        self._report(TerminalClosed(problem))
        self.closed.set()
        self._has_session.set()

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            jobs = tasks.create_task(self._do_jobs())
            await self._terminal.run()
            jobs.cancel()

    async def _do_jobs(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                job = await self._jobs.get()
                tasks.create_task(job(self._terminal))


def _in_words(fault: Exception) -> str:
    if isinstance(fault, ExceptionGroup):
        return _in_words(fault.exceptions[0])
    return str(fault) if isinstance(fault, ThreadlineError) else repr(fault)
