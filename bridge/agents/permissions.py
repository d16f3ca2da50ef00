"""Answers an agent's requests for permission. Nothing is approved."""

import json
import shlex

from bridge.agents.answer import well_formed
from bridge.agents.events import PermissionAsked
from bridge.client.views import View

MAX_SHOWN = 1000


def refuse(request: PermissionAsked) -> View:
    """Returns the report for the thread. Never picks `reject_always`, which the agent would remember."""
    request.decision.set_result(next((each for each in request.options if each.kind == "reject_once"), None))
    title, detail = request.title, _detail(request.tool_input)
    asked = (title if detail in title else f"{title}\n{detail}").strip() or "(it did not say what for)"
    shown = asked if len(asked) <= MAX_SHOWN else f"{asked[:MAX_SHOWN]}…"
    return View(f"🚫 Refused a request for permission, which cannot be given from the chat:\n\n{well_formed(shown)}")


def _detail(tool_input: object) -> str:
    match tool_input:
        case {"command": str(command)} | {"cmd": str(command)}:
            return command
        case {"command": list(words)}:
            return shlex.join(map(str, words))
        case _:
            return json.dumps(tool_input, ensure_ascii=False) if tool_input else ""
