"""Turns journal lines into events. Only the fields named here ever leave the follower."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import Any

from msgspec import Struct

from bridge.cards import events as e
from bridge.json_values import count, identifier, model, moment, seconds, table, text, total
from bridge.usage.formats import lingtai_billing
from bridge.usage.tail import lines_with, read_object
from routing.calls import Json

_SUMMARIES = ("apriori_summary_generated", "apriori_summary_empty", "apriori_summary_failed")
_RESTARTS = ("heartbeat_start", "agent_stop", "refresh_start")
_COUNTS = ("notification_block_injected", "agent_session_rebuilt")
_OTHERS = {"diary", "tool_call", "tool_result", "agent_state", "psyche_molt", "apriori_summary_usage"}
_OTHERS.update(_SUMMARIES, _RESTARTS, _COUNTS)
# Every line that the session total depends on holds one of these.
_BILLING_WORDS = (b'"llm_call"', b'"llm_response"', b'"psyche_molt"', b'"apriori_summary_')
_STARTS_WITH_ANOTHER_TYPE = re.compile(rb'\{"type": ?(?!%b)"' % b"|".join(_BILLING_WORDS))
_DAMAGED_BILL = re.compile(rb'(?<!\\)"type": ?"(?:llm_response|(apriori_summary_usage|psyche_molt))"')
MAX_OPEN_CALLS = 8


class Memory(Struct):
    """What one line needs from those before it. It is stored in the cursor, so that a restart loses nothing."""

    models: dict[str, str] = {}
    numbers_calls: bool = False


class Translator:
    def __init__(self, memory: Memory, manifest: Json, summary_usage: Callable[[str], Json]) -> None:
        self._memory = memory
        self._thinking_apart = lingtai_billing.counts_thinking_apart(manifest)
        self._provider = lingtai_billing.configured_provider(manifest)
        self._summary_usage = summary_usage

    def events(self, raw: bytes) -> Iterator[e.Event]:
        line = read_object(raw)
        kind, call_id = text(line.get("type")), identifier(line.get("api_call_id"))
        if kind == "llm_call":
            if call_id and (name := model(line.get("model"))):
                models = self._memory.models
                models[call_id] = name
                if len(models) > MAX_OPEN_CALLS:
                    del models[next(iter(models))]
        elif kind == "llm_response":
            yield from self._response(line, call_id or _name(line))
        elif kind in _OTHERS:
            if event := self._other(line, call_id, {"id": _name(line), "at": moment(line.get("ts"))}):
                yield event
        elif not line and (damaged := _DAMAGED_BILL.search(raw)):
            yield e.Gap(id=_digest(raw.strip()), lasting=damaged[1] == b"apriori_summary_usage")

    def _response(self, line: Json, call_id: str) -> Iterator[e.Event]:
        configured = self._memory.models.pop(call_id, None)
        is_numbered = line.get("session_usage") is not None
        totals = lingtai_billing.read_session_usage(line) if is_numbered else None
        self._memory.numbers_calls = is_numbered
        place = {"session": totals.session, "index": totals.calls} if totals else {}
        known = {"id": call_id, "provider": self._provider, **place}
        yield lingtai_billing.read_call(line, configured, thinking_apart=self._thinking_apart, **known)
        if is_numbered:
            yield totals or e.Gap(id=call_id, lasting=True)

    def _other(self, line: Json, call_id: str | None, stamp: dict[str, Any]) -> e.Event | None:
        kind, ref = line["type"], identifier(line.get("tool_call_id"))
        match kind:
            case "diary" if not line.get("hidden") and line.get("visibility") in (None, "public"):
                return e.Text(text(line.get("text")), call_id, **stamp)
            case "tool_call":
                return _tool(line, call_id, ref, stamp)
            case "tool_result" if ref:
                milliseconds = seconds(line.get("elapsed_ms"))
                return e.ToolDone(ref, line.get("status") != "error", milliseconds and milliseconds / 1000, **stamp)
            case "agent_state" if state := text(line.get("new")):
                return e.State(state.lower(), text(line.get("old")).lower() or None, **stamp)
            case "psyche_molt":
                return e.NewSession(total(line.get("molt_count")), **stamp)
            case "apriori_summary_usage" if lingtai_billing.is_receipt(line):
                stamp["id"] = call_id or stamp["id"]
                known = {"id": stamp["id"], "session": total(line.get("molt_count")), "helper_for": ref or stamp["id"]}
                return lingtai_billing.read_call(line, None, thinking_apart=False, provider=self._provider, **known)
            case _ if kind in _SUMMARIES:
                usage = self._summary_usage(ref) if ref else {}
                return e.Summary(
                    ref, kind == _SUMMARIES[0], count(usage.get("input")), count(usage.get("output")), **stamp
                )
            case _ if kind in _RESTARTS:
                return e.Restart(**stamp)
            case _ if kind in _COUNTS and not self._memory.numbers_calls:
                usage = table(line, "_meta", "agent_meta", "agent_state", "token_usage", "session") or line
                return lingtai_billing.read_running_count(usage, **stamp) if "api_calls" in usage else None
        return None


def billing_lines(block: bytes) -> list[bytes]:
    """LingTai writes the type first, which spares most lines a search. One in any other order is still found."""
    candidates = filterfalse(_STARTS_WITH_ANOTHER_TYPE.match, io.BytesIO(block))
    return lines_with(b"".join(candidates), *_BILLING_WORDS)


def _tool(line: Json, call_id: str | None, ref: str | None, stamp: dict[str, Any]) -> e.Tool:
    arguments = table(line, "tool_args")
    name, action = text(line.get("tool_name")) or "tool", text(arguments.get("action"))
    tool = (name, action, text(arguments.get("_reasoning")), call_id, ref)
    if (name, action) != ("shell", "run"):
        return e.Tool(*tool, **stamp)
    is_async = table(arguments, "input").get("async") is True
    return e.Tool(*tool, "dispatching async job" if is_async else "foreground", **stamp)


def _name(line: Json) -> str:
    """A line holds its time to the microsecond, so its plain fields name it in any copy of the journal."""
    return _digest(ascii(sorted(item for item in line.items() if not isinstance(item[1], dict | list))).encode())


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()
