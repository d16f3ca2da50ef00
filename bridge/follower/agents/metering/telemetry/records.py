"""Reads model calls out of an OTLP/HTTP JSON export. It also holds prompts and tools' output, of which none is kept."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from bridge.cards.events import MAX_CALL_TOKENS, Call
from bridge.follower.agents.events import Requested, Responded
from routing.utf16 import well_formed

MAX_NAME = 200
HTTP_ERRORS = range(400, 600)


class _Value(Struct, rename="camel"):
    string_value: str | None = None
    int_value: int | str | None = None
    double_value: float | str | None = None


class _Attribute(Struct):
    key: str = ""
    value: _Value | None = None


class _Record(Struct, rename="camel"):
    attributes: list[_Attribute] = []
    observed_time_unix_nano: int | str = 0


class _Scope(Struct, rename="camel"):
    log_records: list[_Record] = []


class _Resource(Struct, rename="camel"):
    scope_logs: list[_Scope] = []


class _Export(Struct, rename="camel"):
    resource_logs: list[_Resource] = []


_DECODER = msgspec.json.Decoder(_Export)


class _LogRecord:
    """Codex writes its counts as strings, and Gemini as numbers."""

    def __init__(self, record: _Record) -> None:
        self.at = int(record.observed_time_unix_nano) / 1e9
        self._values = {each.key: each.value for each in record.attributes if each.value}

    def text(self, key: str) -> str:
        value = self._values.get(key)
        written = [] if value is None else [value.string_value, value.int_value, value.double_value]
        return next((well_formed(str(each)[:MAX_NAME]) for each in written if each is not None), "")

    def count(self, key: str) -> int | None:
        written = self.text(key)
        if written and not 0 <= float(written) <= MAX_CALL_TOKENS / 2:
            raise ValueError(f"{key} is out of range")
        return int(float(written)) if written else None


def read_export(body: bytes) -> list[Requested | Responded]:
    """Raises ValueError if calls may be hidden in it."""
    try:
        scopes = (scope for resource in _DECODER.decode(body).resource_logs for scope in resource.scope_logs)
        return [news for scope in scopes for record in scope.log_records for news in _read(_LogRecord(record))]
    except (RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None


def _read(event: _LogRecord) -> Iterator[Requested | Responded]:
    conversation = event.text("conversation.id") or event.text("session.id")
    match event.text("event.name"):
        case "codex.api_request" if event.text("endpoint").startswith("/responses"):
            if event.text("http.response.status_code") == "200":
                yield Requested(conversation, event.at)
        case "codex.websocket_request" if event.text("success") == "true":
            yield Requested(conversation, event.at)
        case "codex.sse_event" if event.text("event.kind") == "response.completed" and event.text("input_token_count"):
            yield Responded(conversation, event.at, _codex_call(event))
        case "gemini_cli.api_request":
            yield Requested(conversation, event.at)
        case "gemini_cli.api_response":
            yield Responded(conversation, event.at, _gemini_call(event))
        # A request that was refused costs nothing. One that broke off stays open.
        case "gemini_cli.api_error" if event.count("http.status_code") in HTTP_ERRORS:
            yield Responded(conversation, event.at, None)


def _codex_call(event: _LogRecord) -> Call | None:
    """None for the request that warms a WebSocket. It generates nothing, and Codex leaves it out of its own usage."""
    if event.count("output_token_count") == 0:
        return None
    return Call(
        model=event.text("model") or None,
        input=event.count("input_token_count"),
        cached=event.count("cached_token_count"),
        cache_write=event.count("cache_write_token_count"),
        output=event.count("output_token_count"),
        thinking=event.count("reasoning_token_count") or None,
        tier=event.text("service_tier") or None,
    )


def _gemini_call(event: _LogRecord) -> Call:
    """Gemini counts its tools' prompts beside the input, and its thoughts beside the output."""
    prompt, answer = event.count("input_token_count"), event.count("output_token_count")
    thoughts = event.count("thoughts_token_count") or 0
    return Call(
        model=event.text("model") or None,
        input=None if prompt is None else prompt + (event.count("tool_token_count") or 0),
        cached=event.count("cached_content_token_count"),
        output=None if answer is None else answer + thoughts,
        thinking=thoughts or None,
    )
