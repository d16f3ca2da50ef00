"""What a command printed and how it ended, which each agent reports in a place of its own."""

import re
from typing import Any

from bridge.follower.agents.events import ToolCall
from bridge.json_values import dig, text_at

# The end of a long output is the part that explains it.
MAX_OUTPUT = 64 * 2**10
_FENCED = re.compile(r"\A(`{3,})\w*\n(.*)\n\1\s*\Z", re.DOTALL)


def has_failed(update: Any) -> bool:
    """OpenCode calls a command completed whatever its exit status."""
    places = (("rawOutput", "metadata", "exit"), ("rawOutput", "exit_code"), ("_meta", "terminal_exit", "exit_code"))
    return any(dig(update, *place) for place in places)


def states_result(update: Any) -> bool:
    """Gemini does not, and calls every command completed."""
    return dig(update, "rawOutput") is not None or dig(update, "_meta", "terminal_exit") is not None


def output_after(call: ToolCall, update: Any) -> str:
    """`call` has the update's content already, and the output from before it."""
    if call.kind != "execute":
        return ""
    if chunk := "".join(
        text_at(dig(update, "_meta", key), "data") for key in ("terminal_output", "terminal_output_delta")
    ):
        return (call.output + chunk)[-MAX_OUTPUT:]
    raw = dig(update, "rawOutput")
    whole = raw if isinstance(raw, str) else text_at(raw, "output")
    # Until a command is over, its content is only the reason for it.
    if not whole and call.is_over and "content" in update:
        whole = "\n".join(_FENCED.sub(r"\2", each) for each in call.content if isinstance(each, str))
    return whole[-MAX_OUTPUT:] or call.output
