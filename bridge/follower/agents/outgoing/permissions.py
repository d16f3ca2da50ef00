"""Words a request for permission, so that the owner sees all of what a tap would allow."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.agents.events import Diff, Option, PermissionAsked, ToolCall
from bridge.follower.agents.outgoing import quoting
from bridge.follower.agents.outgoing.edits import show_edit
from bridge.follower.agents.outgoing.shell_lines import broken_at_operators
from bridge.protocol.views import View
from bridge.text import one_line, visible

# About three messages. A request that is any longer comes as a file too.
MAX_SHOWN = 10_000
MAX_LABEL = 48
MAX_OPTIONS = 20
MAX_TITLE = 200
MAX_REASON = 500
MAX_SUMMARY = 60
HOW_TO_REPLY = "<i>Or reply to this, to say no and what to do instead.</i>"
# In the order of the buttons, whatever the agent's own: Gemini would put "always" under the thumb.
_ICONS = {"allow_once": "✅", "allow_always": "♾", "reject_once": "❌", "reject_always": "🚫"}
# Codex repeats the command and the options among a tool's input.
_BOOKKEEPING = ("call_id", "turn_id", "started_at_ms", "parsed_cmd", "available_decisions")
_REASON_KEYS = ("description", "justification", "reason")


class Block(Struct, frozen=True):
    kind: Literal["words", "command", "plan", "file", "diff", "details"]
    text: str
    # Our own words about it.
    note: str = ""


class Description(Struct, frozen=True):
    # What the request shrinks to once it is closed.
    summary: str
    blocks: tuple[Block, ...]

    @property
    def text(self) -> str:
        lines = (f"{each.text}, {each.note}" if each.note else each.text for each in self.blocks)
        return visible("\n".join(lines))


def in_order(options: tuple[Option, ...]) -> tuple[Option, ...]:
    kinds = list(_ICONS)
    ranked = sorted(options, key=lambda each: kinds.index(each.kind) if each.kind in kinds else len(kinds))
    return tuple(ranked[:MAX_OPTIONS])


def label(option: Option) -> str:
    return one_line(f"{_ICONS.get(option.kind, '')} {option.name}", MAX_LABEL)


def describe(request: PermissionAsked, folder: Path, mask: Callable[[str], str]) -> Description:
    """It reads the files that are to be edited, so it may block. `mask` takes secrets out of the text."""
    call, fields = request.call, _fields(request.call.input)
    command = _take_command(fields)
    reason = request.reason or (_take_reason(fields) if command else "")
    # What it said before a plan is the plan.
    reason = reason or ("" if call.kind == "switch_mode" else request.said_before)
    whole_title = mask(call.title).strip()
    title = "" if whole_title.strip("` \n") == mask(command).strip() else one_line(whole_title, MAX_TITLE)
    blocks = [Block("command", command)] if command else []
    if title and title != whole_title:
        blocks.append(Block("details", whole_title))
    blocks += _details(call, fields, folder, has_command=bool(command))
    blocks += (Block("details", f"Option: {each.name}") for each in request.options if label(each).endswith("…"))
    if words := "\n".join(dict.fromkeys(filter(None, (title, one_line(mask(reason), MAX_REASON))))):
        blocks.insert(0, Block("words", words))
    files = ", ".join(dict.fromkeys(block.text for block in blocks if block.kind == "file"))
    subject = command or (files and f"Edit {files}") or title or call.kind
    summary = visible(one_line(mask(subject), MAX_SUMMARY)).strip() or "a request"
    return Description(summary[: 2 * MAX_SUMMARY], tuple(replace(each, text=mask(each.text)) for each in blocks))


def question(description: Description, file_name: str) -> View:
    is_plan = any(block.kind == "plan" for block in description.blocks)
    lines, room = ["📋 <b>Approve this plan?</b>" if is_plan else "🔐 <b>Allow this?</b>"], MAX_SHOWN
    for block in description.blocks:
        if room > 0 and block.text.strip():
            lines.append(_as_html(replace(block, text=block.text[:room])))
        room -= len(block.text)
    if not description.blocks:
        lines.append("The agent did not say what for.")
    if room < 0:
        lines.append(
            f"⚠️ That is only the beginning. All {len(description.text):,} characters are in {escape(file_name)}."
        )
    return View("\n".join([*lines, HOW_TO_REPLY]), "html")


def is_too_long(description: Description) -> bool:
    return sum(len(block.text) for block in description.blocks) > MAX_SHOWN


def _as_html(block: Block) -> str:
    match block.kind:
        case "words":
            return quoting.as_quote(block.text)
        case "command":
            return f"$ {quoting.as_command(broken_at_operators(block.text))}"
        case "plan":
            return quoting.markdown_as_quote(block.text)
        case "file":
            return f"📄 {quoting.as_code(block.text)}, {block.note}"
        case "diff":
            return quoting.as_diff(block.text)
        case "details":
            return f"· {quoting.as_code(block.text)}"


def _details(call: ToolCall, fields: dict[str, Any], folder: Path, *, has_command: bool) -> Iterator[Block]:
    repeated = list(fields.values())
    if call.kind == "switch_mode" and isinstance(fields.get("plan"), str):
        yield Block("plan", fields.pop("plan"))
    diffs = [each for each in call.content if isinstance(each, Diff)]
    for diff in diffs or _take_edits(fields):
        edit = show_edit(diff, folder, replaces_all=fields.get("replace_all") is True)
        yield Block("file", edit.path, edit.place)
        yield Block("diff", edit.lines)
    # Beside a diff, the input says the same again at length.
    for key, value in fields.items() if has_command or not diffs else ():
        if key not in _BOOKKEEPING and value is not None and (key, value) != ("cwd", str(folder)):
            text = _as_text(value)
            yield Block("details", f"{key}:\n{text}" if "\n" in text else f"{key}: {text}")
    if not has_command:
        yield from (Block("details", each) for each in call.content if isinstance(each, str) and each not in repeated)


def _fields(tool_input: Any) -> dict[str, Any]:
    match tool_input:
        case {"method": "confirm", "message": str(message)}:  # Pi's extension sends the tool's input this way.
            with suppress(ValueError, RecursionError):
                return _fields(json.loads(message))
            return {"message": message}
    return dict(tool_input) if isinstance(tool_input, dict) else {"input": tool_input}


def _take_command(fields: dict[str, Any]) -> str:
    command = fields.pop("command", None) or fields.pop("cmd", None) or ""
    return shlex.join(map(str, command)) if isinstance(command, list) else _as_text(command)


def _take_reason(fields: dict[str, Any]) -> str:
    """One that will be cut stays among the fields as well."""
    for key in _REASON_KEYS:
        if isinstance(reason := fields.get(key), str):
            if len(reason) <= MAX_REASON:
                del fields[key]
            return reason
    return ""


def _take_edits(fields: dict[str, Any]) -> list[Diff]:
    """Pi's edits come only as its tool's input."""
    match fields:
        case {"edits": [_, *_] as edits, "path": str(path)} if all(map(_is_edit, edits)):
            del fields["edits"], fields["path"]
            return [Diff(path, each["oldText"], each["newText"]) for each in edits]
    return []


def _is_edit(edit: object) -> bool:
    return isinstance(edit, dict) and {key: type(value) for key, value in edit.items()} == {
        "oldText": str,
        "newText": str,
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
