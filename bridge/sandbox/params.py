"""Reads a request as loosely as Telegram does, so that anything which would slip through there does so here."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web

from bridge.sandbox.errors import ApiError, bad_request

MAX_PARAMS_BYTES = 2**20
MAX_REQUEST_BYTES = 50 * 2**20 + 2**16
MAX_HEADER_BYTES = 256 * 2**10
MAX_FILES = 50


@dataclass
class Params:
    """Every value is a string, and the first of a name wins."""

    values: dict[str, str] = field(default_factory=dict)
    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)

    def text(self, name: str) -> str:
        return self.values.get(name, "")

    def integer(self, name: str, default: int = 0, bits: int = 32) -> int:
        if not self.text(name):
            return default
        digits = re.match(r"-?[0-9]{1,40}", self.text(name))
        half: int = 2 ** (bits - 1)
        return ((int(digits[0]) if digits else 0) + half) % (2 * half) - half

    def given(self, *names: str) -> dict[str, str]:
        return {name: self.text(name) for name in names if self.text(name)}

    def thread_id(self) -> int | None:
        return max(self.integer("message_thread_id"), 0) or None

    def flag(self, name: str) -> bool:
        return self.text(name).strip().lower() in ("true", "yes", "1")

    def json(self, name: str) -> Any:
        try:
            return json.loads(self.text(name)) if self.text(name) else None
        except ValueError:
            raise bad_request(f"can't parse {name.replace('_', ' ')} JSON object") from None

    def nested(self, fields: dict[str, Any]) -> "Params":
        return Params({name: _as_text(value) for name, value in fields.items()}, self.files)


class _Pairs(dict[str, Any]):
    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        for name, value in pairs:
            self.setdefault(name, value)


async def read_params(request: web.Request) -> Params:
    too_large, params = ApiError(413, "Request Entity Too Large"), Params()
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise too_large
    try:
        pairs = [*request.query.items(), *await _read_body(request, params.files)]
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    size = sum(len(value.encode(errors="replace")) for _, value in pairs)
    if len(params.files) > MAX_FILES or size > MAX_PARAMS_BYTES:
        raise too_large
    params.values = _Pairs(pairs)
    return params


async def _read_body(request: web.Request, files: dict[str, tuple[str, bytes]]) -> list[tuple[str, str]]:
    """Bytes that are not UTF-8 become surrogates, which the check of a text then refuses."""
    pairs = []
    if request.content_type == "multipart/form-data":
        try:
            async for part in await request.multipart():
                assert isinstance(part, BodyPartReader)
                content = bytes(await part.read())
                if part.filename is None:
                    pairs.append((part.name or "", content.decode(errors="surrogateescape")))
                else:
                    files.setdefault(part.name or "", (part.filename, content))
        except ValueError:
            raise bad_request("can't parse the multipart body") from None
    elif body := (await request.read()).decode(errors="surrogateescape"):
        if request.content_type == "application/x-www-form-urlencoded":
            pairs = parse_qsl(body, keep_blank_values=True, errors="surrogateescape")
        elif request.content_type == "application/json":
            try:
                pairs = [(name, _as_text(value)) for name, value in json.loads(body, object_pairs_hook=_Pairs).items()]
            except (ValueError, AttributeError):
                raise bad_request("can't parse JSON object") from None
    return pairs


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
