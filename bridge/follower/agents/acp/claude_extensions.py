"""What Claude's adapter offers beyond ACP: its totals, its background tasks, and a limit that it stops itself at."""

import json
import mmap
from contextlib import suppress
from typing import Any

from bridge.follower.agents import events
from bridge.json_values import dig, dollars, items_at, text_at, total
from bridge.usage.formats.claude import ClaudeReader
from routing.calls import Json

MESSAGE_METHOD = "_claude/sdkMessage"
OVER_LIMIT = "Reached maximum budget"
# It gives the totals with no model call, but leaves a few lines in the conversation.
TOTALS_PROMPT = "/usage"
_WANTED = [{"type": "result"}, *({"type": "system", "subtype": kind} for kind in ("init", "background_tasks_changed"))]
_SAVED_TOTALS = b'\n{"type":"cost-state"'
# The kinds of task that call a model.
_SUBAGENT_TASKS = ("local_agent", "local_workflow", "in_process_teammate")


def session_meta(limit: float | None) -> Json:
    options = {} if limit is None else {"options": {"maxBudgetUsd": limit}}
    return {"claudeCode": {"emitRawSDKMessages": _WANTED, **options}}


def read_message(message: Any) -> events.Totalled | events.Woke | events.TasksListed | None:
    match message:
        case {"type": "result", "modelUsage": dict(by_model)} if (totals := _read_totals(by_model)) is not None:
            keys = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
            fresh, read, written, output = (total(dig(message, "usage", key)) or 0 for key in keys)
            main = events.ModelTotal(fresh, read, written, output)
            ending = text_at(message, "terminal_reason")
            return events.Totalled(totals, main, ending.startswith("aborted"), ending == "budget_exhausted")
        case {"type": "system", "subtype": "init"}:
            return events.Woke()
        case {"type": "system", "subtype": "background_tasks_changed"}:
            kinds = [text_at(task, "task_type") for task in items_at(message, "tasks") if not dig(task, "ambient")]
            return events.TasksListed(len(kinds), sum(kind in _SUBAGENT_TASKS for kind in kinds))
    return None


def saved_totals(session_id: str) -> events.Totals | None:
    """What a new process goes on from. Claude saves it in the transcript as it exits, unless it is killed."""
    transcripts = [path for root in ClaudeReader.roots() for path in root.glob("*/*.jsonl") if path.stem == session_id]
    with suppress(OSError, ValueError, RecursionError):
        [transcript] = transcripts
        with transcript.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            content.seek(content.rfind(_SAVED_TOTALS) + 1)
            match json.loads(content.readline()):
                case {"type": "cost-state", "sessionId": saved_for, "modelUsage": dict(by_model)}:
                    return _read_totals(by_model) if saved_for == session_id else None
    return None


def _read_totals(by_model: Json) -> events.Totals | None:
    """None unless all of it can be read."""
    totals = {}
    for model, usage in by_model.items():
        keys = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
        counts = [total(dig(usage, key)) for key in keys]
        if None in counts or (cost := dollars(dig(usage, "costUSD"))) is None:
            return None
        for_an_hour = total(dig(usage, "cacheCreationEphemeral1hInputTokens"))
        fresh, read, written, output, written_1h = (count or 0 for count in (*counts, for_an_hour))
        is_guess = dig(usage, "costBasis") == "unknown"
        totals[model] = events.ModelTotal(fresh, read, written, output, written_1h, cost, is_guess)
    return totals
