"""OpenCode's JSON as events, and the phone's words as OpenCode's JSON."""

from typing import Any

from msgspec.structs import replace

from bridge.follower.agents import events
from bridge.follower.agents.acp.acp_json import IMAGE_TYPES, MAX_IMAGE_BYTES
from bridge.follower.agents.acp.tool_results import MAX_OUTPUT
from bridge.follower.agents.events import Diff, Option, ToolCall
from bridge.follower.agents.forms import Choice, Field, Form
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.json_values import count_at, dig, items_at, table, text_at
from routing.calls import Json

# The `metadata` of the phone's words. The model is not sent it.
FROM_PHONE = {"source": "threadline"}
_KINDS = {
    "bash": "execute",
    "edit": "edit",
    "write": "edit",
    "apply_patch": "edit",
    "read": "read",
    "glob": "search",
    "grep": "search",
    "webfetch": "fetch",
    "websearch": "fetch",
    "task": "think",
}
_STATUSES = {"running": "in_progress", "completed": "completed", "error": "failed"}
_SUBJECT_KEYS = ("filePath", "pattern", "url", "query", "description")


def prompt_parts(prompt: Prompt) -> list[Json]:
    """The text names every file, so only pictures need a part."""
    pictures = (each for each in prompt.files if each.mime_type in IMAGE_TYPES and len(each.content) <= MAX_IMAGE_BYTES)
    files = ({"type": "file", "mime": each.mime_type, "url": each.path.as_uri()} for each in pictures)
    return [{"type": "text", "text": prompt.text, "metadata": FROM_PHONE}, *files]


def prompt_choices(session: Any) -> Json:
    """A prompt that named no agent would leave plan mode for the default."""
    model = table(session, "model")
    choices = {
        "agent": dig(session, "agent"),
        "model": model and {"providerID": model.get("providerID"), "modelID": model.get("id")},
        "variant": model.get("variant") != "default" and model.get("variant"),
    }
    return {key: each for key, each in choices.items() if each}


def is_from_phone(message: Any) -> bool:
    return any(dig(each, "metadata") == FROM_PHONE for each in items_at(message, "parts"))


def typed_words(message: Any) -> str:
    """OpenCode adds parts of its own, such as the content of a file that is named."""
    return "\n".join(text_at(each, "text") for each in items_at(message, "parts") if not dig(each, "synthetic"))


def read_selectors(session: Any) -> events.Configured:
    current: dict[events.Category, str] = {
        "model": text_at(dig(session, "model"), "id"),
        "mode": text_at(session, "agent"),
    }
    return events.Configured({category: events.Selector(each, ()) for category, each in current.items() if each})


def read_fill(message: Any) -> int:
    tokens = dig(message, "tokens")
    counts = count_at(tokens, "input"), count_at(dig(tokens, "cache"), "read"), count_at(dig(tokens, "cache"), "write")
    return sum(each or 0 for each in counts)


def read_plan(update: Any) -> events.Planned:
    todos = (each for each in items_at(update, "todos") if dig(each, "status") != "cancelled")
    return events.Planned(tuple((text_at(each, "content"), text_at(each, "status")) for each in todos))


def read_tool(part: Any) -> ToolCall:
    tool, state = text_at(part, "tool"), dig(part, "state")
    given, status = table(state, "input"), _STATUSES.get(text_at(state, "status"), "pending")
    subject = next(filter(None, (text_at(given, key) for key in _SUBJECT_KEYS)), "")
    call = ToolCall(
        text_at(part, "callID"), f"{tool.capitalize()} {subject}".strip(), _KINDS.get(tool, "other"), status, given
    )
    match tool, given:
        case "bash", {"command": str()}:
            output = text_at(dig(state, "metadata"), "output") or text_at(state, "output")
            status = "failed" if dig(state, "metadata", "exit") else status
            return replace(
                call,
                title=text_at(given, "command"),
                status=status,
                output=output[-MAX_OUTPUT:],
                has_result=call.is_over,
            )
        case "edit", {"filePath": str(path), "oldString": str(old), "newString": str(new)}:
            return replace(
                call, input={"replace_all": given.get("replaceAll")}, content=(Diff(path, old or None, new),)
            )
        case "write", {"filePath": str(path), "content": str(new)}:
            return replace(call, content=(Diff(path, None, new),))
    return call


def read_permission(request: Any, call: ToolCall | None, *, is_subagents: bool) -> events.PermissionAsked:
    """Each option's id is the reply to give, but for `cancel`, which is the name for a refusal that ends the turn."""
    permission, patterns = text_at(request, "permission"), ", ".join(map(str, items_at(request, "patterns")))
    call = call or ToolCall(text_at(request, "id"), permission, "other", input=table(request, "metadata"))
    options = [Option("once", "Allow once", "allow_once")]
    if always := ", ".join(map(str, items_at(request, "always"))):
        options.append(Option("always", f"Always allow {permission} {always}", "allow_always"))
    options.append(Option("reject" if is_subagents else "cancel", "Reject", "reject_once"))
    # Some are for more than the tool, such as `external_directory`.
    reason = "" if _KINDS.get(permission) == call.kind else f"{permission}: {patterns}"
    return events.PermissionAsked(text_at(request, "id"), call, tuple(options), reason)


def read_questions(request: Any) -> events.FormAsked:
    fields = tuple(_read_question(place, each) for place, each in enumerate(items_at(request, "questions")))
    return events.FormAsked(text_at(request, "id"), Form("", fields))


def answers(request: Any, content: Json) -> list[list[str]]:
    """For each question, what was chosen and then what was written."""
    given = []
    for place in range(len(items_at(request, "questions"))):
        chosen, words = content.get(str(place), []), content.get(f"{place}_custom")
        given.append([*([chosen] if isinstance(chosen, str) else chosen), *([words] if words else [])])
    return given


def _read_question(place: int, question: Any) -> Field:
    labels = ((text_at(each, "label"), text_at(each, "description")) for each in items_at(question, "options"))
    choices = tuple(Choice(label, label, description) for label, description in labels)
    return Field(
        str(place),
        "text" if not choices else "choices" if dig(question, "multiple") else "choice",
        text_at(question, "header"),
        text_at(question, "question"),
        choices,
        custom_key="" if dig(question, "custom") is False else f"{place}_custom",
    )
