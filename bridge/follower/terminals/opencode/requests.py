"""OpenCode's open approvals and questions. It takes the first answer under an id, and refuses any other."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from bridge.follower.agents import events
from bridge.follower.terminals.desk_events import AnsweredAtDesk, TerminalSink
from bridge.follower.terminals.opencode import shapes
from bridge.follower.terminals.plugin_pipe import PluginPipe, Rejected
from bridge.json_values import dig, text_at
from routing.calls import Json

# With `--auto` the terminal answers by itself, and the phone need not hear of that.
SHOW_AFTER_SECONDS = 0.3


class _OpenRequest(Struct):
    asked: Json
    is_subagents: bool
    shown: events.PermissionAsked | events.FormAsked | None = None
    is_being_answered: bool = False


class Requests:
    def __init__(self, report: TerminalSink, pipe: PluginPipe, tools: Mapping[str, events.ToolCall]) -> None:
        self._report = report
        self._pipe = pipe
        self._tools = tools
        self._open: dict[str, _OpenRequest] = {}
        # Sessions that the phone's answer is on its way to. A no, or an "always", answers their other requests too.
        self._answering: list[str] = []

    def ask(self, asked: Json, *, is_subagents: bool) -> None:
        self._open[asked["id"]] = _OpenRequest(asked, is_subagents)
        asyncio.get_running_loop().call_later(SHOW_AFTER_SECONDS, self._show, asked["id"])

    def is_being_answered(self, session_id: str) -> bool:
        return session_id in self._answering

    def note_answer(self, answer: Json) -> None:
        request_id = text_at(answer, "requestID")
        if not (request := self._open.pop(request_id, None)) or not request.shown:
            return
        if isinstance(request.shown, events.PermissionAsked):
            call = self._tools.get(request.shown.call.id, request.shown.call)
            self._report(events.ToolPermission(call, "refused" if answer.get("reply") == "reject" else "allowed"))
        if not request.is_being_answered:
            is_phones = self.is_being_answered(answer["sessionID"])
            self._report(events.RequestWithdrawn(request_id) if is_phones else AnsweredAtDesk(request_id))

    def withdraw_all(self) -> None:
        while self._open:
            self._report(events.RequestWithdrawn(self._open.popitem()[0]))

    async def decide(self, request_id: str, option: events.Option) -> None:
        reply = "reject" if option.kind == "reject_once" else option.id
        await self._answer(request_id, f"/permission/{request_id}/reply", {"reply": reply})

    async def answer_form(self, request_id: str, content: Json | None) -> None:
        """With no content, it is dismissed."""
        if content is None:
            await self._answer(request_id, f"/question/{request_id}/reject", {})
        elif request := self._open.get(request_id):
            answers = shapes.answers(request.asked, content)
            await self._answer(request_id, f"/question/{request_id}/reply", {"answers": answers})

    async def refuse_all(self) -> None:
        """An abort alone would leave their dialogs open at the desk."""
        while self._open:
            request_id, request = self._open.popitem()
            is_question = "questions" in request.asked
            url = f"/question/{request_id}/reject" if is_question else f"/permission/{request_id}/reply"
            with suppress(Rejected):
                await self._pipe.call("POST", url=url, body={"reply": "reject"})

    async def _answer(self, request_id: str, url: str, body: Json) -> None:
        if not (request := self._open.get(request_id)):
            return
        request.is_being_answered = True
        self._answering.append(request.asked["sessionID"])
        try:
            await self._pipe.call("POST", url=url, body=body)
        except Rejected:
            self._report(AnsweredAtDesk(request_id))
        finally:
            self._answering.remove(request.asked["sessionID"])

    def _show(self, request_id: str) -> None:
        if not (request := self._open.get(request_id)):
            return
        asked: Any = request.asked
        if "questions" in asked:
            request.shown = shapes.read_questions(asked)
        else:
            call = self._tools.get(text_at(dig(asked, "tool"), "callID"))
            request.shown = shapes.read_permission(asked, call, is_subagents=request.is_subagents)
            self._report(events.ToolPermission(request.shown.call, "waiting"))
        self._report(request.shown)
