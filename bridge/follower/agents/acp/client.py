"""The client's side of ACP version 1. The agent is offered no files and no terminal, so it uses its own."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from tenacity import AsyncRetrying, RetryError, retry_if_result, stop_after_delay

from bridge import backoff
from bridge.follower.agents import events
from bridge.follower.agents.acp import acp_json, claude_extensions, media
from bridge.follower.agents.acp.json_rpc import JsonRpc, RequestError
from bridge.follower.agents.events import Category, Option, Selector, ToolCall
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.metering.sources import SOURCES, UsageSource, source_of
from bridge.follower.agents.program import Program
from bridge.json_values import dig, items_at, text_at
from routing.calls import Json

PROTOCOL_VERSION = 1
CAPABILITIES: Json = {"session": {"tokenUsage": {}}}
AUTH_REQUIRED = -32000
# Long enough for `npx` to download an agent first.
START_SECONDS = 120.0
CONTROL_SECONDS = 10.0
LOGIN_SECONDS = 1.5
# An agent may go on replaying history after it has said that the session is loaded.
REPLAY_SECONDS = 0.2
MAX_SESSION_PAGES = 10
# How Codex says that another of its programs has the session.
ACTIVE_WRITER = "thread_active_writer"
OPEN_ELSEWHERE = "it is open in another program, such as a terminal"
# A picture that one of these shows is one that the agent looked at, and not one that it made.
LOOKING_TOOLS = ("read", "search", "fetch")

EventSink = Callable[[events.Event], object]


@dataclass(frozen=True, slots=True)
class WantedSession:
    """A session to open, which is a new one if it has no id, and what to select in it."""

    session_id: str | None = None
    choices: Mapping[Category, str] = field(default_factory=dict)

    def with_model_only(self, session_id: str | None) -> "WantedSession":
        """The model goes with the user. A mode may approve things unasked, so it stays with its session."""
        return WantedSession(session_id, {key: value for key, value in self.choices.items() if key == "model"})


@dataclass(eq=False)
class Declined(Exception):
    words: str
    needs_login: bool = False
    is_open_elsewhere: bool = False


class AcpClient:
    """Runs on one event loop. What comes of a call is reported as events."""

    def __init__(
        self,
        writer: asyncio.StreamWriter,
        reader: asyncio.StreamReader,
        program: Program,
        servers: list[Json],
        report: EventSink,
    ) -> None:
        self._rpc = JsonRpc(self._handle, writer, reader)
        self._program = program
        self._place = {"cwd": str(program.folder), "mcpServers": servers}
        self._report = report
        self._capabilities: Any = None
        self._agent = ""
        self._is_login_checked = False
        self._session_id: str | None = None
        self._left_to_spend: Callable[[], float | None] = lambda: None
        # The dollars at which the agent stops itself in this session.
        self._limit: float | None = None
        # While the agent is asked for its totals, they are what it goes on from, and no news.
        self._is_asking_totals = False
        self._first_totals: events.Totals | None = None
        self._selectors: dict[Category, Selector] = {}
        # From opening a session until its first prompt, whatever the agent says is history or a banner.
        self._is_muted = True
        self._muted_updates = 0
        self._message_id = ""
        self._tool_calls: dict[str, ToolCall] = {}
        self._decisions: dict[str, asyncio.Future[Option | None]] = {}

    async def start(self, wanted: WantedSession, left_to_spend: Callable[[], float | None] = lambda: None) -> None:
        """Raises `Declined` if the agent will take no prompt. `left_to_spend` gives None where there is no cap."""
        self._left_to_spend = left_to_spend
        await self._initialize()
        await self._open_or_replace(wanted)

    async def check_login(self) -> bool:
        """In place of `start`. False if the agent does not say, and raises `Declined` if it is logged out."""
        await self._initialize()
        if (state := await self._login_state()) == "unauthenticated":
            await self._open(WantedSession())
            return True
        return state in ("authenticated", "not_required")

    async def fail_at_end_of_output(self) -> None:
        await self._rpc.main_loop()
        raise ConnectionError("it closed its output")

    async def close(self) -> None:
        self._decisions.clear()  # Or each would be reported as withdrawn by the agent.
        await self._rpc.close()

    async def switch(self, wanted: WantedSession) -> None:
        if not (left := self._session_id):
            await self._open_or_replace(wanted)
            return
        try:
            await self._open(wanted)
        except Declined as declined:
            self._report(events.NotOpened(declined.words))
            self._report(events.Opened(left, is_unchanged=True))
            return
        if left != self._session_id:
            await self._close_session(left)

    async def reopen(self, wanted: WantedSession) -> None:
        """An open session never sees the turns that another program has added to it."""
        assert self._session_id
        left, self._session_id = self._session_id, None
        await self._close_session(left)
        await self._open_or_replace(wanted)

    async def prompt(self, prompt: Prompt) -> None:
        self._is_muted = False
        self._tool_calls.clear()
        blocks = acp_json.prompt_blocks(prompt, dig(self._capabilities, "promptCapabilities"))
        try:
            reply = await self._request("session/prompt", None, sessionId=self._session_id, prompt=blocks)
            self._report(events.TurnEnded(text_at(reply, "stopReason"), self._rule.read_usage(reply)))
        except Declined as declined:
            is_over_limit = self._limit is not None and claude_extensions.OVER_LIMIT in declined.words
            self._report(events.TurnFailed(declined.words, is_over_limit))

    async def cancel(self) -> None:
        await self._rpc.send_notification("session/cancel", {"sessionId": self._session_id})

    async def decide(self, request_id: str, option: Option | None) -> None:
        if (decision := self._decisions.get(request_id)) and not decision.done():
            decision.set_result(option)

    async def choose(self, category: Category, option: Option) -> None:
        try:
            await self._select(category, option.id)
            self._report(events.Chosen(category, option))
        except Declined as declined:
            self._report(events.Chosen(category, option, declined.words))

    async def list_sessions(self) -> None:
        sessions, params = [], {"cwd": self._place["cwd"]}
        with suppress(Declined):
            for _ in range(MAX_SESSION_PAGES if self._can("list") else 0):
                reply = await self._request("session/list", CONTROL_SECONDS, **params)
                sessions += items_at(reply, "sessions")
                if not (cursor := text_at(reply, "nextCursor")):
                    break
                params["cursor"] = cursor
        newest_first = sorted(sessions, key=lambda each: text_at(each, "updatedAt"), reverse=True)
        self._report(events.SessionsListed(acp_json.read_options(newest_first, "sessionId", "title")))

    async def _initialize(self) -> None:
        this = {"name": "threadline", "version": version("threadline")}
        offer = await self._request(
            "initialize",
            START_SECONDS,
            protocolVersion=PROTOCOL_VERSION,
            clientCapabilities=CAPABILITIES,
            clientInfo=this,
        )
        if (spoken := dig(offer, "protocolVersion")) != PROTOCOL_VERSION:
            raise Declined(f"it speaks ACP version {spoken}, not {PROTOCOL_VERSION}")
        self._capabilities = dig(offer, "agentCapabilities")
        self._agent = text_at(dig(offer, "agentInfo"), "name")

    async def _open_or_replace(self, wanted: WantedSession) -> None:
        """For when no session is open."""
        try:
            await self._open(wanted)
        except Declined as declined:
            if declined.is_open_elsewhere:
                self._report(events.OpenElsewhere())
                return
            if declined.needs_login or not wanted.session_id:
                raise
            self._report(events.NotOpened(declined.words))
            await self._open(wanted.with_model_only(None))

    async def _open(self, wanted: WantedSession) -> None:
        self._is_muted = True
        left = self._left_to_spend() if self._rule.has_totals else None
        limit = None if left is None else max(left, events.MIN_LIMIT)
        place = self._place | ({"_meta": claude_extensions.session_meta(limit)} if self._rule.has_totals else {})
        if not (session_id := wanted.session_id):
            reply = await self._request("session/new", START_SECONDS, **place)
            if not (session_id := text_at(reply, "sessionId")):
                raise Declined("its reply names no session")
        elif await asyncio.to_thread(self._rule.is_open_elsewhere, session_id):
            raise Declined(OPEN_ELSEWHERE, is_open_elsewhere=True)
        elif self._can("resume"):
            reply = await self._request("session/resume", START_SECONDS, sessionId=session_id, **place)
        elif dig(self._capabilities, "loadSession"):
            reply = await self._request("session/load", START_SECONDS, sessionId=session_id, **place)
            await self._wait_for_replay_to_end()
        else:
            raise Declined("this agent cannot resume a session")
        await self._require_login()
        self._session_id, self._limit = session_id, limit
        self._configure(acp_json.read_selectors(reply))
        for category, value in wanted.choices.items():
            if category in self._selectors and self._selectors[category].current != value:
                with suppress(Declined):
                    await self._select(category, value)
        totals = await self._totals_so_far(session_id) if wanted.session_id else {}
        self._report(events.Opened(session_id, not wanted.session_id, self._agent, totals=totals, limit=limit))

    async def _totals_so_far(self, session_id: str) -> events.Totals | None:
        if not self._rule.has_totals:
            return None
        self._first_totals = await asyncio.to_thread(claude_extensions.saved_totals, session_id)
        if self._first_totals is None:
            self._is_asking_totals, prompt = True, [{"type": "text", "text": claude_extensions.TOTALS_PROMPT}]
            with suppress(Declined):
                await self._request("session/prompt", CONTROL_SECONDS, sessionId=session_id, prompt=prompt)
            self._is_asking_totals = False
        return self._first_totals

    async def _close_session(self, session_id: str) -> None:
        if self._can("close"):
            with suppress(Declined):
                await self._request("session/close", CONTROL_SECONDS, sessionId=session_id)

    @property
    def _rule(self) -> UsageSource:
        return SOURCES[source_of(self._agent, self._program.agent_name)]

    async def _require_login(self) -> None:
        """Asked only once a session is open, since the agent reads a project's keys, or logs in, as it opens one."""
        if not self._is_login_checked and await self._login_state() == "unauthenticated":
            raise Declined(f"it is logged out; {self._program.login_advice}", needs_login=True)
        self._is_login_checked = True

    async def _login_state(self) -> str:
        """Codex answers `unknown` whenever it has needed more than 0.1 s to find out, so it is asked again."""
        if self._program.knows_its_login and dig(self._capabilities, "auth", "status") is not None:
            retrying = AsyncRetrying(
                retry=retry_if_result(lambda reply: dig(reply, "state") == "unknown"),
                wait=backoff.NETWORK,
                stop=stop_after_delay(LOGIN_SECONDS),
            )
            with suppress(Declined, RetryError):
                return text_at(await retrying(self._request, "auth/status", CONTROL_SECONDS), "state")
        return "unknown"

    async def _wait_for_replay_to_end(self) -> None:
        for _ in range(int(CONTROL_SECONDS / REPLAY_SECONDS)):
            before = self._muted_updates
            await asyncio.sleep(REPLAY_SECONDS)
            if self._muted_updates == before:
                return

    async def _select(self, category: Category, value: str) -> None:
        if not (selector := self._selectors.get(category)):
            raise Declined(f"this session offers no choice of {category}")
        method, params = f"session/set_{category}", {f"{category}Id": value}
        if selector.config_id:
            method, params = "session/set_config_option", {"configId": selector.config_id, "value": value}
        reply = await self._request(method, CONTROL_SECONDS, sessionId=self._session_id, **params)
        self._configure(
            acp_json.updated_selectors(self._selectors | {category: replace(selector, current=value)}, reply)
        )

    def _configure(self, selectors: dict[Category, Selector]) -> None:
        self._selectors = selectors
        self._report(events.Configured(selectors))

    def _can(self, ability: str) -> bool:
        return dig(self._capabilities, "sessionCapabilities", ability) is not None

    async def _request(self, method: str, seconds: float | None, **params: object) -> Any:
        try:
            async with asyncio.timeout(seconds):
                return await self._rpc.send_request(method, params)
        except TimeoutError:
            raise Declined(f"it did not answer {method} in {seconds:g} s") from None
        except RequestError as error:
            if dig(error.data, "reason") == ACTIVE_WRITER:
                raise Declined(OPEN_ELSEWHERE, is_open_elsewhere=True) from None
            words, needs_login = acp_json.explain_error(str(error), error.data), error.code == AUTH_REQUIRED
            advice = f"; {self._program.login_advice}" if needs_login else ""
            raise Declined(words + advice, needs_login) from None

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission" and not is_notification:
            chosen = await self._await_decision(params)
            return {"outcome": {"outcome": "selected", "optionId": chosen.id} if chosen else {"outcome": "cancelled"}}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update":
            self._take_update(dig(params, "update"), text_at(params, "sessionId"))
        elif method == claude_extensions.MESSAGE_METHOD and text_at(params, "sessionId") == self._session_id:
            self._take_claude_message(dig(params, "message"))
        return None

    def _take_claude_message(self, message: Any) -> None:
        news = claude_extensions.read_message(message)
        if news and not self._is_asking_totals:
            self._report(news)
        elif isinstance(news, events.Totalled):
            self._first_totals = news.totals

    def _take_update(self, update: Any, session_id: str) -> None:
        is_current = session_id == self._session_id
        match update:
            case {"sessionUpdate": "available_commands_update"}:
                self._report(acp_json.read_commands(update))
            case {"sessionUpdate": "config_option_update"} if is_current:
                self._configure(acp_json.updated_selectors(self._selectors, update))
            case {"sessionUpdate": "current_mode_update"} if is_current and "mode" in self._selectors:
                mode = replace(self._selectors["mode"], current=text_at(update, "currentModeId"))
                self._configure(self._selectors | {"mode": mode})
            case {"sessionUpdate": "usage_update"}:
                self._report(acp_json.read_gauge(session_id, update))
            case _ if self._is_muted or not is_current:
                self._muted_updates += 1
            case {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": str(text)}}:
                last, self._message_id = self._message_id, text_at(update, "messageId") or self._message_id
                self._report(events.TextChunk(text, begins_message=self._message_id != last))
            case {"sessionUpdate": "agent_message_chunk", "content": block}:
                if content := media.read_block(block):
                    self._report(events.TextChunk(content, stands_alone=True) if isinstance(content, str) else content)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._take_tool_update(update)
            case {"sessionUpdate": "plan"}:
                self._report(acp_json.read_plan(update))
            case {"sessionUpdate": "token_usage"}:
                self._report(acp_json.read_counts(update))

    def _take_tool_update(self, update: Any) -> None:
        is_new = text_at(update, "toolCallId") not in self._tool_calls
        call = self._tool_calls[text_at(update, "toolCallId")] = self._as_known(update)
        self._report(events.ToolChanged(call, is_new))
        if call.kind not in LOOKING_TOOLS:
            for file in media.files_of_tool(update):
                self._report(replace(file, is_from_tool=True))

    def _as_known(self, update: Any) -> ToolCall:
        """A request for permission may give no more than the id of a call that was announced before."""
        call_id = text_at(update, "toolCallId")
        return acp_json.merged(self._tool_calls.get(call_id) or ToolCall(call_id), update)

    async def _await_decision(self, params: Any) -> Option | None:
        request_id, options = secrets.token_hex(8), acp_json.read_options(items_at(params, "options"), "optionId")
        decision = self._decisions[request_id] = asyncio.Future[Option | None]()
        self._report(events.PermissionAsked(request_id, self._as_known(dig(params, "toolCall")), options))
        try:
            return await decision
        finally:
            if self._decisions.pop(request_id, None) and decision.cancelled():
                self._report(events.PermissionWithdrawn(request_id))
