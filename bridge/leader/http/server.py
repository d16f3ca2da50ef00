"""Routes HTTP requests to profiles, and holds each until its answer comes."""

import asyncio
import json
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote
from weakref import WeakValueDictionary

from aiohttp import web
from aiohttp.typedefs import Handler

from bridge.election.leader_record import LeaderRecord
from bridge.errors import ThreadlineError
from bridge.leader.access.operator import bears, is_from_another_site, issue_metrics_token, metrics_token
from bridge.leader.http.body import MAX_PARAMS_BYTES, Body
from bridge.leader.http.connections import Connections
from bridge.leader.http.parsing import parse_action, patience_for
from bridge.leader.inspection import Inspection
from bridge.leader.messages import CheckKey, Credential, Download
from bridge.leader.profiles import Profiles, RunningProfile, ask, result_of
from bridge.protocol.envelope import failure, success
from routing.calls import Json
from routing.failures import Refusal, forbidden, invalid, unavailable

if TYPE_CHECKING:
    from bridge.leader.dashboard.site import Site

# A body up to this size is parsed on the event loop. A larger one waits for its key to be checked, then for a thread.
LIGHT_BYTES = 4096
# The connection to Telegram, and the file that the download waits in.
FILES_PER_DOWNLOAD = 2


class HttpServer:
    def __init__(self, profiles: Profiles, record: LeaderRecord, connections: Connections) -> None:
        self._profiles = profiles
        self._record = record
        self._connections = connections
        self._order_locks = WeakValueDictionary[Credential, asyncio.Lock]()
        self._inspection = Inspection(profiles, record)
        self.is_draining = False
        issue_metrics_token(profiles.home)

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_PARAMS_BYTES)
        for verb in ("GET", "POST"):
            app.router.add_route(verb, "/bot{key}/{method:.*}", self._guarded(self._keyed))
        app.router.add_get("/file/bot{key}/{alias:.+}", self._guarded(self._download))
        app.router.add_post("/operator/{profile}/{method}", self._guarded(self._operated))
        app.router.add_post("/leader/inspect", self._guarded(self._inspect))
        app.router.add_post("/leader/reload", self._guarded(self._reload))
        app.router.add_post("/leader/dashboard", self._guarded(self._invite))
        app.router.add_route("*", "/dashboard{path:.*}", self._guarded(lambda request: self._site.serve(request)))
        app.router.add_get("/metrics", self._guarded(self._metrics))
        app.router.add_get("/health", self._health)
        app.router.add_route("*", "/{path:.*}", self._guarded(self._not_found))
        return app

    @cached_property
    def _site(self) -> "Site":
        from bridge.leader.dashboard.site import Site

        return Site(self._profiles, self._inspection, self._record.url)

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            try:
                if is_from_another_site(request):
                    raise forbidden("the leader takes no requests from other sites' pages")
                if not request.raw_path.isascii():
                    raise invalid("the address holds bytes that must be percent-encoded")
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
        return await self._serve(request, self._profiles.for_key(key), credential)

    async def _operated(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        name = request.match_info["profile"]
        if (profile := self._profiles.named(name)) is None:
            problem = await asyncio.to_thread(self._profiles.reload)
            if (profile := self._profiles.named(name)) is None:
                fallback = f"there is no profile named {name}; run `threadline setup --profile {name}`"
                raise unavailable(problem or self._profiles.problems().get(name) or fallback, 404)
        return await self._serve(request, profile, Credential(None, name=_name_in(request)))

    async def _serve(self, request: web.Request, profile: RunningProfile, credential: Credential) -> web.Response:
        is_light = not request.body_exists or (request.content_length or LIGHT_BYTES + 1) <= LIGHT_BYTES
        with closing(Body(profile.spool)) as body:
            try:
                if not is_light:
                    await result_of(profile, credential, CheckKey())
                await body.read(request)
                # A caller's requests reach the Profile in the order that they came, however long each renders.
                async with self._order_locks.setdefault(credential, asyncio.Lock()):
                    method = request.match_info["method"]
                    if is_light:
                        action, parts = parse_action(method, body)
                    else:
                        action, parts = await asyncio.to_thread(parse_action, method, body)
                    name = request.headers.get("Idempotency-Key")
                    if name is not None and not (name.isascii() and 0 < len(name) <= 128):
                        raise invalid("Idempotency-Key holds 1 to 128 ASCII characters")
                    answer = ask(profile, credential, action, parts, name, patience_for(action, profile.raw_call_wait))
            except Refusal:
                await result_of(profile, credential, CheckKey())
                raise
            return _respond(await answer)

    async def _download(self, request: web.Request) -> web.StreamResponse:
        key = request.match_info["key"]
        profile = self._profiles.for_key(key)
        self._connections.reserve_files(request, FILES_PER_DOWNLOAD)
        envelope = await ask(profile, Credential(key), Download(request.match_info["alias"]))
        if not envelope["ok"]:
            return _respond(envelope)
        # aiohttp sends an open file a block at a time, and then closes it.
        return web.Response(body=envelope["result"], content_type="application/octet-stream")

    async def _inspect(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        return _respond(success(await self._inspection.report()))

    async def _invite(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        return _respond(success(self._site.invite()))

    async def _metrics(self, request: web.Request) -> web.Response:
        if not bears(request, metrics_token(self._profiles.home)):
            raise unavailable("send the content of metrics.token, in the leader's home, as a bearer token")
        from bridge.leader.dashboard.metrics import scrape

        return scrape(await self._inspection.report(), self._profiles, request.headers.get("Accept", ""))

    async def _reload(self, request: web.Request) -> web.Response:
        self._check_operator(request)
        if problem := await asyncio.to_thread(self._profiles.reload):
            raise invalid(problem)
        return _respond(success(True))

    async def _health(self, request: web.Request) -> web.Response:
        return _respond(success(True))

    async def _not_found(self, request: web.Request) -> web.Response:
        raise invalid("calls go to /bot<key>/<method>", 404)

    def _check_operator(self, request: web.Request) -> None:
        if not bears(request, self._record.secret):
            raise unavailable("that is not this leader's operator secret")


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
