"""The agent's latest rows, grouped by the model call that produced them."""

from msgspec import Struct

from bridge.cards.events import Call, State, Summary, ToolDone, ToolWaiting
from bridge.costs.pricing import Cost

MAX_GROUPS = 10
MAX_ROWS = 24
MAX_ROWLESS_CALLS = 4
# A tool with either status has not run, and so has taken no time.
WAITING, REFUSED = "waiting for you", "refused"


class Row(Struct, omit_defaults=True):
    excerpt: str
    # The rest is for tools.
    tool: str | None = None
    ref: str | None = None
    status: str = ""
    seconds: float | None = None
    done_at: float | None = None
    is_summarised: bool = False
    summary_seconds: float | None = None
    summary_tokens: tuple[int, int] | None = None


class TimelineStep(Struct, omit_defaults=True):
    call_id: str | None
    at: float = 0.0
    # The time since the row before, and how much of it the agent spent idle.
    gap: float | None = None
    idle: float | None = None
    rows: list[Row] = []
    call: Call | None = None
    cost: Cost | None = None
    context_change: int | None = None


class Timeline(Struct):
    groups: list[TimelineStep] = []
    # A call is shown only once it has a row, and either may come first.
    rowless: list[TimelineStep] = []
    last_row_at: float | None = None
    last_input: int | None = None
    state: str = ""
    state_at: float = 0.0
    # Since the last row. Idle time is shown only if every interval in it was seen from end to end.
    idle: float | None = None
    idle_since: float | None = None
    is_idle_known: bool = True

    def add_row(self, row: Row, call_id: str | None, at: float) -> None:
        group = self.find(call_id) or TimelineStep(call_id)
        if not group.rows:
            group.at = at
            group.gap = at - self.last_row_at if self.last_row_at is not None and at > self.last_row_at else None
            group.idle = self.idle if group.gap and self.is_idle_known and self.idle_since is None else None
            self.rowless = [each for each in self.rowless if each is not group]
            self.groups = [*self.groups, group][-MAX_GROUPS:]
        group.rows = [*group.rows, row][-MAX_ROWS:]
        self.last_row_at, self.idle, self.idle_since, self.is_idle_known = at, None, None, True

    def add_call(self, call: Call, cost: Cost | None) -> None:
        if call.helper_for:
            if (row := self._tool(call.helper_for)) and call.input and call.output is not None:
                row.summary_tokens = call.input, call.output
            return
        if (group := self.find(call.id)) is None:
            group = TimelineStep(call.id)
            self.rowless = [*self.rowless, group][-MAX_ROWLESS_CALLS:]
        context = None if call.estimated else call.input or None
        group.call, group.cost = call, cost
        group.context_change = context - self.last_input if context and self.last_input else None
        self.last_input = context

    def finish_tool(self, done: ToolDone, at: float) -> None:
        if row := self._tool(done.ref or done.id):
            outcome = "success" if done.ok else "error"
            row.status, row.seconds, row.done_at = REFUSED if done.is_refused else outcome, done.seconds, at

    def mark_waiting(self, change: ToolWaiting) -> None:
        if (row := self._tool(change.ref or change.id)) and row.done_at is None:
            row.status = WAITING if change.is_waiting else "running"

    def add_summary(self, summary: Summary, at: float) -> None:
        if summary.ok and (row := self._tool(summary.ref or summary.id)):
            row.is_summarised = True
            row.summary_seconds = at - row.done_at if row.done_at is not None and at >= row.done_at else None
            if summary.input is not None and summary.output is not None:
                row.summary_tokens = summary.input, summary.output

    def change_state(self, change: State, at: float) -> None:
        was_idle = (change.previous or self.state) == "idle"
        if was_idle and self.idle_since is not None and at >= self.idle_since:
            self.idle = (self.idle or 0.0) + at - self.idle_since
        elif was_idle or self.idle_since is not None:
            self.is_idle_known = False
        self.idle_since = at if change.state == "idle" else None
        if change.state != self.state:
            self.state, self.state_at = change.state, at

    def restart(self) -> None:
        self.state, self.last_input, self.idle_since, self.is_idle_known = "", None, None, False

    def find(self, call_id: str | None) -> TimelineStep | None:
        for group in self.rowless + self.groups if call_id else ():
            if group.call_id == call_id:
                return group
        return None

    def _tool(self, ref: str | None) -> Row | None:
        """The newest, since some providers use the same id in every round."""
        rows = (row for group in reversed(self.groups) for row in reversed(group.rows))
        return next((row for row in rows if row.tool is not None and row.ref == ref), None)
