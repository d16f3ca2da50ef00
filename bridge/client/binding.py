"""The attachment that this process's delivery functions use. Only `connect` sets it."""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.client.follower import Follower

_lock = threading.Lock()
_bound: "Follower | None" = None


def bound() -> "Follower | None":
    return _bound


def bind(follower: "Follower") -> None:
    """Shuts down the attachment that it displaces, so that its work cannot carry on under the new one."""
    global _bound
    with _lock:
        displaced, _bound = _bound, follower
    if displaced:
        displaced.close()


def unbind(follower: "Follower") -> None:
    global _bound
    with _lock:
        if _bound is follower:
            _bound = None
