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
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise ApiError(413, "Request Entity Too Large")
    pairs, params = list(request.query.items()), Params()
    if request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            assert isinstance(part, BodyPartReader)
            if part.filename is None:
                pairs.append((part.name or "", await part.text()))
            else:
                params.files.setdefault(part.name or "", (part.filename, bytes(await part.read())))
    elif request.content_type == "application/x-www-form-urlencoded":
        pairs += parse_qsl(await request.text(), keep_blank_values=True)
    elif request.content_type == "application/json" and (body := await request.read()):
        try:
            pairs += [(name, _as_text(value)) for name, value in json.loads(body, object_pairs_hook=_Pairs).items()]
        except (ValueError, AttributeError):
            raise bad_request("can't parse JSON object") from None
    if len(params.files) > MAX_FILES or sum(len(value) for _, value in pairs) > MAX_PARAMS_BYTES:
        raise ApiError(413, "Request Entity Too Large")
    params.values = _Pairs(pairs)
    return params


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
