"""HTTP requests whose failures say whether the request got out."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import urlsplit

import requests

from bridge.http_client.body import BLOCK_BYTES, RequestBody
from bridge.http_client.pool import KEEPALIVE_PROBES, ConnectionPool

CONNECT_TIMEOUT = 10.0
# A held call that is this late has lost its connection.
HELD_GRACE_SECONDS = 5.0

Files = Mapping[str, tuple[str, IO[bytes]]]


@dataclass(eq=False)
class Interrupted(Exception):
    """Carries no URL and no cause, since those hold the credential."""

    problem: str
    may_have_arrived: bool


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127[.0-9]+", urlsplit(url).hostname or ""))


def connection_settings(url: str) -> dict[str, Any]:
    """The proxies and certificates that the environment names. Loopback never goes through a proxy."""
    with requests.Session() as session:
        found = session.merge_environment_settings(url, {}, None, None, None)
    return {"verify": found["verify"], "proxies": {} if is_loopback(url) else found["proxies"]}


def held_timeout(held_for: float, timeout: float) -> float:
    """How long to wait for a call that the server answers after `held_for` seconds at most, and is safe to repeat."""
    return held_for + min(timeout, HELD_GRACE_SECONDS)


class Endpoint:
    """Connections to one server, safe to share among threads."""

    def __init__(self, base_url: str) -> None:
        self._base_url = base_url.rstrip("/")
        self._pool = ConnectionPool()
        # Only held calls are probed. Probes would end a send's wait for its answer over a short break in the network.
        self._held_pool = ConnectionPool(KEEPALIVE_PROBES)
        # Read once: requests would read the variables again on every call.
        self._settings = connection_settings(base_url)

    def post(
        self,
        path: str,
        params: Mapping[str, Any],
        *,
        timeout: float,
        is_held: bool = False,
        files: Files | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[int, Any]:
        """The status and the decoded body, which is None if it was not JSON."""
        body, answer = RequestBody(params, files or {}), io.BytesIO()
        body.headers.update(headers or {})
        status = self._send(self._held_pool if is_held else self._pool, path, answer, timeout, body)
        try:
            return status, json.loads(answer.getvalue())
        except (ValueError, RecursionError):
            return status, None

    def get(self, path: str, *, timeout: float) -> tuple[int, bytes]:
        answer = io.BytesIO()
        return self.download(path, answer, timeout=timeout), answer.getvalue()

    def download(self, path: str, into: IO[bytes], *, timeout: float) -> int:
        """Writes the answer's body as it comes, and returns its status."""
        return self._send(self._pool, path, into, timeout)

    def close(self) -> None:
        self._pool.close()
        self._held_pool.close()

    def _send(
        self, pool: ConnectionPool, path: str, into: IO[bytes], timeout: float, body: RequestBody | None = None
    ) -> int:
        request = requests.PreparedRequest()
        request.method, request.url = "POST" if body else "GET", self._base_url + path
        request.prepare_headers(body.headers if body else {})
        request.body = body  # type: ignore[assignment]
        timeouts = min(CONNECT_TIMEOUT, timeout), timeout
        try:
            with pool.connection() as adapter, adapter.send(request, timeout=timeouts, **self._settings) as response:
                into.writelines(response.iter_content(BLOCK_BYTES))
                return response.status_code
        except requests.Timeout:
            problem = "no answer came in time"
        except requests.exceptions.ProxyError:
            problem = "the proxy could not be reached"
        except requests.exceptions.SSLError:
            problem = "the secure connection failed (REQUESTS_CA_BUNDLE names a certificate to trust)"
        except requests.RequestException:
            problem = "the connection failed"
        raise Interrupted(problem, may_have_arrived=body is None or body.has_left)
