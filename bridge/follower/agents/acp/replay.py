"""Keeps the start and the end of a session's history as an agent replays it, however long that is."""

from typing import Any

from bridge.follower.agents import recap
from bridge.follower.agents.events import Remark, Speaker
from bridge.json_values import dig, text_at

SPEAKERS: dict[str, Speaker] = {"user_message_chunk": "user", "agent_message_chunk": "agent"}
MAX_MESSAGE = 2**16


class Replay:
    def __init__(self, session_id: str | None) -> None:
        """With no id, it keeps nothing."""
        self.session_id = session_id
        self._remarks: list[Remark] = []
        self._speaker: Speaker = "user"
        self._text = ""

    def take(self, update: Any) -> None:
        kind = text_at(update, "sessionUpdate")
        if kind == "tool_call" and self._speaker == "agent":
            self._text = ""  # Words before a tool are narration.
        elif speaker := SPEAKERS.get(kind):
            if speaker != self._speaker:
                self._remarks, self._speaker, self._text = self.remarks(), speaker, ""
            self._text = (self._text + text_at(dig(update, "content"), "text"))[:MAX_MESSAGE]

    def remarks(self) -> list[Remark]:
        return recap.with_remark(self._remarks, self._speaker, recap.without_notes(self._text))
