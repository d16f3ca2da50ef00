"""Answers as Telegram's host, by passing each call on to the leader under the run's own key."""

import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import aiohttp
from aiohttp import web
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type
from yarl import URL

from bridge import backoff
from bridge.client.link import LeaderAway, Link
from bridge.errors import ThreadlineError
from bridge.follower.run.proxy import Proxy, users_proxy
from bridge.http_client.body import BLOCK_BYTES
from bridge.http_client.endpoint import CONNECT_TIMEOUT
from bridge.protocol.envelope import failure
from routing.failures import Reason, Refusal, invalid, unavailable

_CALL = re.compile(r"/(?P<download>file/)?bot[^/]*/(?P<rest>.*)")
_HEADERS = ("Content-Type", "Content-Length", "Content-Encoding", "Retry-After")
# aiohttp raises these before any of a request has left.
_NOT_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


def leader_client(url: str, proxy: Proxy) -> aiohttp.ClientSession:
    """For a leader on another machine, our own proxy knows how to use the user's."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=proxy.tls if url.startswith("https") else True),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
        proxy=proxy.url if users_proxy(url) else None,
        auto_decompress=False,
    )


@dataclass
class Relay:
    link: Link
    key: str
    client: aiohttp.ClientSession

    @asynccontextmanager
    async def listening(self, socket: Path, tls: ssl.SSLContext) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._serve)
        # A cancelled handler drops its call, so the leader learns that the program has hung up.
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, auto_decompress=False)
        await runner.setup()
        await web.UnixSite(runner, socket, ssl_context=tls).start()
        try:
            yield
        finally:
            # The program has ended, so nobody waits for the calls that are still open.
            for connection in runner.server.connections if runner.server else ():
                if connection.transport:
                    connection.transport.abort()
            await runner.cleanup()

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        # A small body is kept, so that it can be offered to the next leader. A large one streams through.
        is_small = not request.body_exists or (request.content_length or BLOCK_BYTES + 1) <= BLOCK_BYTES
        kept = await request.read() if is_small else None
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(LeaderAway), wait=backoff.LEADER_GAP, stop=_has_waited, reraise=True
        )
        try:
            answer: aiohttp.ClientResponse = await retrying(self._ask, request, kept)
        except ThreadlineError as error:
            refusal = error if isinstance(error, Refusal) else unavailable(str(error), HTTPStatus.BAD_GATEWAY)
            return web.json_response(failure(refusal), status=refusal.status)
        async with answer:
            response = web.StreamResponse(status=answer.status, headers=_passed_on(answer.headers))
            try:
                await response.prepare(request)
                async for block in answer.content.iter_any():
                    await response.write(block)
            except (aiohttp.ClientError, ConnectionError):
                # One side has gone. The program sees that the answer is short of its length.
                response.force_close()
            return response

    async def _ask(self, request: web.Request, kept: bytes | None) -> aiohttp.ClientResponse:
        """The token that the program names goes no further, so one in a config file need not change."""
        if (call := _CALL.fullmatch(request.rel_url.raw_path_qs)) is None:
            raise invalid("calls go to /bot<token>/<method>", HTTPStatus.NOT_FOUND)
        url = URL(f"{self.link.locate().url}/{call['download'] or ''}bot{self.key}/{call['rest']}", encoded=True)
        body = request.content if kept is None else kept or None
        # Libraries send with GET too, and aiohttp repeats a GET whose connection is lost.
        verb = "POST" if request.method == "GET" and not call["download"] else request.method
        try:
            answer = await self.client.request(
                verb, url, data=body, headers=_passed_on(request.headers), allow_redirects=False
            )
        except aiohttp.ClientError as error:
            only_reads = kept is not None and (call["download"] or call["rest"].lower().startswith("get"))
            if isinstance(error, _NOT_SENT) or only_reads:
                raise LeaderAway("the leader is not answering") from None
            problem = "commit-unknown: the leader had the call, and then went away"
            raise Refusal(Reason.COMMIT_UNKNOWN, problem, HTTPStatus.BAD_REQUEST) from None
        if answer.status == HTTPStatus.SERVICE_UNAVAILABLE and kept is not None:
            answer.release()
            raise LeaderAway("the leader is starting or stopping")
        return answer


def _has_waited(state: RetryCallState) -> bool:
    """Only the pauses count, since a long poll had a leader for as long as it was held."""
    away = state.outcome and state.outcome.exception()
    assert isinstance(away, LeaderAway)
    return state.idle_for >= away.worth_waiting


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in _HEADERS if name in headers}
