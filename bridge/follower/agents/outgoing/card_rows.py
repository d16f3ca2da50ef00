"""Words what an agent is doing as activity events, from which the leader draws the thread's card."""

import re
import secrets
import time
from collections import deque

from bridge.cards import events as activity
from bridge.follower.agents import events
from bridge.follower.agents.outgoing.step_words import harmless_title, plan_excerpt
from bridge.text import markdown_literal, one_line
from routing.utf16 import well_formed

# The card shows only the latest rows, so a flood need not be sent in full.
MAX_PENDING = 200
MAX_UNSHOWN = 2000
MAX_STEPS = 20
ROWS_PER_STEP = 8
# Backticks, and the stars at the edge of a word. Those of `2**3` and `src/**/*.py` stay.
_EMPHASIS = re.compile(r"`+|(?<![\w/)])\*\*(?!/)|(?<!/)\*\*(?![\w/])")


class CardRows:
    def __init__(self) -> None:
        # No agent says which model call a row came of, so a step on the card is a run of one turn's rows.
        self.step: str | None = None
        self._rows_in_step = 0
        self._rows: deque[activity.Event] = deque(maxlen=MAX_PENDING)
        # Kept apart from the rows, so that no flood can push them out.
        self._headers: dict[type, activity.Event] = {}
        self._headers_taken: dict[type, activity.Event] = {}
        self._unshown = ""
        # When each unfinished tool began, and those that are still to get a row.
        self._running: dict[str, float] = {}
        self._announced: dict[str, events.ToolCall] = {}

    def take(self) -> list[activity.Event]:
        self._show_tools()
        whole_lines, _, self._unshown = self._unshown.rpartition("\n")
        self._show_text(whole_lines)
        changed = [event for kind, event in self._headers.items() if event != self._headers_taken.get(kind)]
        taken, self._headers_taken = [*changed, *self._rows], dict(self._headers)
        self._rows.clear()
        return taken

    def describe(self, agent: activity.Agent, state: str) -> None:
        self._set_header(agent)
        self._set_header(activity.State(state))

    def show_quota(self, quota: activity.Quota | None) -> None:
        if quota:
            self._set_header(quota)

    def begin_step(self) -> None:
        self.step, self._rows_in_step = secrets.token_hex(8), 0

    def say(self, text: str) -> None:
        self._show_tools()
        self._unshown = (self._unshown + text)[-MAX_UNSHOWN:]

    def change_tool(self, change: events.ToolChanged) -> None:
        """A row waits a moment, since the first word of a tool often lacks its real title."""
        call = change.call
        if change.is_new:
            self._show_rest()
            self._running[call.id] = time.monotonic()
        if change.is_new or call.id in self._announced:
            self._announced[call.id] = call
        if call.is_over:
            self._show_tools()
            self._finish_tool(call.id, ok=call.status == "completed")

    def note_permission(self, news: events.ToolPermission) -> None:
        self._show_tools()
        if news.state == "refused":
            self._finish_tool(news.call.id, ok=False, is_refused=True)
        elif news.call.id in self._running:
            self._rows.append(activity.ToolWaiting(_ref(news.call.id), news.state == "waiting"))

    def plan(self, plan: events.Planned) -> None:
        shown = plan_excerpt(plan.steps, MAX_STEPS)
        lines = (f"{mark} {markdown_literal(one_line(step, 100))}" for mark, step in shown)
        self._set_header(activity.Note("\n".join(lines), is_detail=True))

    def end_turn(self, *, ok: bool) -> None:
        self._show_tools()
        self._show_rest()
        for call_id in list(self._running):
            self._finish_tool(call_id, ok=ok)

    def _set_header(self, event: activity.Event) -> None:
        self._headers[type(event)] = event

    def _show_tools(self) -> None:
        for call in self._announced.values():
            title = harmless_title(call.title, call.kind)
            self._rows.append(
                activity.Tool(call.kind or "tool", reason=title, call=self._step_for_row(), ref=_ref(call.id))
            )
        self._announced.clear()

    def _finish_tool(self, call_id: str, *, ok: bool, is_refused: bool = False) -> None:
        if (began := self._running.pop(call_id, None)) is not None:
            self._rows.append(activity.ToolDone(_ref(call_id), ok, round(time.monotonic() - began, 3), is_refused))

    def _show_rest(self) -> None:
        self._show_text(self._unshown)
        self._unshown = ""

    def _show_text(self, text: str) -> None:
        if latest := _EMPHASIS.sub("", text).strip().rpartition("\n\n")[2]:
            self._rows.append(activity.Text(well_formed(latest), self._step_for_row()))

    def _step_for_row(self) -> str | None:
        if self._rows_in_step >= ROWS_PER_STEP:
            self.begin_step()
        self._rows_in_step += 1
        return self.step


def _ref(call_id: str) -> str | None:
    return call_id[-200:] or None
