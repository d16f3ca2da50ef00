"""Reads the items of a Codex turn."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.follower.agents.events import Diff, ToolCall
from bridge.json_values import dig, items_at, text_at

_SYSTEM_SHELL = re.compile(r"(/usr)?/bin/(ba|da|z)?sh")
_HUNK_START = re.compile(r"^@@.*\n", re.MULTILINE)
_LINE = re.compile(r".*\n|.+")
_STATUSES = {"inProgress": "in_progress", "completed": "completed"}


def words_of(message: Any) -> str:
    """A user's message, with a mark for each picture or file."""
    parts = items_at(message, "content")
    return "\n".join(text_at(each, "text") or f"[{text_at(each, 'name') or text_at(each, 'type')}]" for each in parts)


def read_tool(item: Any, *, is_over: bool) -> ToolCall | None:
    """None for an item that is no tool."""
    kind, output = "other", ""
    given: object = None
    content: tuple[Diff | str, ...] = ()
    match dig(item, "type"):
        case "commandExecution":
            title = bare_command(text_at(item, "command"))
            kind, given, output = "execute", {"command": title}, text_at(item, "aggregatedOutput")
        case "fileChange":
            changes = items_at(item, "changes")
            title = f"Edit {', '.join(Path(text_at(each, 'path')).name for each in changes)}"
            kind, content = "edit", tuple(part for each in changes for part in _read_change(each))
        case "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall":
            title = " ".join(filter(None, (text_at(item, "server"), text_at(item, "tool"))))
            given = dig(item, "arguments")
        case "webSearch":
            kind, title = "search", text_at(item, "query")
        case "imageView":
            kind, title = "read", f"View {text_at(item, 'path')}"
        case "contextCompaction":
            title = "Compact the context"
        case _:
            return None
    status = _STATUSES.get(text_at(item, "status") or ("completed" if is_over else "inProgress"), "failed")
    return ToolCall(text_at(item, "id"), title, kind, status, given, content, output, has_result=is_over)


def bare_command(command: str) -> str:
    """Without the shell that runs it, unless that could be any program."""
    with suppress(ValueError):
        match shlex.split(command):
            case [shell, "-lc" | "-c", script] if _SYSTEM_SHELL.fullmatch(shell):
                return script
    return command


def _read_change(change: Any) -> Iterator[Diff | str]:
    """`diff` is the whole content of a file that is added or deleted, and otherwise the hunks of a patch."""
    path, diff = text_at(change, "path"), text_at(change, "diff")
    match dig(change, "kind", "type"):
        case "add":
            yield Diff(path, None, diff)
        case "delete":
            yield f"Deletes {path}"
        case _:
            for hunk in _HUNK_START.split(diff)[1:]:
                lines = _LINE.findall(hunk)
                old, new = ("".join(line[1:] for line in lines if line[0] in signs) for signs in (" -", " +"))
                yield Diff(path, old, new)
            if moved_to := text_at(dig(change, "kind"), "move_path"):
                yield f"Moves {path} to {moved_to}"
