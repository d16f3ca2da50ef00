"""Fetches the price list within fixed bounds of size and time. A failure is a ValueError that says why."""

import gzip
import io
import threading
import time
import zlib
from concurrent.futures import Future
from pathlib import Path

import requests
import urllib3

from bridge.http_client.endpoint import connection_settings

MIB = 2**20
MAX_WIRE_BYTES = 8 * MIB
MAX_DECODED_BYTES = 64 * MIB
READ_SECONDS = 10.0
DEADLINE_SECONDS = 30.0
_TOO_SLOW = "it took too long to arrive"


def fetch(source: str | Path, deadline_seconds: float = DEADLINE_SECONDS) -> bytes:
    outcome = Future[bytes]()
    deadline = time.monotonic() + deadline_seconds

    def work() -> None:
        try:
            outcome.set_result(_unzip(_read(source) if isinstance(source, Path) else _download(source, deadline)))
        except Exception as error:
            outcome.set_exception(error)

    # On a thread of its own, because no socket timeout covers a name lookup or headers that arrive drop by drop.
    threading.Thread(target=work, name="price-download", daemon=True).start()
    try:
        return outcome.result(deadline_seconds)
    except (TimeoutError, requests.Timeout, urllib3.exceptions.ReadTimeoutError):
        raise ValueError(_TOO_SLOW) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError):
        raise ValueError("the connection failed") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ValueError("it is damaged") from None
    except OSError as error:
        raise ValueError(error.strerror) from None


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_DECODED_BYTES + 1)


def _download(url: str, deadline: float) -> bytes:
    with requests.Session() as session:
        # Proxies and certificates are passed in, and this keeps ~/.netrc out of the request.
        settings = connection_settings(url)
        session.trust_env = False
        with session.get(
            url, headers={"Accept-Encoding": "gzip"}, timeout=READ_SECONDS, stream=True, **settings
        ) as response:
            if response.status_code != 200:
                raise ValueError(f"the server answered {response.status_code}")
            body = bytearray()
            while piece := response.raw.read1(MIB, decode_content=False):
                body += piece
                if len(body) > MAX_WIRE_BYTES:
                    raise ValueError(f"it is over {MAX_WIRE_BYTES // MIB} MiB")
                if time.monotonic() > deadline:
                    raise ValueError(_TOO_SLOW)
            return bytes(body)


def _unzip(body: bytes) -> bytes:
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_DECODED_BYTES + 1)
    if len(body) > MAX_DECODED_BYTES:
        raise ValueError(f"it is over {MAX_DECODED_BYTES // MIB} MiB once decoded")
    return body
