"""Accepts the clients' connections, and ends those that stall.

At any moment either the leader is waiting for a client (for a handshake, a request, more of a body, or room to write an
answer), or the client is waiting for the leader, as in a long poll. Only the first is timed.

Clients get a share of the process's open files, so that the databases and the calls to Telegram always have some. When
that share is used up, the connection that has stalled longest makes way for a new one.
"""

import asyncio
import logging
import socket
import ssl
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from aiohttp import StreamReader, web
from aiohttp.abc import AbstractStreamWriter
from aiohttp.typedefs import Handler
from msgspec import Struct

from routing.failures import unavailable

log = logging.getLogger(__name__)

# Longer than bot libraries keep an idle connection (httpx 5 s, aiohttp 15 s), so they close it first.
STALL_SECONDS = 20.0
STALL_SECONDS_WHEN_FULL = 1.0
# Less than this is not progress, so a client cannot keep its place by sending a byte now and then.
PROGRESS_BYTES = 4096
SWEEP_SECONDS = 1.0
RETRY_SECONDS = 0.05
CLIENTS_SHARE_OF_FILES = 2 / 3


class _Exchange(Struct, eq=False):
    """A connection's latest request."""

    body: StreamReader
    answer: AbstractStreamWriter
    is_being_handled: bool = True
    extra_files: int = 0


class _Connection(Struct, eq=False):
    sock: socket.socket
    progressed_at: float
    transport: asyncio.Transport | None = None
    exchange: _Exchange | None = None
    bytes_moved: int = 0

    @property
    def is_closed(self) -> bool:
        return self.sock.fileno() < 0

    def note_progress(self) -> None:
        # A TLS transport that is closing may raise on any other call.
        if not (self.transport and (exchange := self.exchange)) or self.transport.is_closing():
            return
        moved = exchange.body.total_bytes + exchange.answer.output_size - self.transport.get_write_buffer_size()
        waits_for_leader = exchange.is_being_handled and (exchange.body.is_eof() or not self.transport.is_reading())
        if waits_for_leader or moved >= self.bytes_moved + PROGRESS_BYTES:
            self.progressed_at, self.bytes_moved = time.monotonic(), moved


class Connections:
    """Shared by all of a process's listeners, and used only on the event loop."""

    def __init__(self, open_file_limit: int, stall_seconds: float = STALL_SECONDS) -> None:
        self._open_file_limit = open_file_limit
        self._stall_seconds = stall_seconds
        self._open: dict[web.RequestHandler, _Connection] = {}
        self._free_files = int(open_file_limit * CLIENTS_SHARE_OF_FILES)
        self._tasks: set[asyncio.Task[None]] = set()
        self._start(self._sweep())

    async def serve(self, app: web.Application, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        """Returns once the listener is being served."""
        app.middlewares.insert(0, self._track)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await runner.setup()
        assert runner.server
        listener.setblocking(False)
        self._start(self._accept(runner.server, listener, tls))

    def reserve_files(self, request: web.Request, count: int) -> None:
        """For a request that opens files of its own. They count until its connection's next request, or its end."""
        if (connection := self._open.get(request.protocol)) and connection.exchange:
            if not self._take_files(count):
                raise unavailable("the leader has too many connections open; try again", 503)
            connection.exchange.extra_files += count

    async def _accept(self, server: web.Server, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        """asyncio's own server accepts until no file is left, and then logs a traceback for each waiting client."""
        while True:
            try:
                sock, _ = await asyncio.get_running_loop().sock_accept(listener)
            except ConnectionAbortedError:
                continue
            except OSError as error:
                log.warning("a connection could not be accepted (%s)", error.strerror)
                await asyncio.sleep(RETRY_SECONDS)
                continue
            while not self._take_files(1):
                await asyncio.sleep(RETRY_SECONDS)
            protocol = server()
            self._open[protocol] = connection = _Connection(sock, time.monotonic())
            self._start(self._open_transport(connection, protocol, tls))
            # An aborted connection gives up its file only once the loop has run.
            await asyncio.sleep(0)

    async def _open_transport(
        self, connection: _Connection, protocol: web.RequestHandler, tls: ssl.SSLContext | None
    ) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError):  # A failed handshake is the client's to report.
            connection.transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection.sock, ssl=tls)

    @web.middleware
    async def _track(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if (connection := self._open.get(request.protocol)) is None:
            return await handler(request)
        self._release_extra_files(connection)
        connection.exchange = exchange = _Exchange(request.content, request.writer)
        connection.progressed_at, connection.bytes_moved = time.monotonic(), 0
        try:
            return await handler(request)
        finally:
            exchange.is_being_handled = False
            connection.progressed_at = time.monotonic()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(min(SWEEP_SECONDS, self._stall_seconds / 4))
            for protocol in self._stalled_for(self._stall_seconds):
                self._end(protocol)

    def _take_files(self, count: int) -> bool:
        if self._free_files < count:
            stalled = self._stalled_for(STALL_SECONDS_WHEN_FULL)
            while stalled and self._free_files < count:
                self._end(stalled.pop(0))
        if self._free_files < count:
            log.warning(
                "the limit of %d open files leaves no room for more clients, so they wait; `ulimit -n` raises it",
                self._open_file_limit,
            )
            return False
        self._free_files -= count
        return True

    def _stalled_for(self, seconds: float) -> list[web.RequestHandler]:
        """The longest first. Connections that have closed are forgotten on the way."""
        for protocol, connection in list(self._open.items()):
            if connection.is_closed:
                self._forget(protocol)
            else:
                connection.note_progress()
        cutoff = time.monotonic() - seconds
        stalled = (protocol for protocol, connection in self._open.items() if connection.progressed_at < cutoff)
        return sorted(stalled, key=lambda protocol: self._open[protocol].progressed_at)

    def _end(self, protocol: web.RequestHandler) -> None:
        """The transport sees the end, in a handshake too, and closes without waiting for the client to read."""
        with suppress(OSError):
            self._open[protocol].sock.shutdown(socket.SHUT_RDWR)
        self._forget(protocol)

    def _forget(self, protocol: web.RequestHandler) -> None:
        self._release_extra_files(self._open.pop(protocol))
        self._free_files += 1

    def _release_extra_files(self, connection: _Connection) -> None:
        if connection.exchange:
            self._free_files += connection.exchange.extra_files

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """The loop keeps only weak references to its tasks."""
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
