"""The program's HTTPS proxy. Telegram's host leads to the relay, and any other is passed through unread."""

import asyncio
import secrets
import socket
import ssl
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import socks
from requests.utils import select_proxy

from bridge.follower.run.certificates import TELEGRAM_HOST
from bridge.http_client.body import BLOCK_BYTES
from bridge.http_client.endpoint import connection_settings

# For a request's head. Any local user can connect, and none may hold a connection for long.
HEAD_SECONDS = 10.0
_PORTS = {"http": 80, "https": 443}
_SOCKS_PORT = 1080

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def users_proxy(url: str) -> SplitResult | None:
    """The proxy that the program would have used for that address."""
    proxy = select_proxy(url, connection_settings(url)["proxies"])
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


@dataclass(frozen=True, slots=True)
class _Request:
    verb: str
    target: str
    url: SplitResult
    host: str
    port: int
    headers: list[tuple[str, str]]

    @classmethod
    def parse(cls, head: bytes) -> "_Request":
        first, *lines = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
        verb, target, _ = first.split(" ")
        url = urlsplit(f"https://{target}" if verb == "CONNECT" else target)
        if url.scheme not in _PORTS or not url.hostname:
            raise ValueError("not a request for a proxy")
        headers = [(name, value.strip()) for name, _, value in (line.partition(":") for line in lines)]
        return cls(verb, target, url, url.hostname.rstrip("."), url.port or _PORTS[url.scheme], headers)

    def bears(self, authorization: str) -> bool:
        offered = next((value for name, value in self.headers if name.lower() == "proxy-authorization"), "")
        return secrets.compare_digest(offered.encode(), authorization.encode())

    def head(self, target: str, *more: tuple[str, str]) -> bytes:
        """Without our password. A later request on the connection would carry it unread, so there is none."""
        kept = [each for each in self.headers if not each[0].lower().startswith(("proxy-", "connection"))]
        ending = [] if self.verb == "CONNECT" else [("Connection", "close")]
        lines = "".join(f"{name}: {value}\r\n" for name, value in (*kept, *ending, *more))
        return f"{self.verb} {target} HTTP/1.1\r\n{lines}\r\n".encode("latin-1")


@dataclass
class Proxy:
    relay_socket: Path
    trusted: Path
    url: str = field(default="", init=False, repr=False)

    async def start(self) -> None:
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://threadline:{secrets.token_hex(16)}@127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Python 3.11 would print a traceback for each connection that is cancelled at the end.
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            try:
                request = _Request.parse(await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), HEAD_SECONDS))
            except (ValueError, asyncio.LimitOverrunError):
                _refuse(writer, HTTPStatus.BAD_REQUEST)
                return
            if not request.bears(_authorization(urlsplit(self.url))):
                _refuse(writer, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
                return
            try:
                far_reader, far_writer = await self._open(request, writer)
            except (OSError, ValueError):
                _refuse(writer, HTTPStatus.BAD_GATEWAY)
                return
            with closing(far_writer):
                await asyncio.gather(
                    _copy(reader, far_writer, partial(_acknowledge, writer)), _copy(far_reader, writer)
                )

    async def _open(self, request: _Request, client: asyncio.StreamWriter) -> Streams:
        if request.host == TELEGRAM_HOST:
            reader, writer = await asyncio.open_unix_connection(self.relay_socket)
        elif (proxy := users_proxy(request.url.geturl())) is None:
            reader, writer = await asyncio.open_connection(request.host, request.port)
        elif proxy.scheme.startswith("socks"):
            reader, writer = await asyncio.open_connection(sock=await asyncio.to_thread(_by_socks, proxy, request))
        else:
            return await self._hand_on(request, proxy)
        if request.verb == "CONNECT":
            client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return reader, writer
        # Some libraries, such as older axios, ask for no tunnel, and leave even TLS to the proxy.
        if request.url.scheme == "https":
            await writer.start_tls(self.tls, server_hostname=request.host)
        writer.write(request.head(request.url._replace(scheme="", netloc="").geturl() or "/"))
        return reader, writer

    async def _hand_on(self, request: _Request, proxy: SplitResult) -> Streams:
        """The user's proxy answers the program itself."""
        tls = self.tls if proxy.scheme == "https" else None
        reader, writer = await asyncio.open_connection(proxy.hostname, proxy.port or _PORTS.get(proxy.scheme), ssl=tls)
        login = [("Proxy-Authorization", _authorization(proxy))] if proxy.username else []
        writer.write(request.head(request.target, *login))
        return reader, writer

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """For the few connections that we secure ourselves."""
        return ssl.create_default_context(cafile=self.trusted)


def _by_socks(proxy: SplitResult, request: _Request) -> socks.socksocket:
    return socks.create_connection(
        (request.host, request.port),
        proxy_type=socks.SOCKS4 if proxy.scheme.startswith("socks4") else socks.SOCKS5,
        proxy_addr=proxy.hostname,
        proxy_port=proxy.port or _SOCKS_PORT,
        proxy_rdns=proxy.scheme != "socks4",
        proxy_username=unquote(proxy.username or ""),
        proxy_password=unquote(proxy.password or ""),
    )


def _authorization(proxy: SplitResult) -> str:
    login = unquote(f"{proxy.username}:{proxy.password or ''}")
    return f"Basic {b64encode(login.encode()).decode()}"


def _refuse(writer: asyncio.StreamWriter, status: HTTPStatus) -> None:
    headers = 'Proxy-Authenticate: Basic realm="threadline"\r\nConnection: close\r\nContent-Length: 0'
    writer.write(f"HTTP/1.1 {status.value} {status.phrase}\r\n{headers}\r\n\r\n".encode())


def _acknowledge(client: asyncio.StreamWriter) -> None:
    """Behind a proxy, requests holds a body back until its headers are acknowledged, which Linux delays by 40 ms."""
    if sys.platform == "linux":
        client.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)


async def _copy(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, on_read: Callable[[], None] = lambda: None
) -> None:
    """The end of one direction is passed on, and leaves the other open."""
    try:
        while block := await reader.read(BLOCK_BYTES):
            writer.write(block)
            await writer.drain()
            on_read()
        writer.write_eof() if writer.can_write_eof() else writer.close()
    except OSError:
        writer.close()
