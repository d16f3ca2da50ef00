"""Words a request for permission, so that the owner sees all of what a tap would allow."""

import difflib
import html
import json
import shlex
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bridge.follower.agents.events import Diff, Option, ToolCall
from bridge.protocol.views import View
from bridge.text import one_line

# About three messages. A request that is any longer comes as a file too.
MAX_SHOWN = 10_000
MAX_LABEL = 48
MAX_OPTIONS = 20
# In the order of the buttons, whatever the agent's own: Gemini would put "always" under the thumb.
_ICONS = {"allow_once": "✅", "allow_always": "♾", "reject_once": "❌", "reject_always": "🚫"}
# Codex repeats the command and the options among a tool's input.
_BOOKKEEPING = ("call_id", "turn_id", "started_at_ms", "parsed_cmd", "available_decisions")


def in_order(options: tuple[Option, ...]) -> tuple[Option, ...]:
    kinds = list(_ICONS)
    ranked = sorted(options, key=lambda each: kinds.index(each.kind) if each.kind in kinds else len(kinds))
    return tuple(ranked[:MAX_OPTIONS])


def label(option: Option) -> str:
    return one_line(f"{_ICONS.get(option.kind, '')} {option.name}", MAX_LABEL)


def describe(call: ToolCall, options: tuple[Option, ...]) -> str:
    """The title on the first line, and then everything else."""
    details = [*_details(call), *(f"Option: {each.name}" for each in options if label(each).endswith("…"))]
    title = one_line(call.title, 200)
    if details and call.title.strip("` \n") == details[0]:
        title = call.kind or "command"
    elif title != call.title.strip():
        details.insert(0, call.title)
    return _visible("\n".join([title or call.kind or "The agent did not say what for.", *details]))


def question(description: str, file_name: str) -> View:
    title, _, details = description[:MAX_SHOWN].partition("\n")
    text = f"🔐 <b>Allow this?</b>\n{html.escape(title)}"
    if details.strip():
        text += f"\n<pre>{html.escape(details)}</pre>"
    if len(description) > MAX_SHOWN:
        text += f"\n⚠️ That is only the beginning. All {len(description):,} characters are in {html.escape(file_name)}."
    return View(text, "html")


def _details(call: ToolCall) -> Iterator[str]:
    diffs = [each for each in call.content if isinstance(each, Diff)]
    fields = _fields(call.input)
    if command := fields.pop("command", None) or fields.pop("cmd", None):
        yield shlex.join(map(str, command)) if isinstance(command, list) else _as_text(command)
    yield from map(_unified, diffs)
    # Beside a diff, the input says the same again at length.
    if command or not diffs:
        for key, value in fields.items():
            if key not in _BOOKKEEPING and value is not None:
                text = _as_text(value)
                yield f"{key}:\n{text}" if "\n" in text else f"{key}: {text}"
    if not command:
        yield from (each for each in call.content if isinstance(each, str) and each not in fields.values())


def _fields(tool_input: Any) -> dict[str, Any]:
    match tool_input:
        case {"method": "confirm", "message": str(message)}:  # Pi's extension sends the tool's input this way.
            with suppress(ValueError, RecursionError):
                return _fields(json.loads(message))
            return {"message": message}
        case {"edits": [{"oldText": str(), "newText": str()}, *_] as edits, "path": str(path)}:
            with suppress(KeyError, TypeError, AttributeError):
                diffs = (_unified(Diff(path, each["oldText"], each["newText"])) for each in edits)
                return {**tool_input, "edits": "\n".join(diffs)}
    return dict(tool_input) if isinstance(tool_input, dict) else {"input": tool_input}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _unified(diff: Diff) -> str:
    texts = [diff.old or "", diff.new]
    if all(text.endswith("\n") for text in texts if text):
        texts = [text.removesuffix("\n") for text in texts]
    old, new = (text.split("\n") if text else [] for text in texts)
    source = "/dev/null" if diff.old is None else diff.path
    lines = difflib.unified_diff(old, new, source, diff.path, lineterm="")
    return "\n".join(lines) or f"{diff.path}: no lines change"


def _visible(text: str) -> str:
    """Spells out the characters that Telegram would drop, or that would reorder the ones around them."""
    hidden = {each for each in set(text) - set("\n\t") if unicodedata.category(each) in ("Cc", "Cf", "Cs", "Zl", "Zp")}
    return text.translate({ord(each): each.encode("unicode_escape").decode() for each in hidden})
