"""HTTP requests whose failures say whether the request got out."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

CONNECT_TIMEOUT = 10.0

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


class Endpoint:
    """Kept-alive connections to one server, safe to share among threads."""

    def __init__(self, base_url: str) -> None:
        self._base_url = base_url.rstrip("/")
        self._adapter = HTTPAdapter(pool_maxsize=32)
        # Read once: requests would read the variables again on every call.
        self._settings = connection_settings(base_url)

    def post(
        self,
        path: str,
        params: Mapping[str, Any],
        *,
        timeout: float,
        files: Files | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[int, Any]:
        """The status and the decoded body, which is None if it was not JSON."""
        request = self._request("POST", path, headers)
        if files:
            fields = {key: value if isinstance(value, str) else json.dumps(value) for key, value in params.items()}
            request.prepare_body(fields, files)
        else:
            request.prepare_body(None, None, dict(params))
        assert isinstance(request.body, bytes)
        size = len(request.body)
        # Sent from a stream, because a server cannot have acted on a body that was never read to its end.
        request.body = body = io.BytesIO(request.body)  # type: ignore[assignment]
        try:
            status, content = self._send(request, timeout)
        except Interrupted as failure:
            raise Interrupted(failure.problem, may_have_arrived=body.tell() == size) from None
        try:
            return status, json.loads(content)
        except (ValueError, RecursionError):
            return status, None

    def get(self, path: str, *, timeout: float) -> tuple[int, bytes]:
        return self._send(self._request("GET", path, None), timeout)

    def close(self) -> None:
        self._adapter.close()

    def _request(self, method: str, path: str, headers: Mapping[str, str] | None) -> requests.PreparedRequest:
        request = requests.PreparedRequest()
        request.method, request.url = method, self._base_url + path
        request.prepare_headers(headers)
        return request

    def _send(self, request: requests.PreparedRequest, timeout: float) -> tuple[int, bytes]:
        try:
            response = self._adapter.send(request, timeout=(min(CONNECT_TIMEOUT, timeout), timeout), **self._settings)
            return response.status_code, response.content
        except requests.Timeout:
            problem = "no answer came in time"
        except requests.exceptions.ProxyError:
            problem = "the proxy could not be reached"
        except requests.exceptions.SSLError:
            problem = "the secure connection failed (REQUESTS_CA_BUNDLE names a certificate to trust)"
        except requests.RequestException:
            problem = "the connection failed"
        raise Interrupted(problem, may_have_arrived=True)
