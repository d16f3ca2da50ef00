"""Reads a request's parameters from the query and from a form, JSON or multipart body."""

import secrets
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError

from routing.calls import Upload
from routing.failures import Refusal, invalid
from routing.methods import MAX_UPLOAD_BYTES

# Room for the largest view, even with each of its bytes escaped.
MAX_PARAMS_BYTES = 2 * 2**20
MAX_FIELDS = 150


class Body:
    """Closing it deletes the uploads that nobody has taken over."""

    def __init__(self, spool: Path) -> None:
        self.params: dict[str, Any] = {}
        self.uploads: dict[str, Upload] = {}
        self._spool = spool
        self._files: list[Path] = []
        self._params_bytes = self._upload_bytes = 0

    def close(self) -> None:
        for file in self._files:
            file.unlink(missing_ok=True)

    async def read(self, request: web.Request) -> None:
        """As at Telegram, the query comes first and the first value of a name wins."""
        self._add(request.query.items())
        try:
            if request.content_type == "multipart/form-data":
                await self._read_multipart(request)
            elif request.content_type == "application/json" and (raw := await request.read()):
                self._add(msgspec.json.decode(raw, type=dict[str, Any]).items())
            elif request.content_type == "application/x-www-form-urlencoded":
                form = (await request.read()).decode()
                self._add(parse_qsl(form, keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS))
        except web.HTTPRequestEntityTooLarge:
            raise _too_large("parameters", MAX_PARAMS_BYTES) from None
        # aiohttp reports broken multipart framing with assertions and RuntimeErrors.
        except (ValueError, RuntimeError, AssertionError, HttpProcessingError, web.RequestPayloadError):
            raise invalid(f"the body is not valid {request.content_type} in UTF-8") from None

    def _add(self, items: Any) -> None:
        for name, value in items:
            self.params.setdefault(name, value)

    async def _read_multipart(self, request: web.Request) -> None:
        if (request.content_length or 0) > MAX_UPLOAD_BYTES + MAX_PARAMS_BYTES:
            raise _too_large("uploads", MAX_UPLOAD_BYTES)
        reader = await request.multipart()
        for _ in range(MAX_FIELDS + 1):
            if (part := await reader.next()) is None:
                return
            # aiohttp passes on a header's stray bytes as lone surrogates, which are not printable.
            if not isinstance(part, BodyPartReader) or not part.name or not part.name.isprintable():
                raise ValueError("a part has no usable name")
            if part.filename is None:
                self._add([(part.name, await self._read_field(part))])
            else:
                self.uploads.setdefault(part.name, await self._spool_file(part, part.filename))
        raise invalid(f"a request holds at most {MAX_FIELDS} parts", 413)

    async def _read_field(self, part: BodyPartReader) -> str:
        value = bytearray()
        while chunk := await part.read_chunk():
            value += chunk
            self._params_bytes += len(chunk)
            if self._params_bytes > MAX_PARAMS_BYTES:
                raise _too_large("parameters", MAX_PARAMS_BYTES)
        return value.decode()

    async def _spool_file(self, part: BodyPartReader, filename: str) -> Upload:
        self._files.append(path := self._spool / secrets.token_hex(12))
        path.touch()
        size = 0
        while chunk := await part.read_chunk(2**18):
            # Opened for each chunk, so that a client that stalls holds no file but its connection.
            with path.open("ab") as file:
                size += file.write(chunk)
            self._upload_bytes += len(chunk)
            if self._upload_bytes > MAX_UPLOAD_BYTES:
                raise _too_large("uploads", MAX_UPLOAD_BYTES)
        return Upload(str(path), filename.encode(errors="replace").decode() or "file", size)


def _too_large(what: str, limit: int) -> Refusal:
    return invalid(f"a request's {what} total at most {limit // 2**20} MiB", 413)
