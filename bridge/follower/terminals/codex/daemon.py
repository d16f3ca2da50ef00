"""A connection to Codex's daemon, which speaks JSON-RPC over a WebSocket on a Unix socket. It never starts one."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import aiohttp

from bridge.errors import ThreadlineError
from bridge.json_values import dig, text_at
from routing.calls import Json

# The first client of any other name would give that name to all of the daemon's sessions and model calls.
CLIENT_NAME = "codex_app_server_daemon"
CALL_SECONDS = 30.0
RECONNECT_SECONDS = 0.5
MAX_MESSAGE_BYTES = 64 * 2**20
# Whole items serve as well as their pieces, and cost the daemon less.
UNWANTED = (
    "item/agentMessage/delta",
    "item/plan/delta",
    "item/reasoning/textDelta",
    "item/reasoning/summaryTextDelta",
    "item/commandExecution/outputDelta",
    "turn/diff/updated",
)
AWAY = "Codex's daemon has stopped"


class DaemonError(ThreadlineError):
    """It has refused a call, or has not answered."""


class DaemonAway(DaemonError):
    def __init__(self) -> None:
        super().__init__(AWAY)


def socket_path(environment: Mapping[str, str]) -> Path:
    home = environment.get("CODEX_HOME") or Path(environment.get("HOME") or Path.home(), ".codex")
    return Path(home, "app-server-control", "app-server-control.sock")


class Daemon:
    """Its requests go to every client, and any reply settles one, even an error. So none is answered unasked."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ids = count()
        self._replies: dict[int, asyncio.Future[Json | None]] = {}
        # Notifications and requests, and then None.
        self._messages: asyncio.Queue[Json | None] = asyncio.Queue()

    async def call(self, method: str, **params: object) -> Any:
        call_id = next(self._ids)
        waiting = self._replies[call_id] = asyncio.Future[Json | None]()
        try:
            async with asyncio.timeout(CALL_SECONDS):
                await self.send({"id": call_id, "method": method, "params": params})
                reply = await waiting
        except TimeoutError:
            raise DaemonError(f"Codex's daemon did not answer {method} in {CALL_SECONDS:g} s") from None
        finally:
            del self._replies[call_id]
        if reply is None:
            raise DaemonAway
        if "error" in reply:
            raise DaemonError(text_at(reply["error"], "message"))
        return dig(reply, "result")

    async def try_call(self, method: str, **params: object) -> Any:
        """None if it fails, as any call about a thread may once that has been closed."""
        with suppress(DaemonError):
            return await self.call(method, **params)
        return None

    async def send(self, message: Json) -> None:
        try:
            await self._socket.send_json(message)
        except ConnectionError:
            raise DaemonAway from None

    async def next_message(self, seconds: float) -> Json:
        """Empty if none comes in that time."""
        message: Json | None = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                message = await self._messages.get()
        if message is None:
            raise DaemonAway
        return message

    async def read(self) -> None:
        try:
            async for frame in self._socket:
                match frame.json() if frame.type is aiohttp.WSMsgType.TEXT else None:
                    case {"method": str()} as message:
                        self._messages.put_nowait(message)
                    case {"id": int(call_id)} as reply if call_id in self._replies:
                        _settle([self._replies[call_id]], reply)
        finally:
            self._messages.put_nowait(None)
            _settle([*self._replies.values()], None)


def _settle(waiting: Sequence[asyncio.Future[Json | None]], reply: Json | None) -> None:
    for each in waiting:
        if not each.done():
            each.set_result(reply)


@asynccontextmanager
async def connect(link: Path) -> AsyncIterator[Daemon]:
    """Raises `DaemonAway` if none is running."""
    async with AsyncExitStack() as stack:
        try:
            # The link leads into the folder for temporary files, where after a reboot anyone could make a socket.
            path = link.resolve()
            if path.stat().st_uid != os.getuid():
                raise DaemonAway
            session = await stack.enter_async_context(aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(path))))
            socket = await session.ws_connect("http://localhost/", max_msg_size=MAX_MESSAGE_BYTES)
        except (OSError, aiohttp.ClientError):
            raise DaemonAway from None
        daemon = Daemon(socket)
        stack.callback(asyncio.create_task(daemon.read()).cancel)
        await daemon.call(
            "initialize",
            clientInfo={"name": CLIENT_NAME, "title": "Threadline", "version": version("threadline")},
            capabilities={"experimentalApi": True, "optOutNotificationMethods": UNWANTED},
        )
        await daemon.send({"method": "initialized"})
        yield daemon
