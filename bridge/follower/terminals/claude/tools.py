"""Claude's tool calls and requests, as the events that any agent has."""

import secrets
from typing import Any

from msgspec import Struct

from bridge.follower.agents.events import Diff, FormAsked, Option, PermissionAsked, Planned, ToolCall
from bridge.follower.agents.forms import Choice, Field, Form
from bridge.json_values import dig, items_at, text_at
from routing.calls import Json

# Each tool's kind, and the field that says what it is used on.
_TOOLS = {
    "Bash": ("execute", "command"),
    "Read": ("read", "file_path"),
    "Edit": ("edit", "file_path"),
    "Write": ("edit", "file_path"),
    "NotebookEdit": ("edit", "notebook_path"),
    "Grep": ("search", "pattern"),
    "Glob": ("search", "pattern"),
    "WebSearch": ("fetch", "query"),
    "WebFetch": ("fetch", "url"),
    "Agent": ("think", "description"),
    "ExitPlanMode": ("switch_mode", ""),
}
_PLACES = {
    "session": "in this session",
    "localSettings": "in this project",
    "projectSettings": "in this project, for everyone",
    "userSettings": "in every project",
}
REFUSAL = {"behavior": "deny", "message": "The user refused this."}
ALLOW, ALWAYS, REJECT = "allow", "always", "reject"


class Request(Struct):
    # The mod's number for it.
    number: int
    event: PermissionAsked | FormAsked
    call: ToolCall
    # What goes with "always".
    suggestions: list[Any]
    is_on_screen: bool = False

    @property
    def is_subagents(self) -> bool:
        return isinstance(self.event, PermissionAsked) and self.event.outlasts_turn

    def decision_for(self, option: Option) -> Json:
        if option.id == REJECT:
            return REFUSAL
        decision: Json = {"behavior": "allow"} | ({"updatedInput": {}} if self.call.kind == "switch_mode" else {})
        return decision | ({"updatedPermissions": self.suggestions} if option.id == ALWAYS else {})

    def decision_with(self, content: Json) -> Json:
        """For the answers to a form."""
        answers = {}
        for index, question in enumerate(items_at(self.call.input, "questions")):
            chosen, own = content.get(f"{index}", []), content.get(f"{index}_custom")
            if words := [*([chosen] if isinstance(chosen, str) else chosen), *([own] if own else [])]:
                answers[question["question"]] = ", ".join(words)
        assert isinstance(self.call.input, dict)
        return {"behavior": "allow", "updatedInput": self.call.input | {"answers": answers}}


def read_call(call_id: str, tool: str, fields: Json) -> ToolCall:
    kind, subject = _TOOLS.get(tool, ("other", ""))
    title = text_at(fields, subject) if kind == "execute" else f"{tool} {text_at(fields, subject)}".strip()
    content: tuple[Diff, ...] = ()
    if tool == "Edit":
        content = (Diff(text_at(fields, subject), text_at(fields, "old_string"), text_at(fields, "new_string")),)
    elif tool == "Write":
        content = (Diff(text_at(fields, subject), None, text_at(fields, "content")),)
    return ToolCall(call_id, title, kind, "in_progress", fields, content)


def read_output(result: Any) -> str:
    """The content of a tool's result is either text or a list of blocks."""
    return text_at(result, "content") or "\n".join(text_at(each, "text") for each in items_at(result, "content"))


def read_plan(fields: Json) -> Planned:
    return Planned(tuple((text_at(each, "content"), text_at(each, "status")) for each in items_at(fields, "todos")))


def read_request(data: Json, call_id: str) -> Request:
    tool, request_id = text_at(data, "tool_name"), secrets.token_hex(8)
    call, suggestions = read_call(call_id, tool, data["tool_input"]), items_at(data, "permission_suggestions")
    if tool == "AskUserQuestion":
        return Request(data["request"], FormAsked(request_id, _read_form(data["tool_input"])), call, [])
    if call.kind == "switch_mode":
        suggestions = [{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]
    options = [Option(ALLOW, "Yes", "allow_once"), Option(REJECT, "No", "reject_once")]
    # A yes is for what the owner saw, so a change that cannot be put in words is not offered.
    if (changes := [*map(_in_words, suggestions)]) and all(changes):
        options.append(Option(ALWAYS, f"Yes, and {', and '.join(changes)}", "allow_always"))
    asked = PermissionAsked(request_id, call, tuple(options), outlasts_turn="agent_id" in data)
    return Request(data["request"], asked, call, suggestions)


def _in_words(suggestion: Any) -> str:
    if not (place := _PLACES.get(text_at(suggestion, "destination"))):
        return ""
    match suggestion:
        case {"type": "addRules", "behavior": "allow", "rules": list(rules)}:
            return f"always allow {', '.join(map(_rule, rules))} {place}"
        case {"type": "addDirectories", "directories": list(folders)}:
            return f"allow access to {', '.join(folders)} {place}"
        case {"type": "setMode", "mode": "acceptEdits"}:
            return f"accept edits unasked {place}"
    return ""


def _rule(rule: Any) -> str:
    tool, content = text_at(rule, "toolName"), text_at(rule, "ruleContent")
    return f"{tool}({content})" if content else tool


def _read_form(fields: Json) -> Form:
    return Form("", tuple(_read_field(index, each) for index, each in enumerate(items_at(fields, "questions"))))


def _read_field(index: int, question: Any) -> Field:
    choices = tuple(
        Choice(text_at(each, "label"), text_at(each, "label"), text_at(each, "description"))
        for each in items_at(question, "options")
    )
    return Field(
        f"{index}",
        "choices" if dig(question, "multiSelect") else "choice",
        text_at(question, "header"),
        text_at(question, "question"),
        choices,
        custom_key=f"{index}_custom",
    )
