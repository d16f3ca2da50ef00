"""The requests that both the desk and the phone may answer. Claude never says that the desk has, so it is inferred."""

from typing import Literal

from bridge.follower.agents import events
from bridge.follower.terminals.claude.tools import Request
from bridge.follower.terminals.desk_events import AnsweredAtDesk, TerminalSink
from bridge.follower.terminals.plugin_pipe import PluginPipe
from routing.calls import Json

# How the result of a tool begins that was refused at the desk.
REFUSED_AT_DESK = "The user doesn't want to"


class OpenRequests:
    def __init__(self, mod: PluginPipe, report: TerminalSink) -> None:
        self.open: dict[str, Request] = {}
        # The call that was last asked about in this turn, until a call has succeeded.
        self.unmet_call: str | None = None
        # A dialog is on the screen that the phone has not answered. It may be heard of before its request.
        self._is_asking = False
        self._mod = mod
        self._report = report
        # By the tool's call: the request that the phone has answered, and whether with a yes.
        self._decided: dict[str, tuple[str, bool]] = {}

    def add(self, request: Request) -> None:
        request.is_on_screen = self._is_asking
        self.open[request.event.id], self.unmet_call = request, request.call.id
        self._report(events.ToolPermission(request.call, "waiting"))
        self._report(request.event)

    def decide(self, request: Request, decision: Json | None) -> None:
        """With no decision, the dialog at the desk stays."""
        del self.open[request.event.id]
        self._mod.tell("decide", request=request.number, decision=decision)
        if decision:
            is_allowed, self._is_asking = decision["behavior"] == "allow", False
            self._decided[request.call.id] = request.event.id, is_allowed
            self._report(events.ToolPermission(request.call, "allowed" if is_allowed else "refused"))

    def note_screen(self, *, is_asking: bool) -> None:
        """The end of one dialog may be heard of after the next request, so each must first have been on the screen."""
        self._is_asking = is_asking
        for request in list(self.open.values()):
            if is_asking:
                request.is_on_screen = True
            elif request.is_on_screen:
                self._note_desk_answer(request)

    def note_result(self, call: events.ToolCall) -> None:
        if call.status == "completed":
            self.unmet_call = None
        is_refused = call.status == "failed" and call.output.startswith(REFUSED_AT_DESK)
        for request in [each for each in self.open.values() if each.call.id == call.id]:
            self._note_desk_answer(request)
        if decided := self._decided.pop(call.id, None):
            request_id, was_allowed = decided
            if is_refused if was_allowed else call.status == "completed":
                self._report(AnsweredAtDesk(request_id))
        if is_refused:
            self._report(events.ToolPermission(call, "refused"))

    def note_escape(self) -> None:
        """The desk has ended the turn, and so has said no."""
        for request in list(self.open.values()):
            self._note_desk_answer(request, "refused")

    def withdraw_all(self) -> None:
        self._decided.clear()
        for request in list(self.open.values()):
            self.decide(request, None)
            self._report(events.RequestWithdrawn(request.event.id))

    def _note_desk_answer(self, request: Request, state: Literal["allowed", "refused"] = "allowed") -> None:
        self.decide(request, None)
        self._report(AnsweredAtDesk(request.event.id))
        self._report(events.ToolPermission(request.call, state))
