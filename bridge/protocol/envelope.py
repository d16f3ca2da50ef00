"""Telegram's response envelope, which every method on the leader answers in."""

from http.client import responses
from typing import Any

import msgspec
from msgspec import Struct

from routing.calls import Json
from routing.failures import Reason, Refusal


def success(result: object) -> Json:
    """Our own results are structs, alone or in a list. Telegram's are passed on as they are."""
    first = result[0] if isinstance(result, list) and result else result
    return {"ok": True, "result": msgspec.to_builtins(result) if isinstance(first, Struct) else result}


def failure(refusal: Refusal) -> Json:
    prefix = _prefix(refusal.status)
    envelope: Json = {
        "ok": False,
        "error_code": refusal.status,
        "description": prefix + refusal.message.removeprefix(prefix),
        "reason": refusal.reason.value,
    }
    if refusal.retry_after is not None:
        envelope["parameters"] = {"retry_after": refusal.retry_after}
    if refusal.partial is not None:
        envelope["partial"] = refusal.partial
    return envelope


def unwrap(status: int, envelope: object) -> Any:
    """The result, or raises the refusal that `failure` wrapped."""
    if not isinstance(envelope, dict) or not (envelope.get("ok") or "reason" in envelope):
        raise Refusal(Reason.RUNTIME_UNAVAILABLE, f"that address is not a Threadline leader (HTTP {status})", 502)
    if envelope["ok"]:
        return envelope["result"]
    raise Refusal(
        Reason(envelope["reason"]),
        envelope["description"].removeprefix(_prefix(status)),
        status,
        envelope.get("parameters", {}).get("retry_after"),
        envelope.get("partial"),
    )


def _prefix(status: int) -> str:
    return f"{responses.get(status, 'Bad Request')}: "
