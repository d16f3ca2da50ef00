"""A strict stand-in for Telegram's Bot API, with the people on the other side of it."""

from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.errors import ApiError
from bridge.sandbox.faults import Ending, Fault
from bridge.sandbox.flood import FloodLimits
from bridge.sandbox.people import Person
from bridge.sandbox.server import Sandbox

__all__ = ["ApiError", "Bot", "Chat", "Ending", "Fault", "FloodLimits", "Person", "Sandbox"]
