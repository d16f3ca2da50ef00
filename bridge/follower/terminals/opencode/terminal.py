"""Follows whichever of a terminal's sessions is at work, one turn at a time.

A plugin is not told which session the desk shows, so a switch there is known by the next prompt.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from bridge.follower.agents import events
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.wanted_session import WantedSession
from bridge.follower.terminals.desk_events import DeskPrompted, TerminalSink
from bridge.follower.terminals.keyboard import report_key_presses
from bridge.follower.terminals.live_terminal import NO_SESSION_YET, LiveTerminal
from bridge.follower.terminals.opencode import shapes
from bridge.follower.terminals.opencode.desk import Desk
from bridge.follower.terminals.opencode.work import STOPPED, Work
from bridge.follower.terminals.plugin_pipe import PluginPipe, Rejected
from bridge.json_values import count_at, dig, items_at, table, text_at
from routing.calls import Json

SESSIONS_LISTED = 20
COMPACT = "compact"


class OpenCodeTerminal(LiveTerminal):
    def __init__(self, report: TerminalSink, pipe: PluginPipe, desk: Desk) -> None:
        super().__init__(report)
        self._pipe = pipe
        self._desk = desk
        self._unread: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()
        self._sessions: dict[str, Json] = {}
        self._unprompted: set[str] = set()
        self._commands = {COMPACT: "Summarize the session"}
        self._windows: dict[tuple[str, str], int] = {}
        # By session: a prompt that OpenCode has not begun on.
        self._prompts: dict[str, Json] = {}
        self._work: Work | None = None
        # What other sessions do during that turn. The thread takes it up afterwards, so that no spend is missed.
        self._postponed: deque[tuple[str, Any]] = deque()
        self._is_busy = self._is_command_due = False
        # The phone's prompts that have had no reply, which comes when their work is done.
        self._unanswered = 0

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            keys = report_key_presses(self._desk.device, self.report)
            helpers = [tasks.create_task(each) for each in (self._follow(), keys)]
            async for event in self._pipe.events():
                self._unread.put_nowait(event)
            await asyncio.sleep(0)  # For the last events to be taken.
            for helper in helpers:
                helper.cancel()

    async def prompt(self, prompt: Prompt) -> None:
        work = self._work = self._work or self._new_work()
        # The desk may have gone elsewhere, and would not see this turn's requests.
        self._pipe.tell("POST", url="/tui/select-session", body={"sessionID": self.session_id})
        await self._send(work, prompt)

    async def steer(self, prompt: Prompt) -> None:
        """If OpenCode has just finished, it goes on, and to the thread that is still one turn."""
        work = self._work
        self.report(events.Steered(is_taken=work is not None))
        if work:
            await self._send(work, prompt)

    async def cancel(self) -> None:
        if work := self._work:
            self._unanswered += 1
            work.ending, work.is_stopping = STOPPED, True
            await work.requests.refuse_all()
            await self._finish_call(work, "abort", {})

    async def decide(self, request_id: str, option: events.Option | None) -> None:
        if self._work and option:
            await self._work.requests.decide(request_id, option)

    async def answer_form(self, request_id: str, action: events.FormAction, content: Json) -> None:
        if self._work and action != "cancel":
            await self._work.requests.answer_form(request_id, content if action == "accept" else None)

    async def warn(self, text: str) -> None:
        self._pipe.tell("POST", url="/tui/show-toast", body={"message": text, "variant": "warning"})

    async def switch(self, wanted: WantedSession) -> None:
        try:
            if wanted.session_id:
                session = await self._pipe.call("GET", url=f"/session/{wanted.session_id}")
            else:
                model = dig(self._sessions.get(self.session_id), "model")
                body = self._desk.choices | ({"model": model} if model else {})
                session = await self._pipe.call("POST", url="/session", body=body)
                self._unprompted.add(session["id"])
            await self._pipe.call("POST", url="/tui/select-session", body={"sessionID": session["id"]})
        except Rejected as refusal:
            self.stay_in_session(str(refusal))
            return
        if self._work:
            self.stay_in_session("the desk has just begun a turn")
        else:
            self._open(session)

    async def list_sessions(self) -> None:
        listed = (events.Option(each["id"], text_at(each, "title")) for each in await self._latest_sessions())
        self.report(events.SessionsListed(tuple(listed)))

    async def _send(self, work: Work, prompt: Prompt) -> None:
        self._unanswered += 1
        choices = shapes.prompt_choices(self._sessions.get(self.session_id))
        word, *arguments = prompt.text.split(maxsplit=1) or [""]
        if not (word.startswith("/") and word[1:] in self._commands):
            await self._finish_call(work, "message", choices | {"parts": shapes.prompt_parts(prompt)})
        elif word[1:] == COMPACT:
            await self._finish_call(work, "summarize", table(choices, "model"))
        else:
            self._is_command_due = True
            model = {"model": "/".join(choices["model"].values())} if "model" in choices else {}
            await self._finish_call(
                work, "command", choices | model | {"command": word[1:], "arguments": "".join(arguments)}
            )
            self._is_command_due = False

    async def _finish_call(self, work: Work, action: str, body: Json) -> None:
        try:
            await self._pipe.call("POST", url=f"/session/{self.session_id}/{action}", body=body)
        except Rejected as refusal:
            if work.ending == events.TurnEnded("end_turn"):  # An event says more of the cause.
                work.ending = events.TurnFailed(str(refusal))
        # Behind the events that came before it.
        self._unread.put_nowait(("answered", None))

    async def _follow(self) -> None:
        while True:
            event, data = await self._unread.get()
            if event == "ready":
                await self._open_first()
            elif event == "answered":
                self._unanswered -= 1
            else:
                await self._take(event, data)
            while self._end_if_over():
                postponed, self._postponed = self._postponed, deque()
                for each in postponed:
                    await self._take(*each)

    async def _take(self, event: str, data: Any) -> None:
        if event in ("session.created", "session.updated"):
            self._note_session(data["info"], is_new=event == "session.created")
        elif event == "server.instance.disposed":  # It has reloaded its settings, which ends all work.
            self._is_busy = False
        elif not (root := await self._root_of(text_at(data, "sessionID"))):
            pass
        elif self._work and root != self.session_id:
            if event != "message.part.delta":  # The whole text follows.
                self._postponed.append((event, data))
        else:
            if data["sessionID"] == root:
                self._take_turn_news(event, data)
            if self._work:
                self._work.take(event, data)

    def _take_turn_news(self, event: str, data: Any) -> None:
        session_id = data["sessionID"]
        match event, dig(data, "status", "type"):
            case "prompt", _ if shapes.is_from_phone(data) or self._is_command_due:
                self._is_command_due = False
            case "prompt", _ if self._work:
                self.report(DeskPrompted(shapes.typed_words(data)))
            case "prompt", _:
                self._prompts[session_id] = data
            case "session.status", "idle":
                self._is_busy = False
            case "session.status", _:
                if not self._work:
                    self._begin_at_desk(session_id, self._prompts.pop(session_id, {}))
                elif self._work.is_stopping and not self._is_busy:  # The abort came before there was work to stop.
                    self._pipe.tell("POST", url=f"/session/{session_id}/abort")
                self._is_busy = True

    def _begin_at_desk(self, session_id: str, message: Json) -> None:
        if session_id != self.session_id:
            created = dig(message, "time", "created")
            self._open(self._sessions[session_id], since=created and created / 1000)
        self._work = self._new_work()
        self.report(DeskPrompted(shapes.typed_words(message)))

    def _new_work(self) -> Work:
        self._unprompted.discard(self.session_id)
        return Work(self.report, self._pipe, self.session_id, self._windows)

    def _end_if_over(self) -> bool:
        if not (work := self._work) or self._is_busy or self._unanswered:
            return False
        self._work = None
        work.requests.withdraw_all()
        self.report(work.ending)
        return True

    async def _open_first(self) -> None:
        session = None
        with suppress(Rejected):
            for each in await self._pipe.call("GET", url="/command"):
                self._commands[each["name"]] = text_at(each, "description")
            for provider in items_at(await self._pipe.call("GET", url="/config/providers"), "providers"):
                for name, model in table(provider, "models").items():
                    self._windows[provider["id"], name] = count_at(dig(model, "limit"), "context") or 0
        with suppress(Rejected):
            if self._desk.session_id:
                session = await self._pipe.call("GET", url=f"/session/{self._desk.session_id}")
            elif self._desk.continues:
                session = next(iter(await self._latest_sessions()), None)
        if session:
            self._open(session)
        else:
            self.open_session(NO_SESSION_YET, is_new=True, can_steer=True)
        self.report(events.CommandsOffered(self._commands))

    def _open(self, session: Json, since: float | None = None) -> None:
        self.open_session(session["id"], is_new=session["id"] in self._unprompted, can_steer=True, since=since)
        self._note_session(session, is_new=False)

    def _note_session(self, session: Json, *, is_new: bool) -> None:
        self._sessions[session["id"]] = session
        if is_new:
            self._unprompted.add(session["id"])
        if session["id"] == self.session_id:
            self.report(shapes.read_selectors(session))

    async def _root_of(self, session_id: str) -> str:
        """The session itself, unless it is a subagent's. Empty for none, or one that has been deleted."""
        if session_id and session_id not in self._sessions:
            try:
                self._sessions[session_id] = await self._pipe.call("GET", url=f"/session/{session_id}")
            except Rejected:
                return ""
        parent = text_at(self._sessions.get(session_id), "parentID")
        return await self._root_of(parent) if parent else session_id

    async def _latest_sessions(self) -> list[Json]:
        with suppress(Rejected):
            return list(await self._pipe.call("GET", url="/session", query={"roots": True, "limit": SESSIONS_LISTED}))
        return []
