"""Turns what an agent sends by itself, its updates and its requests, into events."""

import asyncio
import secrets
from typing import Any

from msgspec.structs import replace

from bridge.cards.metrics import joined
from bridge.follower.agents import events
from bridge.follower.agents.acp import acp_json, claude_extensions, error_words, media, quota_json
from bridge.follower.agents.acp.elicitation import read_form
from bridge.follower.agents.acp.json_rpc import RequestError
from bridge.follower.agents.acp.replay import Replay
from bridge.follower.agents.events import Category, EventSink, Selector, ToolCall
from bridge.json_values import dig, items_at, text_at
from routing.calls import Json
from routing.utf16 import well_formed

# A picture that one of these shows is one that the agent looked at, and not one that it made.
LOOKING_TOOLS = ("read", "search", "fetch")
MAX_LAST_WORDS = 2000


class UpdateReader:
    def __init__(self, report: EventSink) -> None:
        self.session_id: str | None = None
        self.selectors: dict[Category, Selector] = {}
        # From opening a session until its first prompt, whatever the agent says is history or a banner.
        self.is_muted = True
        self.muted_updates = 0
        self.replay = Replay(None)
        # Totals that were asked for are where the count starts, so they are kept here and not reported.
        self.is_asking_totals = False
        self.first_totals: events.Totals | None = None
        # The provider's error that the agent has just said, if it has said or done nothing since.
        self.said_error = ""
        self.account: str | None = None
        self._report = report
        self._message_id = ""
        self._tool_calls: dict[str, ToolCall] = {}
        self._replies: dict[str, asyncio.Future[Json]] = {}
        # The end of what the agent has said since a tool last finished.
        self._last_words = ""

    def begin_prompt(self) -> None:
        self.is_muted, self.said_error = False, ""
        self._tool_calls.clear()
        self._last_words = ""

    def configure(self, selectors: dict[Category, Selector]) -> None:
        self.selectors = selectors
        self._report(events.Configured(selectors))

    def reply(self, request_id: str, result: Json) -> None:
        if (reply := self._replies.get(request_id)) and not reply.done():
            reply.set_result(result)

    def close(self) -> None:
        self._replies.clear()  # Or each would be reported as withdrawn by the agent.

    async def handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission" and not is_notification:
            return await self._await_permission(self._read_permission(params))
        if method == "elicitation/create" and not is_notification:
            return await self._await_reply(events.FormAsked(_new_id(), read_form(params)))
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update":
            self._take_update(dig(params, "update"), text_at(params, "sessionId"))
        elif method == quota_json.UPDATE_METHOD:
            self._report(quota_json.read_quota(params, self.account))
        elif method == claude_extensions.MESSAGE_METHOD and text_at(params, "sessionId") == self.session_id:
            self._take_claude_message(dig(params, "message"))
        return None

    def _take_claude_message(self, message: Any) -> None:
        news = claude_extensions.read_message(message)
        if news and not self.is_asking_totals:
            self._report(news)
        elif isinstance(news, events.Totalled):
            self.first_totals = news.totals

    def _take_update(self, update: Any, session_id: str) -> None:
        is_current = session_id == self.session_id
        match update:
            case {"sessionUpdate": "available_commands_update"}:
                self._report(acp_json.read_commands(update))
            case {"sessionUpdate": "config_option_update"} if is_current:
                self.configure(acp_json.updated_selectors(self.selectors, update))
            case {"sessionUpdate": "current_mode_update"} if is_current and "mode" in self.selectors:
                mode = replace(self.selectors["mode"], current=text_at(update, "currentModeId"))
                self.configure(self.selectors | {"mode": mode})
            case {"sessionUpdate": "usage_update"}:
                self._report(acp_json.read_gauge(session_id, update))
            case {"sessionUpdate": "notice", "severity": "warning" | "error"}:
                self._report(events.Warned(joined(text_at(update, "title"), text_at(update, "description"), by=": ")))
            case _ if self.is_muted or not is_current:
                self.muted_updates += 1
                if session_id == self.replay.session_id:
                    self.replay.take(update)
            case {"sessionUpdate": "cursor_update", "cursorId": str(cursor), "capabilities": {"fork": dict()}}:
                self._report(events.CursorReached(session_id, cursor))
            case {"sessionUpdate": "agent_message_chunk", "_meta": {"parentToolCallId": str()}}:
                pass  # Qwen passes on what a subagent says, which is no part of the answer.
            case {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": str(text)}}:
                last, self._message_id = self._message_id, text_at(update, "messageId") or self._message_id
                self._last_words = (self._last_words + text)[-MAX_LAST_WORDS:] if self._message_id == last else text
                self.said_error = error_words.said_error(text, has_message_id="messageId" in update)
                begins_message = self._message_id != last or bool(self.said_error)
                self._report(events.TextChunk(self.said_error or text, begins_message))
            case {"sessionUpdate": "agent_message_chunk", "content": block}:
                if content := media.read_block(block):
                    self._report(events.TextChunk(content, stands_alone=True) if isinstance(content, str) else content)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.said_error = ""
                self._take_tool_update(update)
            case {"sessionUpdate": "plan"}:
                self._report(acp_json.read_plan(update))
            case {"sessionUpdate": "token_usage"}:
                self._report(acp_json.read_counts(update))

    def _take_tool_update(self, update: Any) -> None:
        is_new = text_at(update, "toolCallId") not in self._tool_calls
        call = self._tool_calls[text_at(update, "toolCallId")] = self._as_known(update)
        self._report(events.ToolChanged(call, is_new))
        if call.is_over:
            self._last_words = ""
        if call.kind not in LOOKING_TOOLS:
            for file in media.files_of_tool(update):
                self._report(file)

    def _as_known(self, update: Any) -> ToolCall:
        """A request for permission may give no more than the id of a call that was announced before."""
        call_id = text_at(update, "toolCallId")
        return acp_json.merged(self._tool_calls.get(call_id) or ToolCall(call_id), update)

    def _read_permission(self, params: Any) -> events.PermissionAsked:
        call, options = self._as_known(dig(params, "toolCall")), items_at(params, "options")
        reason = text_at(params, "description") or text_at(dig(params, "_meta", "permission_prompt"), "description")
        said = well_formed(self._last_words).strip().rpartition("\n\n")[2]
        return events.PermissionAsked(_new_id(), call, acp_json.read_options(options, "optionId"), reason, said)

    async def _await_permission(self, request: events.PermissionAsked) -> Json:
        call = request.call
        # Pi asks through a dialog with an id of its own, just after it has announced the tool.
        if dig(call.input, "method") == "confirm":
            call = next((each for each in reversed(self._tool_calls.values()) if not each.is_over), call)
        self._report(events.ToolPermission(call, "waiting"))
        reply = await self._await_reply(request)
        if chosen := [each for each in request.options if each.id == dig(reply, "outcome", "optionId")]:
            self._report(events.ToolPermission(call, "refused" if "reject" in chosen[0].kind else "allowed"))
        return reply

    async def _await_reply(self, request: events.PermissionAsked | events.FormAsked) -> Json:
        reply = self._replies[request.id] = asyncio.Future[Json]()
        self._report(request)
        try:
            return await reply
        finally:
            if self._replies.pop(request.id, None) and reply.cancelled():
                self._report(events.RequestWithdrawn(request.id))


def _new_id() -> str:
    return secrets.token_hex(8)
