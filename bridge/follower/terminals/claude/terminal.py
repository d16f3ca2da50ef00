"""Turns the mod's events into any agent's, and the state machines' wishes into its calls."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.wanted_session import WantedSession
from bridge.follower.terminals.claude import plugin, tools
from bridge.follower.terminals.claude.requests import OpenRequests
from bridge.follower.terminals.desk_events import DeskPrompted, DialogChanged, SeenAtDesk, TerminalSink
from bridge.follower.terminals.live_terminal import LiveTerminal
from bridge.follower.terminals.plugin_pipe import PluginPipe, Rejected
from bridge.json_values import dig, items_at, text_at
from routing.calls import Json

NO_OUTPUT = "Done. Whatever it shows is at the desk."
SELF_STARTED = "<task-notification>"
# A command that prompts the model has begun its turn by then.
COMMAND_SECONDS = 0.5
LOOK_SECONDS = 0.7
_IN_BACKGROUND = re.compile(r"running in background with ID: (\w+)")
_LIMITS = {"five_hour": "5-hour limit", "seven_day": "Weekly limit"}


class ClaudeTerminal(LiveTerminal):
    def __init__(
        self, report: TerminalSink, mod: PluginPipe, is_left_out: Callable[[Path], bool], has_leader: Callable[[], bool]
    ) -> None:
        super().__init__(report)
        self._mod = mod
        self._requests = OpenRequests(mod, report)
        self._is_left_out = is_left_out
        self._has_leader = has_leader
        # Those that have no result yet, by the id of the subagent, which is empty for the conversation, and their own.
        self._calls: dict[tuple[str, str], events.ToolCall] = {}
        self._turn_id = ""
        # Our words that have yet to enter a turn. Until they have, to the thread the present one goes on.
        self._awaited: list[str] = []
        # The calls that were running when the phone last said stop.
        self._aborted: set[str] = set()
        self._is_stopping = False

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            listing, watching = None, tasks.create_task(self._free_dialogs_with_no_leader())
            async for name, data in self._mod.events():
                self._take(name, data)
                listing = listing or tasks.create_task(self._list_commands())
            watching.cancel()
            if listing:
                listing.cancel()
        if not plugin.is_in_place():  # Claude unloads it at once, which closes the pipe too.
            raise ThreadlineError("Threadline was uninstalled from it")

    async def prompt(self, prompt: Prompt) -> None:
        self._awaited.append(prompt.text)
        try:
            await (self._run_command(prompt.text) if prompt.text.startswith("/") else self._submit(prompt.text))
        except Rejected as rejected:
            self._give_up(prompt.text, events.TurnFailed(str(rejected)))

    async def steer(self, prompt: Prompt) -> None:
        """It is taken at once, since it enters only when the running tool is done."""
        is_taken = bool(self._turn_id) and not prompt.text.startswith("/")
        self.report(events.Steered(is_taken))
        if is_taken:
            self._awaited.append(prompt.text)
            try:
                await self._submit(prompt.text, wait=False)
            except Rejected as rejected:
                self.report(events.Warned(f"Your message did not reach the agent: {rejected}"))
                self._give_up(prompt.text, events.TurnEnded("cancelled" if self._is_stopping else "end_turn"))

    async def cancel(self) -> None:
        self._is_stopping = bool(self._turn_id or self._awaited)
        self._aborted = {each.id for each in self._calls.values() if not dig(each.input, "run_in_background")}
        self._requests.leave_to_desk(self._requests.of_turn())
        if self._turn_id:
            self._mod.tell("abort", turnId=self._turn_id)

    async def decide(self, request_id: str, option: events.Option | None) -> None:
        if request := self._requests.open.get(request_id):
            self._requests.decide(request, request.decision_for(option) if option else None)

    async def answer_form(self, request_id: str, action: events.FormAction, content: Json) -> None:
        if request := self._requests.open.get(request_id):
            decisions = {"accept": request.decision_with(content), "decline": tools.REFUSAL}
            self._requests.decide(request, decisions.get(action))

    async def warn(self, text: str) -> None:
        self._mod.tell("log", text=text)

    async def switch(self, wanted: WantedSession) -> None:
        left, problem = self.session_id, "Claude did not open it"
        try:
            await self._mod.call(
                "command", command="resume" if wanted.session_id else "clear", args=wanted.session_id or ""
            )
            await asyncio.sleep(COMMAND_SECONDS)
        except Rejected as rejected:
            problem = str(rejected)
        if self.session_id == left:
            self.stay_in_session(problem)

    async def _submit(self, text: str, *, wait: bool = True) -> None:
        await self._mod.call("submit", text=text, asUser=True, wait=wait)
        if self._turn_id and text in self._awaited:
            self._awaited.remove(text)

    async def _run_command(self, text: str) -> None:
        name, *rest = text[1:].split(maxsplit=1) or [""]
        result = await self._mod.call("command", command=name, args="".join(rest))
        await asyncio.sleep(COMMAND_SECONDS)
        if text in self._awaited:
            self.report(events.TextChunk(text_at(result, "text") or NO_OUTPUT, begins_message=True))
            self._give_up(text, events.TurnEnded("end_turn"))

    def _give_up(self, text: str, ending: events.TurnEnded | events.TurnFailed) -> None:
        """These words begin no turn."""
        with suppress(ValueError):
            self._awaited.remove(text)
            if not self._turn_id:
                self._end_turn(ending)

    async def _free_dialogs_with_no_leader(self) -> None:
        """A subagent's dialog is kept back only while the phone can answer. One miss may be a takeover."""
        misses = 0
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            is_in_vain = self._requests.of_subagents() and not await asyncio.to_thread(self._has_leader)
            misses = misses + 1 if is_in_vain else 0
            if misses > 1:
                self._requests.leave_to_desk(self._requests.of_subagents())

    async def _list_commands(self) -> None:
        with suppress(Rejected):
            listed = await self._mod.call("commands")
            self.report(events.CommandsOffered({each["name"]: each["description"] for each in listed}))

    def _take(self, name: str, data: Json) -> None:
        subagent = text_at(data, "agentId")
        match name, data:
            case "session", {"id": session_id, "turns": turns, "model": model}:
                self.report(events.Configured({"model": events.Selector(model, ())}))
                if session_id != self.session_id:
                    self.open_session(session_id, is_new=not turns, can_steer=True)
            case "response" | "tool-result", {"message": message}:
                for block in items_at(message, "content"):
                    self._take_block(block, subagent)
            case "request", _:
                self._requests.add(tools.read_request(data, self._call_asked_about(data)))
            case "closed", {"request": number, "isDesks": is_desks}:
                self._requests.note_closed(number, is_desks=is_desks)
            case _ if subagent:
                pass  # Its turns are no part of the conversation.
            case "turn", {"folder": folder} if self._is_left_out(Path(folder)):  # As after /cd.
                raise ThreadlineError("the desk has gone to a folder that is left out")
            case "turn", {"turnId": turn_id, "text": text}:
                self._begin_turn(turn_id, text)
            case "complete", _ if self._turn_id:
                self._turn_id = ""
                self._end_turn(self._ending_of(data))
            case "submit", {"turnId": str(), "origin": {"kind": "composer"}, "text": text} if self._turn_id:
                self.report(DeskPrompted(text))
            case "edit", _:
                self.report(SeenAtDesk())
            case "state", {"status": status}:
                self._requests.note_screen(is_asking=status == "waiting")
                self.report(DialogChanged(status == "waiting"))
            case "measure", _:
                self._measure(data)

    def _begin_turn(self, turn_id: str, text: str) -> None:
        self._turn_id, self._requests.is_unmet = turn_id, False
        if ours := [each for each in self._awaited if each.strip() in text or each.startswith("/")]:
            self._awaited = [each for each in self._awaited if each not in ours]
            if self._is_stopping:
                self._mod.tell("abort", turnId=turn_id)
        else:
            self.report(DeskPrompted("" if text.startswith(SELF_STARTED) else text))

    def _ending_of(self, complete: Json) -> events.TurnEnded | events.TurnFailed:
        """Esc at a request leaves the turn with no answer, but is not called aborted."""
        reason, answer = complete["reason"], text_at(complete, "answer")
        if reason == "error":
            return events.TurnFailed(answer or "see the terminal", rate_limit=events.RateLimit())
        if reason == "aborted" or (self._requests.is_unmet and not answer):
            self._requests.note_escape(is_aborted=reason == "aborted")
            return events.TurnEnded("cancelled")
        return events.TurnEnded("refusal" if reason == "refusal" else "end_turn")

    def _end_turn(self, ending: events.TurnEnded | events.TurnFailed) -> None:
        if not self._awaited:
            self._is_stopping = False
            self.report(ending)

    def _take_block(self, block: Any, subagent: str) -> None:
        match block:
            case {"type": "text", "text": text} if not subagent:
                self.report(events.TextChunk(text, begins_message=True))
            case {"type": "tool_use", "name": "TodoWrite", "input": fields}:
                if not subagent:
                    self.report(tools.read_plan(fields))
            case {"type": "tool_use", "id": call_id, "name": tool, "input": dict(fields)}:
                call = self._calls[subagent, call_id] = tools.read_call(call_id, tool, fields)
                self._show_tool(call)
            case {"type": "tool_result", "tool_use_id": call_id} if (subagent, call_id) in self._calls:
                status = "failed" if dig(block, "is_error") else "completed"
                call = self._calls.pop((subagent, call_id))
                self._end_tool(replace(call, status=status, output=tools.read_output(block), has_result=True))

    def _end_tool(self, call: events.ToolCall) -> None:
        if call.id not in self._aborted:
            self._requests.note_result(call)
            self._show_tool(call if call.kind == "execute" else replace(call, output=""))
        # An abort only moves a command to the background, where its end would begin another turn.
        elif moved := _IN_BACKGROUND.search(call.output):
            self._mod.tell("tool", tool="TaskStop", task_id=moved[1])

    def _show_tool(self, call: events.ToolCall) -> None:
        """A subagent works on between turns, where its tools have no place to show."""
        if self._turn_id:
            self.report(events.ToolChanged(call, is_new=not call.has_result))

    def _call_asked_about(self, request: Json) -> str:
        """A request does not name its call, and Claude may have changed the input, as by making a path absolute."""
        wanted = tools.read_call("", request["tool_name"], request["tool_input"])
        asked, subagent = {each.call.id for each in self._requests.open.values()}, text_at(request, "agent_id")
        calls = [call for (owner, _), call in self._calls.items() if owner == subagent and call.id not in asked]
        alike = [each for each in calls if each.title == wanted.title]
        return next((each.id for each in alike or calls if each.kind == wanted.kind), "")

    def _measure(self, data: Json) -> None:
        context = data["context"]
        self.report(events.Gauged(self.session_id, context.get("tokens"), context["window"], dig(data, "cost", "usd")))
        self.report(events.QuotaRead(tuple(map(_read_meter, items_at(data, "rateLimits")))))


def _read_meter(limit: Any) -> events.Meter:
    kind, used, resets_at = limit["kind"], limit["percentUsed"], text_at(limit, "resetsAt")
    reset = datetime.fromisoformat(resets_at).timestamp() if resets_at else None
    return events.Meter(kind, "", _LIMITS.get(kind, "Usage limit"), used, reset, is_exhausted=used >= 100)
