"""Our requests in ACP version 1. The agent is offered no files and no terminal, so it uses its own."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace
from tenacity import AsyncRetrying, RetryError, retry_if_result, stop_after_delay

from bridge import backoff
from bridge.follower.agents import briefing, events
from bridge.follower.agents.acp import acp_json, claude_extensions, error_words, quota_json
from bridge.follower.agents.acp.json_rpc import JsonRpc, RequestError
from bridge.follower.agents.acp.replay import Replay
from bridge.follower.agents.acp.updates import UpdateReader
from bridge.follower.agents.events import Category, EventSink, Option
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.metering.sources import SOURCES, is_open_elsewhere, read_usage, source_of
from bridge.follower.agents.program import Program
from bridge.follower.agents.wanted_session import WantedSession
from bridge.json_values import dig, items_at, text_at
from routing.calls import Json

PROTOCOL_VERSION = 1
OUR_OFFER: Json = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientCapabilities": {
        "elicitation": {"form": {}},
        "session": {"tokenUsage": {}, "notices": {}, "cursors": {}, "configOptions": {"boolean": {}}},
    },
}
AUTH_REQUIRED = -32000
# Long enough for `npx` to download an agent first.
START_SECONDS = 120.0
CONTROL_SECONDS = 10.0
# No other prompt can start until a steered message has been taken or refused.
STEER_SECONDS = 60.0
LOGIN_SECONDS = 1.5
# An agent may go on replaying history after it has said that the session is loaded.
REPLAY_SECONDS = 0.2
MAX_SESSION_PAGES = 10
# How Codex says that another of its programs has the session.
ACTIVE_WRITER = "thread_active_writer"
OPEN_ELSEWHERE = "it is open in another program, such as a terminal"


@dataclass(eq=False)
class Declined(Exception):
    words: str
    needs_login: bool = False
    is_open_elsewhere: bool = False
    rate_limit: events.RateLimit | None = None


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
        self._updates = UpdateReader(report)
        self._rpc = JsonRpc(self._updates.handle, writer, reader)
        self._program = program
        self._servers = servers
        self._report = report
        self._capabilities: Any = None
        self._agent = ""
        self._can_steer = self._can_read = False
        self._is_login_checked = False
        self._left_to_spend: Callable[[], float | None] = lambda: None
        # The dollars at which the agent stops itself in this session.
        self._limit: float | None = None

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
        self._updates.close()
        await self._rpc.close()

    async def switch(self, wanted: WantedSession) -> None:
        if not (left := self._updates.session_id):
            await self._open_or_replace(wanted)
            return
        try:
            await self._open(wanted)
        except Declined as declined:
            self._report(events.NotOpened(declined.words))
            self._report(events.Opened(left, is_unchanged=True))
            return
        if left != self._updates.session_id:
            await self._close_session(left)

    async def reopen(self, wanted: WantedSession) -> None:
        """An open session never sees the turns that another program has added to it."""
        assert self._updates.session_id
        left, self._updates.session_id = self._updates.session_id, None
        await self._close_session(left)
        await self._open_or_replace(wanted)

    async def prompt(self, prompt: Prompt) -> None:
        self._updates.begin_prompt()
        blocks = acp_json.prompt_blocks(prompt, dig(self._capabilities, "promptCapabilities"))
        try:
            reply = await self._request("session/prompt", None, sessionId=self._updates.session_id, prompt=blocks)
            ended = events.TurnEnded(text_at(reply, "stopReason"), read_usage(self._source, reply))
            has_failed = self._updates.said_error and ended.stop_reason == "end_turn"
            self._report(events.TurnFailed(self._updates.said_error) if has_failed else ended)
        except Declined as declined:
            is_over_limit = self._limit is not None and claude_extensions.OVER_LIMIT in declined.words
            self._report(events.TurnFailed(declined.words, is_over_limit, declined.rate_limit))

    async def steer(self, prompt: Prompt) -> None:
        """Without this `_meta`, an agent whose turn has just ended would start one that we know nothing of."""
        blocks = acp_json.prompt_blocks(prompt, dig(self._capabilities, "promptCapabilities"))
        params = {"prompt": blocks, "_meta": {"steering": {"idleBehavior": "promptRequired"}}}
        try:
            async with asyncio.timeout(STEER_SECONDS):
                reply = await self._request("_session/steering", None, sessionId=self._updates.session_id, **params)
            self._report(events.Steered(text_at(reply, "outcome") in ("injected", "startedNewTurn")))
        except Declined:
            self._report(events.Steered(is_taken=False))
        except TimeoutError:
            self._report(events.Steered(is_taken=None))

    async def cancel(self) -> None:
        await self._rpc.send_notification("session/cancel", {"sessionId": self._updates.session_id})

    async def decide(self, request_id: str, option: Option | None) -> None:
        outcome = {"outcome": "selected", "optionId": option.id} if option else {"outcome": "cancelled"}
        self._updates.reply(request_id, {"outcome": outcome})

    async def answer_form(self, request_id: str, action: events.FormAction, content: Json) -> None:
        self._updates.reply(request_id, {"action": action} | ({"content": content} if action == "accept" else {}))

    async def choose(self, category: Category, option: Option) -> None:
        try:
            await self._select(category, option.id)
            self._report(events.Chosen(category, option))
        except Declined as declined:
            self._report(events.Chosen(category, option, declined.words))

    async def read_quota(self) -> None:
        if dig(self._capabilities, "quota") is not None:
            with suppress(Declined):
                status = await self._request("quota/status", CONTROL_SECONDS)
                self._report(quota_json.read_quota(status, self._updates.account))

    async def list_sessions(self) -> None:
        sessions, params = [], {"cwd": str(self._program.folder)}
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
        offer = await self._request("initialize", START_SECONDS, clientInfo=this, **OUR_OFFER)
        if (spoken := dig(offer, "protocolVersion")) != PROTOCOL_VERSION:
            raise Declined(f"it speaks ACP version {spoken}, not {PROTOCOL_VERSION}")
        self._capabilities = dig(offer, "agentCapabilities")
        self._can_steer = dig(offer, "_meta", "steering", "supported") is True
        self._can_read = dig(offer, "_meta", "sessionRead", "supported") is True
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
            await self._open(wanted.for_another(None))

    async def _open(self, wanted: WantedSession) -> None:
        self._updates.is_muted = True
        left = self._left_to_spend() if self._has_totals else None
        limit = None if left is None else max(left, events.MIN_LIMIT)
        place = self._place() | ({"_meta": claude_extensions.session_meta(limit)} if self._has_totals else {})
        replay = self._updates.replay = Replay(wanted.session_id if wanted.wants_history else None)
        if wanted.session_id and not wanted.fork_at:
            session_id, reply = wanted.session_id, await self._resume(wanted.session_id, place, wanted.wants_history)
        else:
            source = {"sessionId": wanted.session_id, "cursorId": wanted.fork_at} if wanted.fork_at else {}
            reply = await self._request("session/fork" if source else "session/new", START_SECONDS, **source, **place)
            if not (session_id := text_at(reply, "sessionId")):
                raise Declined("its reply names no session")
        self._updates.replay = Replay(None)
        await self._require_login()
        self._updates.session_id, self._limit = session_id, limit
        self._updates.configure(acp_json.read_selectors(reply))
        own_mode = await self._turn_asking_on()
        await self._select_wanted(wanted)
        totals = await self._totals_so_far(session_id) if wanted.session_id else {}
        opened = events.Opened(session_id, not wanted.session_id, self._agent, totals=totals, limit=limit)
        opened = replace(opened, can_steer=self._can_steer, can_fork=self._can("fork"), own_mode=own_mode)
        self._report(replace(opened, is_rewound=wanted.is_rewound, history=tuple(replay.remarks())))

    async def _resume(self, session_id: str, place: Json, wants_history: bool) -> Any:
        if await asyncio.to_thread(is_open_elsewhere, self._source, session_id):
            raise Declined(OPEN_ELSEWHERE, is_open_elsewhere=True)
        if wants_history and self._can_read:
            with suppress(Declined):
                whole = {"cwd": place["cwd"], "replayFrom": {"type": "start"}}
                await self._request("_session/read", CONTROL_SECONDS, sessionId=session_id, **whole)
        needs_replay = wants_history and not self._can_read
        if dig(self._capabilities, "loadSession") and (needs_replay or not self._can("resume")):
            reply = await self._request("session/load", START_SECONDS, sessionId=session_id, **place)
            await self._wait_for_replay_to_end()
            return reply
        if not self._can("resume"):
            raise Declined("this agent cannot resume a session")
        return await self._request("session/resume", START_SECONDS, sessionId=session_id, **place)

    def _place(self) -> Json:
        """An agent that takes no system prompt finds the briefing in the MCP server's instructions."""
        place: Json = {"cwd": str(self._program.folder), "mcpServers": self._servers}
        if self._can("systemPrompt"):
            content = [{"type": "text", "text": briefing.WITH_TOOL}]
            return place | {"systemPrompt": {"mode": "append", "content": content}}
        briefed = [each | {"args": [*each["args"], "--instructions", briefing.WITH_TOOL]} for each in self._servers]
        return place | {"mcpServers": briefed}

    async def _turn_asking_on(self) -> str:
        """Returns the mode that the session then has. One in which asking is refused does not open."""
        if not (mode := self._updates.selectors.get("mode")):
            return ""
        if asking := self._program.asking_modes.get(mode.current):
            await self._select("mode", asking)
        return asking or mode.current

    async def _select_wanted(self, wanted: WantedSession) -> None:
        for category in acp_json.CATEGORIES:
            selector = self._updates.selectors.get(category)
            if selector and (value := wanted.choice(category, selector.current, selector.options)) != selector.current:
                with suppress(Declined):
                    await self._select(category, value)

    async def _totals_so_far(self, session_id: str) -> events.Totals | None:
        if not self._has_totals:
            return None
        self._updates.first_totals = await asyncio.to_thread(claude_extensions.saved_totals, session_id)
        if self._updates.first_totals is None:
            self._updates.is_asking_totals, prompt = True, [{"type": "text", "text": claude_extensions.TOTALS_PROMPT}]
            with suppress(Declined):
                await self._request("session/prompt", CONTROL_SECONDS, sessionId=session_id, prompt=prompt)
            self._updates.is_asking_totals = False
        return self._updates.first_totals

    async def _close_session(self, session_id: str) -> None:
        if self._can("close"):
            with suppress(Declined):
                await self._request("session/close", CONTROL_SECONDS, sessionId=session_id)

    @property
    def _source(self) -> str:
        return source_of(self._agent, self._program.agent_name)

    @property
    def _has_totals(self) -> bool:
        return SOURCES[self._source].has_totals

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
                status: Any = await retrying(self._request, "auth/status", CONTROL_SECONDS)
                self._updates.account = quota_json.read_account(status)
                return text_at(status, "state")
        return "unknown"

    async def _wait_for_replay_to_end(self) -> None:
        for _ in range(int(CONTROL_SECONDS / REPLAY_SECONDS)):
            before = self._updates.muted_updates
            await asyncio.sleep(REPLAY_SECONDS)
            if self._updates.muted_updates == before:
                return

    async def _select(self, category: Category, value: str) -> None:
        if not (selector := self._updates.selectors.get(category)):
            raise Declined(f"this session offers no choice of {category}")
        method = f"session/set_{category}"
        params: Json = {f"{category}Id": value}
        if selector.config_id:
            method = "session/set_config_option"
            params = {"configId": selector.config_id, **acp_json.config_value(selector, value)}
        reply = await self._request(method, CONTROL_SECONDS, sessionId=self._updates.session_id, **params)
        self._updates.configure(
            acp_json.updated_selectors(self._updates.selectors | {category: replace(selector, current=value)}, reply)
        )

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
            words, needs_login = error_words.explain_error(str(error), error.data), error.code == AUTH_REQUIRED
            advice = f"; {self._program.login_advice}" if needs_login else ""
            rate_limit = quota_json.read_rate_limit(error.code, error.data)
            raise Declined(words + advice, needs_login, rate_limit=rate_limit) from None
