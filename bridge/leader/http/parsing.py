"""Parses a request, once, into something that a Profile actor can act on."""

import os
from pathlib import Path

import msgspec

from bridge.leader.http.body import Body
from bridge.leader.inbound.inbox import MAX_POLL_SECONDS
from bridge.protocol.methods import LEADER_METHODS, LeaderMethod, SendPost, Timed
from routing.calls import ApiCall
from routing.failures import invalid
from routing.methods import Proxied, build_call
from routing.params import decoded

_STRUCTURED = ("handle", "reply_markup", "scope", "update_ids", "options", "note", "events", "catalog")


def parse_action(method: str, body: Body) -> tuple[LeaderMethod | Proxied, list[ApiCall]]:
    """The action, and the calls that show its view if it has one."""
    schema = LEADER_METHODS.get(method.lower())
    if schema is None:
        return build_call(method, body.params, body.uploads), []
    params = {name: value for name, value in body.params.items() if value is not None}
    for name in _STRUCTURED:
        if isinstance(params.get(name), str) and params[name].lstrip().startswith(("{", "[")):
            params[name] = decoded(name, params[name])
    if isinstance(params.get("parse_mode"), str):
        params["parse_mode"] = params["parse_mode"].lower()
    try:
        command = msgspec.convert(params, schema, strict=False)
    except msgspec.ValidationError as error:
        raise invalid(f"{method}: {str(error)[:200]}") from None
    if body.uploads and schema is not SendPost:
        raise invalid(f"{method} takes no uploads; use sendPost or sendDocument")
    for upload in body.uploads.values():
        # A post is promised to outlive a power cut, and its file with it.
        with Path(upload.path).open("rb") as file:
            os.fsync(file.fileno())
    return command.checked(), command.render(body.uploads)


def patience_for(action: LeaderMethod | Proxied, raw_call_wait: float) -> float | None:
    """How long before the Profile is told that the caller has waited enough."""
    if isinstance(action, LeaderMethod):
        return action.timeout if isinstance(action, Timed) else None
    if action.call.method == "getUpdates":
        return float(min(max(action.call.params.get("timeout", 0), 0), MAX_POLL_SECONDS)) or None
    return raw_call_wait if action.effect.is_queued else None
