"""A strict stand-in for Telegram's Bot API, with the people on the other side of it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.sandbox.bots import Bot
    from bridge.sandbox.chats import Chat
    from bridge.sandbox.errors import ApiError
    from bridge.sandbox.faults import Ending, Fault
    from bridge.sandbox.flood import FloodLimits
    from bridge.sandbox.people import Person
    from bridge.sandbox.server import Sandbox

__all__ = ["ApiError", "Bot", "Chat", "Ending", "Fault", "FloodLimits", "Person", "Sandbox"]


def __getattr__(name: str) -> object:
    # Loaded on use, so that the scripted agent starts without the server, which imports every one of these.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.server"), name)
