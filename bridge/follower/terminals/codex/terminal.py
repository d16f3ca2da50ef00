"""Follows one Codex terminal from thread to thread, and through the restarts of the daemon."""

import asyncio
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped]

from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.agents.acp.acp_json import IMAGE_TYPES
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.terminals.codex.asking import IMPLEMENT, Request
from bridge.follower.terminals.codex.daemon import AWAY, RECONNECT_SECONDS, Daemon, DaemonAway, DaemonError, connect
from bridge.follower.terminals.codex.processes import Desk
from bridge.follower.terminals.codex.threads import Arrivals, Thread, terminal_of
from bridge.follower.terminals.codex.turns import OWN_MARK, TurnReader
from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.keyboard import report_key_presses
from bridge.follower.terminals.live_terminal import LiveTerminal
from bridge.json_values import dig, items_at, text_at
from routing.calls import Json

LOOK_SECONDS = 0.5
# A thread cannot be joined until its first prompt is on disk, which is a moment after that turn has begun.
JOIN_PAUSE_SECONDS, JOIN_SECONDS = 0.05, 10.0
# It takes a moment to hear of a thread, so what it did this long before is shown and counted too.
RECENT_SECONDS = 3.0
TURNS_READ = 3
# What Codex's own dialog sends.
IMPLEMENT_PROMPT = "Implement the plan."
LEFT = "the desk has gone to another session, and this one works on unseen"


