"""Fetches a page that a model has asked for, and so that any member may have chosen, from public addresses only."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from urllib.parse import SplitResult, urljoin, urlsplit

from msgspec import Struct
from requests.utils import DEFAULT_CA_BUNDLE_PATH, requote_uri

MAX_URL_LENGTH = 2048
MAX_PAGE_BYTES = 2**20
MAX_REDIRECTS = 5
PAGE_SECONDS = 50.0
CONNECT_SECONDS = 10.0
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Older Pythons take most of this block for global.
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")


class WebError(Exception):
    """Its message is one of a few fixed words. Nothing that a server wrote gets into it."""


class Fetched(Struct, frozen=True):
    host: str
    content_type: str
    charset: str | None
    body: bytes


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS
    carried = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) % 2**32) if ip in _NAT64 else None)
    return is_public(str(carried)) if carried else ip.is_global and ip in _GLOBAL_UNICAST


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class Guard(Struct, frozen=True):
    resolve: Callable[[str], list[str]] = resolve
    allows: Callable[[str], bool] = is_public
    seconds: float = PAGE_SECONDS

    def check(self, url: str) -> tuple[SplitResult, str]:
        """All that can be told without a lookup. Returns the URL's parts and its host."""
        try:
            parts = urlsplit(url.strip())
            host = (parts.hostname or "").encode("idna").decode().lower().rstrip(".")
            is_plain = parts.scheme in ("http", "https") and "@" not in parts.netloc and parts.port != 0
        except ValueError:
            raise WebError("invalid_url") from None
        if not (is_plain and host) or len(url) > MAX_URL_LENGTH:
            raise WebError("invalid_url")
        literal = _literal_address(host)
        if host.rpartition(".")[2] in ("localhost", "local") or (literal and not self.allows(literal)):
            raise WebError("not_public")
        return parts, host

    def fetch(self, url: str) -> Fetched:
        deadline = time.monotonic() + self.seconds
        try:
            for _ in range(MAX_REDIRECTS + 1):
                if isinstance(found := self._get(url, deadline), Fetched):
                    return found
                url = urljoin(url, found)
        except (OSError, ValueError, http.client.HTTPException):
            raise WebError("timeout" if time.monotonic() >= deadline else "unreachable") from None
        raise WebError("too_many_redirects")

    def _get(self, url: str, deadline: float) -> Fetched | str:
        """The page, or where it has moved to."""
        parts, host = self.check(url)
        addresses, is_secure = self.resolve(host), parts.scheme == "https"
        if not all(map(self.allows, addresses)):
            raise WebError("not_public")
        port = parts.port or (443 if is_secure else 80)
        # The socket is ours, so the name is never looked up a second time, and no proxy is in between.
        with closing(_connect(addresses, port, deadline)) as raw, closing(raw.dup()) as handle:
            # A timeout on each read would not stop a server that sends a byte at a time.
            cutter = threading.Timer(deadline - time.monotonic(), _cut, [handle])
            cutter.daemon = True
            cutter.start()
            try:
                found = _ask(raw, parts, host, port)
            finally:
                cutter.cancel()
        if time.monotonic() >= deadline:
            raise TimeoutError
        return found


def _ask(raw: socket.socket, parts: SplitResult, host: str, port: int) -> Fetched | str:
    with closing(http.client.HTTPConnection(host, port)) as connection:
        connection.sock = raw
        if parts.scheme == "https":
            connection.default_port = 443
            tls = ssl.create_default_context(cafile=DEFAULT_CA_BUNDLE_PATH)
            connection.sock = tls.wrap_socket(raw, server_hostname=host)
        path = requote_uri(parts._replace(scheme="", netloc="", fragment="").geturl() or "/")
        connection.request("GET", path, headers={"User-Agent": "Threadline", "Accept": "text/html, text/*"})
        with connection.getresponse() as response:
            if response.status in (301, 302, 303, 307, 308) and (location := response.getheader("Location")):
                return location
            if response.status != 200:
                raise WebError("bot_blocked" if response.status in (401, 403, 429) else "http_error")
            headers = response.headers
            return Fetched(
                host, headers.get_content_type(), headers.get_content_charset(), response.read(MAX_PAGE_BYTES)
            )


def _connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    for address in addresses:
        with suppress(OSError):
            if (left := deadline - time.monotonic()) > 0:
                connected = socket.create_connection((address, port), min(left, CONNECT_SECONDS))
                connected.settimeout(None)
                return connected
    raise ConnectionError


def _cut(connected: socket.socket) -> None:
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)


def _literal_address(host: str) -> str | None:
    """`inet_aton` also reads the decimal, octal and hex forms that browsers do."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    with suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(host))
    return None
