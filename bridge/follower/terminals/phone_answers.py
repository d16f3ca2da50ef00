"""Finds out who won a request, for the agents that drop the later of two answers without a word."""

from bridge.follower.agents.events import ToolCall, ToolPermission
from bridge.follower.terminals.desk_events import AnsweredAtDesk, TerminalSink


class PhoneAnswers:
    def __init__(self, report: TerminalSink) -> None:
        self._report = report
        # By the tool's call: the request that the phone has answered, and whether with a yes.
        self._answers: dict[str, tuple[str, bool]] = {}

    def add(self, request_id: str, call: ToolCall, *, is_allowed: bool) -> None:
        self._answers[call.id] = request_id, is_allowed

    def forget(self, call: ToolCall) -> bool:
        """False if the phone has given no answer for it."""
        return self._answers.pop(call.id, None) is not None

    def compare(self, call: ToolCall, *, was_allowed: bool) -> None:
        """With what became of the call. If the phone said otherwise, the desk was first."""
        if (answer := self._answers.pop(call.id, None)) and answer[1] != was_allowed:
            self._report(AnsweredAtDesk(answer[0]))
            self._report(ToolPermission(call, "allowed" if was_allowed else "refused"))