class CodexTerminal(LiveTerminal):
    def __init__(self, report: TerminalSink, socket: Path, desk: Desk, first_thread: str) -> None:
        super().__init__(report)
        self._socket, self._desk, self._folder = socket, desk, Path.cwd()
        self._daemon: Daemon | None = None
        self._arrivals = Arrivals()
        self._turns = TurnReader(report, first_thread)
        self._subagents: set[str] = set()
        self._is_joined = False
        self._join_until = 0.0
        self._since: float = psutil.Process().create_time() - RECENT_SECONDS
        # The model, and the effort outside Plan mode.
        self._settings: Json = {}
        # Held while a turn is being started, so that no news of it comes before its id.
        self._in_order = asyncio.Lock()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            keys = tasks.create_task(report_key_presses(self._desk.device, self.report))
            await self._stay_connected()
            keys.cancel()

    async def prompt(self, prompt: Prompt) -> None:
        await self._start_turn(prompt)

    async def steer(self, prompt: Prompt) -> None:
        is_taken: bool | None = False
        async with self._in_order:
            if self._turns.plan:  # They are words about the plan, and become the next turn.
                self._turns.end(events.TurnEnded("end_turn"))
            elif turn_id := self._turns.turn_id:
                try:
                    await self._call("turn/steer", expectedTurnId=turn_id, **_as_message(prompt))
                    is_taken = True
                except DaemonError as error:
                    is_taken = None if isinstance(error, DaemonAway) else False
            self.report(events.Steered(is_taken))

    async def cancel(self) -> None:
        """An interrupted turn's commands would run on in the background."""
        async with self._in_order:
            if self._turns.plan:
                self._turns.end(events.TurnEnded("cancelled"))
            turn_id, calls = self._turns.turn_id, self._turns.calls
        if not turn_id:
            return
        with suppress(DaemonError):
            await self._call("turn/interrupt", turnId=turn_id)
            for command in items_at(await self._call("thread/backgroundTerminals/list"), "data"):
                if text_at(command, "itemId") in calls:
                    await self._call("thread/backgroundTerminals/terminate", processId=dig(command, "processId"))

    async def decide(self, request_id: str, option: events.Option | None) -> None:
        if self._turns.plan and self._turns.plan.id == request_id:
            await self._decide_plan(option)
        elif (request := self._turns.requests.pop(request_id, None)) and option:
            self._turns.note_answer(request, is_allowed="reject" not in option.kind)
            await self._reply(request, request.replies[option.id])

    async def answer_form(self, request_id: str, action: events.FormAction, content: Json) -> None:
        if (request := self._turns.requests.pop(request_id, None)) and action != "cancel":
            await self._reply(request, request.reply_to_form(action, content))

    async def _stay_connected(self) -> None:
        while self._desk.is_open:
            try:
                async with connect(self._socket) as self._daemon:
                    await self._follow(self._daemon)
                    return
            except DaemonError:
                self._daemon, self._is_joined = None, False
                self._turns.break_off(AWAY)
                await asyncio.sleep(RECONNECT_SECONDS)

    async def _follow(self, daemon: Daemon) -> None:
        """A turn outlives its terminal, and is followed to its end. Nobody else could answer or stop it."""
        loaded = await self._arrivals.already_loaded(daemon)
        if self.session_id:
            for thread in loaded:
                await self._take_arrival(daemon, thread)
        elif first := next((each for each in loaded if each.id == self._turns.thread_id), None):
            self._open(first)
        else:
            return
        self._join_until = time.monotonic() + JOIN_SECONDS
        while self._desk.is_open or (self._turns.turn_id and self._is_joined):
            is_joining = not self._is_joined and time.monotonic() < self._join_until
            message = await daemon.next_message(JOIN_PAUSE_SECONDS if is_joining else LOOK_SECONDS)
            async with self._in_order:
                if arrived := await self._arrivals.take(daemon, message):
                    await self._take_arrival(daemon, arrived)
                self._take(message)
                if is_joining:
                    await self._join(daemon)

    async def _take_arrival(self, daemon: Daemon, thread: Thread) -> None:
        if thread.is_subagent and thread.session_id == self.session_id:
            self._subagents.add(thread.id)
        elif thread.is_subagent:
            await daemon.try_call("thread/unsubscribe", threadId=thread.id)
        elif thread.id != self.session_id and await terminal_of(daemon, thread) == self._desk.pid:
            if thread.folder != self._folder:
                raise ThreadlineError("the desk has gone to a session in another folder")
            self._turns.break_off(LEFT)
            for left in (self.session_id, *self._subagents):
                await daemon.try_call("thread/unsubscribe", threadId=left)
            self._since = time.time() - RECENT_SECONDS
            self._open(thread)

    def _open(self, thread: Thread) -> None:
        self._turns, self._subagents, self._is_joined = TurnReader(self.report, thread.id), set(), False
        self._join_until = time.monotonic() + JOIN_SECONDS
        self.open_session(thread.id, is_new=thread.is_new, can_steer=True, since=self._since)
        self._configure({"mode": "default", "settings": {"model": thread.model, "reasoning_effort": thread.effort}})

    async def _join(self, daemon: Daemon) -> None:
        """Never a thread that is not loaded, which this would load without its terminal's settings."""
        if self.session_id not in items_at(await daemon.call("thread/loaded/list"), "data"):
            return
        page = {"limit": TURNS_READ, "itemsView": "full"}
        joined = await daemon.try_call(
            "thread/resume", threadId=self.session_id, excludeTurns=True, initialTurnsPage=page
        )
        if joined:
            self._is_joined = True
            self._configure(dig(joined, "collaborationMode"))
            self._turns.catch_up(items_at(dig(joined, "initialTurnsPage"), "data")[::-1], self._since)

    def _take(self, message: Json) -> None:
        params = dig(message, "params")
        thread_id = text_at(params, "threadId")
        if thread_id == self.session_id:
            match message["method"]:
                case "thread/status/changed" if dig(params, "status", "type") == "notLoaded":
                    self._is_joined = False
                case "thread/status/changed":
                    self._join_until = time.monotonic() + JOIN_SECONDS
                case "thread/settings/updated":
                    self._configure(dig(params, "threadSettings", "collaborationMode"))
        if thread_id == self.session_id or thread_id in self._subagents:
            self._turns.take(message)

    def _configure(self, collaboration: Any) -> None:
        if not (mode := text_at(collaboration, "mode")):
            return
        self._settings["model"] = model = text_at(dig(collaboration, "settings"), "model")
        if mode == "default":
            self._settings["reasoning_effort"] = dig(collaboration, "settings", "reasoning_effort")
        self.report(events.Configured({"model": events.Selector(model, ()), "mode": events.Selector(mode, ())}))

    async def _decide_plan(self, option: events.Option | None) -> None:
        self._turns.plan = None
        if option == IMPLEMENT:
            mode = {"mode": "default", "settings": self._settings}
            await self._start_turn(Prompt(IMPLEMENT_PROMPT), collaborationMode=mode)
        else:
            self._turns.end(events.TurnEnded("end_turn"))

    async def _start_turn(self, prompt: Prompt, **settings: object) -> None:
        async with self._in_order:
            try:
                started = await self._call("turn/start", **_as_message(prompt), **settings)
                self._turns.begin_phones_turn(text_at(dig(started, "turn"), "id"))
            except DaemonError as error:
                self._turns.begin_phones_turn("")
                self._turns.end(events.TurnFailed(str(error)))

    async def _reply(self, request: Request, result: Json) -> None:
        if self._daemon:
            with suppress(DaemonAway):
                await self._daemon.send({"id": request.rpc_id, "result": result})

    async def _call(self, method: str, **params: object) -> Any:
        if not self._daemon:
            raise DaemonAway
        return await self._daemon.call(method, threadId=self.session_id, **params)


def _as_message(prompt: Prompt) -> Json:
    pictures = [
        {"type": "localImage", "path": str(each.path)} for each in prompt.files if each.mime_type in IMAGE_TYPES
    ]
    return {
        "input": [{"type": "text", "text": prompt.text}, *pictures],
        "clientUserMessageId": OWN_MARK + secrets.token_hex(8),
    }
