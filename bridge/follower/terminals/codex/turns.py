"""Turns what the daemon says of one thread into events. It has no I/O.

What happened before we joined is read from the thread's history, and may then come again as news.
"""

from typing import Any

from bridge.follower.agents import events
from bridge.follower.terminals.codex.asking import Request, plan_request, read_request
from bridge.follower.terminals.codex.items import read_tool, words_of
from bridge.follower.terminals.desk_events import AnsweredAtDesk, DeskPrompted, TerminalSink
from bridge.follower.terminals.phone_answers import PhoneAnswers
from bridge.json_values import count_at, dig, items_at, moment, text_at
from routing.calls import Json

# How the ids of the phone's messages begin.
OWN_MARK = "threadline-"
AT_DESK_ONLY = "Codex has asked something that can be answered only at the desk."


class TurnReader:
    def __init__(self, report: TerminalSink, thread_id: str) -> None:
        self.thread_id = thread_id
        # The turn that is running, and its tools.
        self.turn_id = ""
        self.calls: dict[str, events.ToolCall] = {}
        # By the id that the phone has.
        self.requests: dict[str, Request] = {}
        # Codex ends its turn with a plan, and the terminal asks about it. The phone's turn lasts until it is settled.
        self.plan: events.PermissionAsked | None = None
        self._report = report
        self._answers = PhoneAnswers(report)
        self._proposed: Any = None
        # Whether the follower has a turn that is yet to be told of its end, and which one has the phone's prompt.
        self._owes_ending = False
        self._phones_turn = ""
        self._ended: set[str] = set()
        self._finished_items: set[str] = set()

    def begin_phones_turn(self, turn_id: str) -> None:
        self._owes_ending, self._phones_turn, self.turn_id = True, turn_id, turn_id or self.turn_id

    def catch_up(self, turns: list[Any], since: float) -> None:
        for turn in turns:
            turn_id, is_running = text_at(turn, "id"), dig(turn, "status") == "inProgress"
            is_recent = (moment(dig(turn, "completedAt")) or 0) >= since or turn_id == self._phones_turn
            if turn_id not in self._ended and (is_running or is_recent):
                self._begin(turn_id)
                for item in items_at(turn, "items"):
                    is_over = not is_running or dig(item, "completedAtMs") is not None
                    self._take_item(item, is_over=is_over)
                if not is_running:
                    self._complete(turn)

    def take(self, message: Json) -> None:
        """A message about the thread, or about one of its subagents, of which only the requests are shown."""
        method, params = message["method"], dig(message, "params")
        turn_id = text_at(params, "turnId") or text_at(dig(params, "turn"), "id")
        if method == "item/completed":
            self._compare_answer(dig(params, "item"))
        if "id" in message:
            self._ask(message)
        elif method == "serverRequest/resolved":
            for request_id in [key for key, each in self.requests.items() if each.rpc_id == dig(params, "requestId")]:
                del self.requests[request_id]
                self._report(AnsweredAtDesk(request_id))
        elif dig(params, "threadId") != self.thread_id:
            if method == "item/started" and (call := read_tool(dig(params, "item"), is_over=False)):
                self.calls[call.id] = call
        elif turn_id not in self._ended:
            self._take_news(method, params, turn_id)

    def note_answer(self, request: Request, *, is_allowed: bool) -> None:
        """The phone's."""
        asked = request.asked
        assert isinstance(asked, events.PermissionAsked)
        self._report(events.ToolPermission(asked.call, "allowed" if is_allowed else "refused"))
        if request.is_for_whole_call:
            self._answers.add(asked.id, asked.call, is_allowed=is_allowed)

    def end(self, ending: events.TurnEnded | events.TurnFailed) -> None:
        if self.plan:
            self._report(events.RequestWithdrawn(self.plan.id))
        if self._owes_ending:
            self._report(ending)
        self.plan, self._owes_ending, self._phones_turn, self.turn_id = None, False, "", ""

    def break_off(self, because: str) -> None:
        for request_id in self.requests:
            self._report(events.RequestWithdrawn(request_id))
        self.requests.clear()
        self.end(events.TurnEnded("end_turn") if self.plan else events.TurnFailed(because))

    def _take_news(self, method: str, params: Any, turn_id: str) -> None:
        match method:
            case "turn/started":
                self._begin(turn_id)
            case "item/started" | "item/completed":
                self._take_item(dig(params, "item"), is_over=method == "item/completed")
            case "turn/plan/updated":
                steps = ((text_at(each, "step"), text_at(each, "status")) for each in items_at(params, "plan"))
                self._tell(events.Planned(tuple((text, it.replace("inProgress", "in_progress")) for text, it in steps)))
            case "thread/tokenUsage/updated":
                usage = dig(params, "tokenUsage")
                used, size = count_at(dig(usage, "last"), "totalTokens"), count_at(usage, "modelContextWindow")
                self._report(events.Gauged(self.thread_id, used, size, None))
            case "turn/completed":
                self._complete(dig(params, "turn"))

    def _begin(self, turn_id: str) -> None:
        self.turn_id = turn_id
        if self.plan:
            self._report(AnsweredAtDesk(self.plan.id))
            self.plan = None

    def _take_item(self, item: Any, *, is_over: bool) -> None:
        if (item_id := text_at(item, "id")) in self._finished_items:
            return
        if is_over:
            self._finished_items.add(item_id)
        if call := read_tool(item, is_over=is_over):
            self._tell(events.ToolChanged(call, is_new=item_id not in self.calls))
            self.calls[item_id] = call
        elif is_over:
            match dig(item, "type"):
                case "userMessage" if not text_at(item, "clientId").startswith(OWN_MARK):
                    self._owes_ending = True
                    self._report(DeskPrompted(words_of(item)))
                case "agentMessage":
                    self._tell(events.TextChunk(text_at(item, "text"), begins_message=True))
                case "plan":
                    self._proposed = item

    def _compare_answer(self, item: Any) -> None:
        """An item that failed with no exit code was cut off, whoever had answered."""
        call, status = read_tool(item, is_over=True), dig(item, "status")
        if call and (status in ("declined", "completed") or dig(item, "exitCode") is not None):
            self._answers.compare(call, was_allowed=status != "declined")

    def _ask(self, message: Json) -> None:
        """Whoever joins is sent the open requests, so one may come twice."""
        if any(each.rpc_id == message["id"] for each in self.requests.values()):
            return
        is_subagents = dig(message, "params", "threadId") != self.thread_id
        if request := read_request(message, self.calls, is_subagents=is_subagents):
            self.requests[request.asked.id] = request
            if isinstance(request.asked, events.PermissionAsked):
                self._answers.forget(request.asked.call)
                self._report(events.ToolPermission(request.asked.call, "waiting"))
            self._report(request.asked)
        elif message["method"].endswith(("/requestApproval", "/elicitation/request")):
            self._report(events.Warned(AT_DESK_ONLY))

    def _complete(self, turn: Any) -> None:
        turn_id, status, proposed = text_at(turn, "id"), dig(turn, "status"), self._proposed
        self._ended.add(turn_id)
        self.calls, self._finished_items, self._proposed = {}, set(), None
        if self._phones_turn not in ("", turn_id):  # The desk's came just before it, and the two have one ending.
            return
        if status == "failed":
            self.end(events.TurnFailed(text_at(dig(turn, "error"), "message")))
        elif status == "completed" and proposed:
            self.plan, self._phones_turn, self.turn_id = plan_request(proposed), "", ""
            self._tell(self.plan)
        else:
            self.end(events.TurnEnded("end_turn" if status == "completed" else "cancelled"))

    def _tell(self, news: events.WorkNews) -> None:
        """Work with no prompt before it, such as a review or a compaction, is a turn too."""
        if not self._owes_ending:
            self._owes_ending = True
            self._report(DeskPrompted(""))
        self._report(news)
