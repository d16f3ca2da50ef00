"""Routes HTTP requests to profiles, and holds each until its answer comes."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote
from weakref import WeakValueDictionary

from aiohttp import web

from bridge.edge.actions import parse_action, patience_for
from bridge.edge.body import MAX_PARAMS_BYTES, Body
from bridge.envelope import failure, success, unwrap
from bridge.errors import ThreadlineError
from bridge.leadership.notice import Notice
from bridge.outbound.reply import Reply
from bridge.profile.commands import GetStatus
from bridge.profile.requests import Action, CheckKey, Credential, Download, GiveUp, Request
from routing.calls import Call, Json
from routing.failures import Refusal, invalid, unavailable

# A body up to this size is parsed on the event loop. A larger one waits for its key to be checked, then for a thread.
LIGHT_BYTES = 4096
STATUS_TIMEOUT = 2.0

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Door(Protocol):
    """The way in to one profile."""

    spool: Path
    raw_call_wait: float

    def tell(self, message: Request | GiveUp) -> None: ...


class Directory(Protocol):
    def door_for_key(self, key: str) -> Door: ...

    def door_for_profile(self, name: str) -> Door | None: ...

    def profiles(self) -> dict[str, str | None]: ...

    def reload(self) -> str | None: ...

    def actors(self) -> list[Json]: ...


class Edge:
    def __init__(self, directory: Directory, notice: Notice) -> None:
        self._directory = directory
        self._notice = notice
        self._turnstiles = WeakValueDictionary[Credential, asyncio.Lock]()
        self.is_draining = False

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_PARAMS_BYTES)
        for verb in ("GET", "POST"):
            app.router.add_route(verb, "/bot{key}/{method:.*}", self._guarded(self._keyed))
        app.router.add_get("/file/bot{key}/{alias:.+}", self._guarded(self._download))
        app.router.add_post("/operator/{profile}/{method}", self._guarded(self._operated))
        app.router.add_post("/leader/inspect", self._guarded(self._inspect))
        app.router.add_post("/leader/reload", self._guarded(self._reload))
        app.router.add_get("/health", self._health)
        app.router.add_route("*", "/{path:.*}", self._guarded(self._not_found))
        return app

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            try:
                if self.is_draining:
                    raise unavailable("the leader is stopping", 503)
                return await handler(request)
            except Refusal as refusal:
                return _respond(failure(refusal))
            except ThreadlineError as error:
                return _respond(failure(unavailable(str(error), 503)))
            except OSError as error:
                return _respond(failure(unavailable(f"the leader cannot store the upload ({error.strerror})", 507)))

        return guarded

    async def _keyed(self, request: web.Request) -> web.Response:
        key = request.match_info["key"]
        credential = Credential(key, as_guest=request.headers.get("Threadline-Role") == "guest", name=_name_in(request))
        return await self._serve(request, self._directory.door_for_key(key), credential)

    async def _operated(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        name = request.match_info["profile"]
        if (door := self._directory.door_for_profile(name)) is None:
            problem = await asyncio.to_thread(self._directory.reload)
            if (door := self._directory.door_for_profile(name)) is None:
                fallback = f"there is no profile named {name}; run `threadline setup --profile {name}`"
                raise unavailable(problem or self._directory.profiles().get(name) or fallback, 404)
        return await self._serve(request, door, Credential(None, name=_name_in(request)))

    async def _serve(self, request: web.Request, door: Door, credential: Credential) -> web.Response:
        is_light = not request.body_exists or (request.content_length or LIGHT_BYTES + 1) <= LIGHT_BYTES
        with Body(door.spool) as body:
            try:
                if not is_light:
                    await _check_key(door, credential)
                await body.read(request)
                # A caller's requests reach the Profile in the order that they came, however long each renders.
                async with self._turnstiles.setdefault(credential, asyncio.Lock()):
                    method = request.match_info["method"]
                    if is_light:
                        action, parts = parse_action(method, body)
                    else:
                        action, parts = await asyncio.to_thread(parse_action, method, body)
                    name = request.headers.get("Idempotency-Key")
                    if name is not None and not (name.isascii() and 0 < len(name) <= 128):
                        raise invalid("Idempotency-Key holds 1 to 128 ASCII characters")
                    answer = _ask(door, credential, action, parts, name, patience_for(action, door.raw_call_wait))
            except Refusal:
                await _check_key(door, credential)
                raise
            return _respond(await answer)

    async def _download(self, request: web.Request) -> web.StreamResponse:
        key = request.match_info["key"]
        envelope = await _ask(self._directory.door_for_key(key), Credential(key), Download(request.match_info["alias"]))
        if not envelope["ok"]:
            return _respond(envelope)
        file, headers = envelope["result"], {"Content-Type": "application/octet-stream"}
        return (
            web.FileResponse(file, headers=headers)
            if isinstance(file, Path)
            else web.Response(body=file, headers=headers)
        )

    async def _inspect(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        problems = self._directory.profiles()
        profiles = await asyncio.gather(*(self._status(name, problem) for name, problem in problems.items()))
        followers = [{"profile": each["name"], **follower} for each in profiles for follower in each.pop("followers")]
        leader = {"pid": self._notice.pid, "epoch": self._notice.epoch, "url": self._notice.url}
        return _respond(
            success(
                {"leader": leader, "actors": self._directory.actors(), "followers": followers, "profiles": profiles}
            )
        )

    async def _status(self, name: str, problem: str | None) -> Json:
        if door := self._directory.door_for_profile(name):
            try:
                envelope = await asyncio.wait_for(_ask(door, Credential(None), GetStatus()), STATUS_TIMEOUT)
                return {"name": name, **unwrap(envelope.get("error_code", 200), envelope)}
            except (TimeoutError, Refusal):
                problem = "its Profile actor is not answering"
        return {"name": name, "problem": problem, "followers": []}

    async def _reload(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        if problem := await asyncio.to_thread(self._directory.reload):
            raise invalid(problem)
        return _respond(success(True))

    async def _health(self, request: web.Request) -> web.Response:
        return _respond(success(True))

    async def _not_found(self, request: web.Request) -> web.Response:
        raise invalid("calls go to /bot<key>/<method>", 404)

    def _check_operator(self, request: web.Request) -> None:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(offered, f"Bearer {self._notice.secret}".encode()):
            raise unavailable("that is not this leader's operator secret")


def _ask(
    door: Door,
    credential: Credential,
    action: Action,
    parts: list[Call] | None = None,
    name: str | None = None,
    patience: float | None = None,
) -> "asyncio.Future[Json]":
    """Cancelling the future, as a hang-up does, tells the Profile that the caller has given up."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[Json] = loop.create_future()
    reply = Reply(
        lambda envelope: loop.call_soon_threadsafe(lambda: None if answer.done() else answer.set_result(envelope))
    )
    door.tell(Request(credential, action, reply, parts or [], name))
    timer = None if patience is None else loop.call_later(patience, door.tell, GiveUp(reply))

    def on_done(_: object) -> None:
        if timer:
            timer.cancel()
        if answer.cancelled():
            door.tell(GiveUp(reply))

    answer.add_done_callback(on_done)
    return answer


async def _check_key(door: Door, credential: Credential) -> None:
    envelope = await _ask(door, credential, CheckKey())
    unwrap(envelope.get("error_code", 200), envelope)


def _name_in(request: web.Request) -> str | None:
    name = request.headers.get("Threadline-Follower")
    return None if name is None else unquote(name)


def _respond(envelope: Json) -> web.Response:
    wait = envelope.get("parameters", {}).get("retry_after")
    return web.Response(
        body=json.dumps(envelope).encode(),
        status=envelope.get("error_code", 200),
        content_type="application/json",
        headers=None if wait is None else {"Retry-After": str(wait)},
    )
