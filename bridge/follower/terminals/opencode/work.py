"""What a session says and does in one turn."""

from typing import Any

from bridge.follower.agents import events
from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.opencode import shapes
from bridge.follower.terminals.opencode.requests import Requests
from bridge.follower.terminals.plugin_pipe import PluginPipe
from bridge.json_values import dig, text_at

STOPPED = events.TurnEnded("cancelled")
_ENDINGS = {
    "MessageAbortedError": STOPPED,
    "MessageOutputLengthError": events.TurnEnded("max_tokens"),
    "ContentFilterError": events.TurnEnded("refusal"),
}


class Work:
    def __init__(
        self, report: TerminalSink, pipe: PluginPipe, session_id: str, windows: dict[tuple[str, str], int]
    ) -> None:
        """`windows` has the size of each provider's and model's context."""
        self.ending: events.TurnEnded | events.TurnFailed = events.TurnEnded("end_turn")
        self.is_stopping = False
        # The subagents' too, whose requests name them.
        self._tools: dict[str, events.ToolCall] = {}
        self.requests = Requests(report, pipe, self._tools)
        self._report = report
        self._session_id = session_id
        self._windows = windows
        # The messages that speak to the user, which prompts and the summaries of a compaction do not.
        self._replies: set[str] = set()
        # How much of each text has been reported.
        self._said: dict[str, int] = {}

    def take(self, event: str, data: Any) -> None:
        """From the session or from one of its subagents, of which only the requests are shown."""
        is_own = data["sessionID"] == self._session_id
        match event, data:
            case "permission.asked" | "question.asked", _:
                self.requests.ask(data, is_subagents=not is_own)
            case "permission.replied" | "question.replied" | "question.rejected", _:
                is_dismissed = event == "question.rejected" and not self.requests.is_being_answered(data["sessionID"])
                if is_own and (is_dismissed or data.get("reply") == "reject"):  # OpenCode ends its turn at that.
                    self.ending = STOPPED
                self.requests.note_answer(data)
            case "message.part.updated", {"part": {"type": "tool"} as part}:
                self._take_tool(shapes.read_tool(part), is_own=is_own)
            case _ if not is_own:
                pass
            case "message.updated", {"info": {"role": "assistant"} as message}:
                self._take_reply(message)
            case "message.part.updated", {"part": {"type": "text"} as part} if part["messageID"] in self._replies:
                self._say(part["id"], text_at(part, "text")[self._said.setdefault(part["id"], 0) :])
            case "message.part.delta", {"partID": part_id} if part_id in self._said:
                self._say(part_id, text_at(data, "delta"))
            case "todo.updated", _:
                self._report(shapes.read_plan(data))
            case "session.status", {"status": {"type": "retry", "attempt": 1} as status}:
                self._report(events.Warned(f"{text_at(status, 'message')} · OpenCode is trying again"))
            case "session.error", {"error": error}:
                self._take_error(error)

    def _take_reply(self, message: Any) -> None:
        if error := message.get("error"):
            self._take_error(error)
        elif message["id"] not in self._replies:
            if not self.is_stopping:  # It may have got over an error, as by compacting its context.
                self.ending = events.TurnEnded("end_turn")
            if not message.get("summary"):
                self._replies.add(message["id"])
        if fill := shapes.read_fill(message):
            window = self._windows.get((message["providerID"], message["modelID"]))
            self._report(events.Gauged(self._session_id, fill, window, None))

    def _take_error(self, error: Any) -> None:
        name = text_at(error, "name")
        self.ending = _ENDINGS.get(name) or events.TurnFailed(text_at(dig(error, "data"), "message") or name)

    def _take_tool(self, call: events.ToolCall, *, is_own: bool) -> None:
        last, self._tools[call.id] = self._tools.get(call.id), call
        # A subagent's is a step only if it was asked about.
        if call != last:
            self._report(events.ToolChanged(call, is_new=is_own and last is None))

    def _say(self, part_id: str, text: str) -> None:
        if text:
            self._report(events.TextChunk(text, begins_message=not self._said[part_id]))
            self._said[part_id] += len(text)
