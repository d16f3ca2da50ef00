"""Sends, edits and deletes views through the attachment that `bridge.connect` has bound.

Failures that a program should expect come back as results, never as exceptions. After `commit-unknown` a message may
have arrived, so do not simply send it again.
"""

from typing import Any

import msgspec

from bridge.client.follower import bound
from bridge.protocol.views import ChatAction, Handle, Result, View
from routing.failures import Refusal, unavailable
from routing.targets import Scope, Target

__all__ = ["Handle", "Result", "Scope", "Target", "View", "delete_view", "edit_view", "send_chat_action", "send_view"]


def send_view(
    view: View, scope: Scope = "instance", *, reply_to_message_id: int | None = None, timeout: float | None = None
) -> Result[Handle]:
    """Returns when the last message is sent. At `timeout`, whatever has not been sent is withdrawn."""
    return _deliver("sendView", scope=scope, reply_to_message_id=reply_to_message_id, timeout=timeout, **view.params())


def edit_view(handle: Handle, view: View, *, timeout: float | None = None) -> Result[Handle]:
    """Grows or shrinks the view as needed. The new handle replaces the old one."""
    return _deliver("editView", handle=handle, timeout=timeout, **view.params())


def delete_view(handle: Handle, *, timeout: float | None = None) -> Result[None]:
    return _deliver("deleteView", handle=handle, timeout=timeout)


def send_chat_action(action: ChatAction, scope: Scope = "instance") -> Result[None]:
    """Succeeds without being shown when the chat's budget has no room for it."""
    return _deliver("sendViewAction", action=action, scope=scope)


def _deliver(method: str, **params: Any) -> Result[Any]:
    try:
        if (follower := bound()) is None:
            raise unavailable("nothing is connected; call bridge.connect first")
        answer = follower.call(method, **msgspec.to_builtins(params))
    except Refusal as refusal:
        partial = msgspec.convert(refusal.partial, Handle) if refusal.partial else None
        return Result(False, None, refusal.reason.value, refusal.message, partial)
    return Result(True, msgspec.convert(answer, Handle) if isinstance(answer, dict) else None)
