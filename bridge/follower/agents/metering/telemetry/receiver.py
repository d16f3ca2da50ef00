"""Takes one agent process's telemetry, on loopback and under a path that cannot be guessed."""

import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from bridge.follower.agents import events
from bridge.follower.agents.metering.telemetry.records import read_export

MAX_EXPORT_BYTES = 32 * 2**20
SHUTDOWN_SECONDS = 0.2


class TelemetryReceiver:
    """It listens from the start, so that its address can be given to the agent before it serves."""

    def __init__(self) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._path = f"/{secrets.token_urlsafe(16)}"
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}{self._path}"

    def close(self) -> None:
        self._socket.close()

    @asynccontextmanager
    async def serving(self, report: Callable[[events.Event], object]) -> AsyncIterator[None]:
        from aiohttp import web  # Followers of the other agents are spared its memory.

        async def take_logs(request: web.Request) -> web.Response:
            try:
                for news in read_export(await request.read()):
                    report(news)
            except (ValueError, ConnectionError, web.HTTPRequestEntityTooLarge, web.RequestPayloadError):
                report(events.TelemetryLost())
                raise web.HTTPBadRequest from None
            return web.json_response({})

        async def discard(_: web.Request) -> web.Response:
            return web.json_response({})

        application = web.Application(client_max_size=MAX_EXPORT_BYTES)
        application.router.add_post(f"{self._path}/v1/logs", take_logs)
        application.router.add_post(f"{self._path}/v1/{{signal:traces|metrics}}", discard)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket).start()
            yield
        finally:
            await runner.cleanup()
