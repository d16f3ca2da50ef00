"""The requests that both the desk and the phone may answer. Claude never says that the desk has, so it is inferred."""

from typing import Literal

from bridge.follower.agents import events
from bridge.follower.terminals.claude.tools import REFUSAL, Request
from bridge.follower.terminals.desk_events import AnsweredAtDesk, TerminalSink
from bridge.follower.terminals.phone_answers import PhoneAnswers
from bridge.follower.terminals.plugin_pipe import PluginPipe
from routing.calls import Json

# How a result begins if its tool was refused at the desk, but also if it was interrupted there as it ran.
STOPPED_AT_DESK = "The user doesn't want to"
# Only a refusal goes on like this.
WITH_WORDS = "the user said:"
# The desk's to a subagent, and the phone's.
REFUSALS = ("Permission for this tool use was denied", REFUSAL["message"])


class OpenRequests:
    def __init__(self, mod: PluginPipe, report: TerminalSink) -> None:
        self.open: dict[str, Request] = {}
        # The conversation has asked in this turn, and no call has succeeded since.
        self.is_unmet = False
        # A dialog is on the screen that the phone has not answered. It may be heard of before its request.
        self._is_asking = False
        self._mod = mod
        self._report = report
        self._answers = PhoneAnswers(report)
        # By number: the requests whose handler in the mod is still waiting.
        self._unclosed: dict[int, Request] = {}
        # The calls that the desk has refused or interrupted. Only the turn's ending tells which.
        self._stopped: list[events.ToolCall] = []

    def add(self, request: Request) -> None:
        request.is_on_screen = self._is_asking
        self.open[request.event.id] = self._unclosed[request.number] = request
        self.is_unmet |= not request.is_subagents
        self._report(events.ToolPermission(request.call, "waiting"))
        self._report(request.event)

    def decide(self, request: Request, decision: Json | None) -> None:
        """With no decision, the dialog at the desk stays."""
        del self.open[request.event.id]
        self._mod.tell("decide", request=request.number, decision=decision)
        if decision:
            is_allowed, self._is_asking = decision["behavior"] == "allow", False
            self._answers.add(request.event.id, request.call, is_allowed=is_allowed)
            self._report(events.ToolPermission(request.call, "allowed" if is_allowed else "refused"))

    def note_screen(self, *, is_asking: bool) -> None:
        """The end of one dialog may be heard of after the next request, so each must first have been on the screen."""
        self._is_asking = is_asking
        for request in self.of_turn():
            if is_asking:
                request.is_on_screen = True
            elif request.is_on_screen:
                self._note_desk_answer(request)

    def note_closed(self, number: int, *, is_desks: bool) -> None:
        """`is_desks` if the desk has taken a subagent's request over, so that no answer from the phone has counted."""
        request = self._unclosed.pop(number)
        if is_desks and (request.event.id in self.open or self._answers.forget(request.call)):
            self.open.pop(request.event.id, None)
            self._report(AnsweredAtDesk(request.event.id))
            self._report(events.ToolPermission(request.call, "allowed"))

    def note_result(self, call: events.ToolCall) -> None:
        self.is_unmet &= call.status != "completed"
        error = call.output if call.status == "failed" else ""
        is_stopped = error.startswith(STOPPED_AT_DESK)
        is_refused = error.startswith(REFUSALS) or (is_stopped and WITH_WORDS in error)
        for request in [each for each in self.open.values() if each.call.id == call.id]:
            self._note_desk_answer(request, "refused" if is_stopped else "allowed")
        if is_stopped and not is_refused:
            self._stopped.append(call)
        else:
            self._answers.compare(call, was_allowed=not is_refused)
        if is_refused:
            self._report(events.ToolPermission(call, "refused"))

    def note_escape(self, *, is_aborted: bool) -> None:
        """The desk has ended the turn, and so has said no. Claude calls that an abort only once the dialog has gone."""
        stopped, self._stopped = self._stopped, []
        for call in () if is_aborted else stopped:
            self._answers.compare(call, was_allowed=False)
        for request in self.of_turn():
            self._note_desk_answer(request, "refused")

    def leave_to_desk(self, requests: list[Request]) -> None:
        for request in requests:
            self.decide(request, None)
            self._report(events.RequestWithdrawn(request.event.id))

    def of_turn(self) -> list[Request]:
        return [each for each in self.open.values() if not each.is_subagents]

    def of_subagents(self) -> list[Request]:
        return [each for each in self.open.values() if each.is_subagents]

    def _note_desk_answer(self, request: Request, state: Literal["allowed", "refused"] = "allowed") -> None:
        self.decide(request, None)
        self._report(AnsweredAtDesk(request.event.id))
        self._report(events.ToolPermission(request.call, state))
