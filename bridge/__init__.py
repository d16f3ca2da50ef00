"""Threadline's Python API: `connect` attaches to a leader, and `bridge.delivery` sends through it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.client.follower import Follower, connect
    from bridge.client.turns import Turn
    from bridge.errors import ThreadlineError

__all__ = ["Follower", "ThreadlineError", "Turn", "connect"]


def __getattr__(name: str) -> object:
    # Loaded on use, so that each command imports only what it needs.
    if name not in __all__:
        raise AttributeError(f"module 'bridge' has no attribute {name!r}")
    return getattr(import_module("bridge.errors" if name == "ThreadlineError" else "bridge.client.follower"), name)
