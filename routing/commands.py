"""Decides whether a message is a command. Nothing else may look for the slash.

Only what the sender typed can be one: never a forward or an inline bot's result. Nor can a quote or code, since its
words start with their mark, and not with the slash. A caption is one only for /agent, whose prompt may be a file.
"""

import re
from dataclasses import dataclass

from routing.calls import Json
from routing.words import is_typed, source_of, words_of

_COMMAND = re.compile(r"/([A-Za-z0-9_]{1,32})(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
# Gemini takes a dollar sign for a slash.
_AGENT_PREFIXES = ("/", "$")
_PLAIN_LABEL = "[Message]"
# Before a command's name, it always means the leader's.
LEADERS_PREFIX = "threadline_"
# No follower may take over the caps, or the way to give the chat to another.
_ALWAYS_LEADERS = ("budget", "use")


@dataclass(frozen=True, slots=True)
class ChatCommand:
    """`/name@bot argument`. The name and the bot are in lower case, and the argument is as it was typed."""

    name: str
    argument: str = ""
    bot: str = ""


def is_command(message: Json) -> bool:
    """True for an agent's own commands too, whose names may be of any form: `/code-review`, `/git:commit`."""
    return is_typed(message) and words_of(message).lstrip().startswith("/")


def command_of(message: Json) -> ChatCommand | None:
    """The command, if it has the form that Telegram gives to a bot's."""
    return _read(message) if is_command(message) else None


def command_of_caption(message: Json) -> ChatCommand | None:
    return _read(message) if "caption" in message and source_of(message) is None else None


def _read(message: Json) -> ChatCommand | None:
    match = _COMMAND.fullmatch(words_of(message).strip())
    return ChatCommand(match[1].lower(), match[3] or "", (match[2] or "").lower()) if match else None


def is_agent_command(text: str) -> bool:
    """An agent sees only the text, and runs it by its first character."""
    return text.lstrip().startswith(_AGENT_PREFIXES)


def is_overridden(name: str, own: list[Json]) -> bool:
    """Whether a follower that lists these commands gets this one in its thread, in place of the leader."""
    return name not in _ALWAYS_LEADERS and any(each.get("command") == name for each in own)


def command_entities(text: str) -> Json:
    """What Telegram adds to a message that starts with a command. Libraries look for it, not for the slash."""
    length = len(text.split()[0]) if _COMMAND.fullmatch(text) else 0
    return {"entities": [{"type": "bot_command", "offset": 0, "length": length}]} if length else {}


def as_plain_prompt(text: str) -> str:
    """For text that is no command."""
    return f"{_PLAIN_LABEL}\n{text}" if is_agent_command(text) else text
