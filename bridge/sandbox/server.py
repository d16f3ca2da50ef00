"""Serves the simulated Bot API on a loopback port, from a thread of its own."""

import asyncio
import itertools
import re
import secrets
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from aiohttp import web

from bridge.sandbox.bots import Bot, CallRecord
from bridge.sandbox.chats import Chat
from bridge.sandbox.demo_script import Hint
from bridge.sandbox.errors import ApiError
from bridge.sandbox.faults import Ending, Fault
from bridge.sandbox.flood import FloodLimits
from bridge.sandbox.methods import METHODS
from bridge.sandbox.params import MAX_HEADER_BYTES, MAX_REQUEST_BYTES, Params, read_params
from bridge.sandbox.people import Person
from bridge.sandbox.web import ChatPage
from bridge.sandbox.world_lock import WorldLock

T = TypeVar("T")


class Sandbox:
    """Use it as a context manager. Its methods, and those of its people, can be called from any thread."""

    def __init__(self, port: int = 0) -> None:
        # Guards all of the simulated world, and is notified whenever that changes.
        self.changed = WorldLock()
        self.bots: list[Bot] = []
        self.app = web.Application(client_max_size=MAX_REQUEST_BYTES, handler_args={"max_line_size": MAX_HEADER_BYTES})
        self.app.router.add_route("*", "/bot{token}", self._call)
        self.app.router.add_route("*", "/bot{token}/{method:.*}", self._call)
        self.app.router.add_get("/file/bot{token}/{path:.+}", self._download)
        self._page = ChatPage(self.changed, self.bots)
        self.app.add_routes(self._page.routes())
        self._ids = itertools.count(7_000_000_001)
        # Bound for the sandbox's whole life, so that nothing else takes the port while it is offline.
        self._reservation = _reserve(port)
        self.url = f"http://127.0.0.1:{self._reservation.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="sandbox", daemon=True)
        self._runner = web.AppRunner(self.app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)

    def __enter__(self) -> "Sandbox":
        self._thread.start()
        self._run(self._runner.setup())
        self.go_online()
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._reservation.close()

    def add_bot(self, username: str = "sandbox_bot", *, threaded: bool = True, flood: FloodLimits | None = None) -> Bot:
        self.bots.append(Bot(next(self._ids), username, self.changed, threaded=threaded, flood=flood))
        return self.bots[-1]

    def add_person(self, name: str) -> Person:
        return Person(next(self._ids), name)

    def add_group(self, title: str, bots: list[Bot], *, kind: str = "forum") -> Chat:
        """`kind` is "group", "supergroup" or "forum"."""
        info = {"id": -next(self._ids), "type": "group", "title": title}
        if kind != "group":
            info |= {"id": -(10**12) - next(self._ids), "type": "supergroup"}
        with self.changed:
            return Chat(info | ({"is_forum": True} if kind == "forum" else {}), bots)

    def open_page(self, viewer: Person, hints: Mapping[str, Sequence[Hint]] | None = None) -> str:
        """The address of a web page that shows this person's chats, and acts as them.

        `hints` go by a private thread's name, or by `*` for any other.
        """
        self._page.viewer, self._page.hints = viewer, hints or {}
        return self.url + self._page.path

    def wait_for(self, condition: Callable[[], T | None], timeout: float = 15.0) -> T:
        """Returns the condition's value as soon as it is true."""
        with self.changed:
            if value := self.changed.wait_for(condition, timeout):
                return value
        raise TimeoutError(f"the sandbox did not come to the awaited state within {timeout} s")

    def go_offline(self) -> None:
        """Drops every connection and refuses new ones."""
        self._run(self._close_sites())

    def go_online(self) -> None:
        listener = socket.create_server(self._reservation.getsockname(), reuse_port=True)
        self._run(web.SockSite(self._runner, listener).start())

    async def _close_sites(self) -> None:
        for site in self._runner.sites:
            await site.stop()
        for connection in self._runner.server.connections if self._runner.server else ():
            connection.force_close()

    def _run(self, coroutine: Coroutine[Any, Any, object]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _call(self, request: web.Request) -> web.Response:
        try:
            bot, params = self._bot(request), await read_params(request)
        except ApiError as error:
            return _refuse(error)
        if one_way := secrets.SystemRandom().uniform(*bot.latency) / 2:
            await asyncio.sleep(one_way)
        method = (request.match_info.get("method") or params.text("method")).lower()
        with self.changed:
            fault: Fault | None = next((each for each in bot.faults if each.strikes(method, params)), None)
            bot.calls.append(record := CallRecord(method, params, time.monotonic(), fault=fault))
            self.changed.notify_all()
        response = await self._answer(bot, method, params) if fault is None or fault.lands else None
        while fault and fault.ending in (Ending.ANSWER, Ending.SILENCE) and not fault.released.is_set():
            await asyncio.sleep(0.005)
        if fault and isinstance(fault.ending, ApiError):
            response = _refuse(fault.ending)
        elif fault and fault.ending != Ending.ANSWER and request.transport:
            request.transport.abort()
            return web.Response()
        elif response is None:
            response = await self._answer(bot, method, params)
        with self.changed:
            record.status = response.status
            self.changed.notify_all()
        if one_way:
            await asyncio.sleep(one_way)
        return response

    async def _answer(self, bot: Bot, method: str, params: Params) -> web.Response:
        try:
            if method == "getupdates":
                return web.json_response({"ok": True, "result": await bot.updates.poll(params)})
            if method not in METHODS:
                raise ApiError(404, "Not Found: method not found")
            with self.changed:
                self.changed.notify_all()
                result = METHODS[method](bot, params)
                return web.json_response({"ok": True, "result": True if result is None else result})
        except ApiError as error:
            return _refuse(error)
        except (AttributeError, LookupError, TypeError, ValueError):
            return _refuse(ApiError(400, "Bad Request: can't parse a JSON parameter"))

    async def _download(self, request: web.Request) -> web.Response:
        try:
            for file in list(self._bot(request).files.values()):
                if file.path == request.match_info["path"]:
                    return web.Response(body=file.content)
            raise ApiError(404, "Not Found")
        except ApiError as error:
            return _refuse(error)

    def _bot(self, request: web.Request) -> Bot:
        token = request.match_info["token"]
        if not re.fullmatch(r"[0-9]+:[\w-]+", token):
            raise ApiError(401, "Unauthorized: invalid token specified")
        if (bot := next((bot for bot in self.bots if bot.token == token), None)) is None:
            raise ApiError(401, "Unauthorized")
        return bot


def _reserve(port: int) -> socket.socket:
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        sock.bind(("127.0.0.1", port))
    except OSError:
        sock.close()
        raise
    # Only now, or a second sandbox would share the port of the first rather than find it taken.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return sock


def _refuse(error: ApiError) -> web.Response:
    wait = error.envelope.get("parameters", {}).get("retry_after")
    return web.json_response(error.envelope, status=error.status, headers={"Retry-After": str(wait)} if wait else None)
