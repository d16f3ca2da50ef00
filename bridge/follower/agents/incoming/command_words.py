"""Rewords a prompt that begins with a command: a sentence such as "/start the server", or one of the agent's own."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from bridge.follower.agents.incoming.prompts import Prompt
from routing.commands import ChatCommand, as_plain_prompt

WITHOUT_ARGUMENT = ("stop", "new", "queue", "output", "undo", "status", "help", "start", "restart", "close")
# A link that opens the bot, such as the one for pairing, makes the app send /start and a code.
_LINK_CODE = re.compile(r"[A-Z0-9]{12,}")


def begins_sentence(command: ChatCommand) -> bool:
    is_link = command.name == "start" and _LINK_CODE.fullmatch(command.argument)
    return command.name in WITHOUT_ARGUMENT and bool(command.argument) and not is_link


def as_sentence(prompt: Prompt) -> Prompt:
    """The command's name stays, since "stop the server" and "the server" are different prompts."""
    return _rewritten(prompt, r"\1 ")


def without_command(prompt: Prompt) -> Prompt:
    return _rewritten(prompt, "")


def as_agent_command(text: str, commands: Iterable[str]) -> str:
    """Undoes `tappable`. `//name` passes a command that shares its name with one of ours."""
    if match := re.match(r"//?(\w+)(?:@\w+)?(?=\s|$)", text):
        own = next((name for name in commands if tappable(name) == match[1]), match[1])
        return f"/{own}{text[match.end() :]}"
    return text


def tappable(command: str) -> str:
    """Telegram ends a command at a hyphen, a colon or a space."""
    return re.sub(r"\W", "_", command)


def _rewritten(prompt: Prompt, replacement: str) -> Prompt:
    """Quoted lines may come first, and those start with their own mark."""
    text = re.sub(r"^[ \t]*/(\w+)(?:@\w+)?\s+", replacement, prompt.text, count=1, flags=re.MULTILINE)
    return replace(prompt, text=as_plain_prompt(text))
