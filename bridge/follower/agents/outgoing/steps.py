"""What the agent has done in one turn: its plan, its tools and what they printed."""

import time
from typing import Literal

from msgspec import Struct

from bridge.follower.agents import events

# Only the latest are ever shown.
MAX_STEPS = 60

# A command only `ran` if nothing says whether it succeeded.
StepState = Literal["running", "waiting", "done", "ran", "failed", "refused", "stopped"]
_STATES: dict[str, StepState] = {"completed": "done", "failed": "failed"}


class Step(Struct):
    call: events.ToolCall
    state: StepState = "running"

    @property
    def is_open(self) -> bool:
        return self.state in ("running", "waiting")


class Steps:
    def __init__(self) -> None:
        self.began_at = time.time()
        self.plan: tuple[tuple[str, str], ...] = ()
        self.count = 0
        # Whether it has said anything since its last tool began.
        self.is_writing = False
        self._steps: dict[str, Step] = {}

    @property
    def latest(self) -> list[Step]:
        return list(self._steps.values())

    @property
    def commands_with_output(self) -> list[Step]:
        return [step for step in self._steps.values() if step.call.output.strip() and step.state != "refused"]

    def hear(self, text: str) -> None:
        self.is_writing = self.is_writing or bool(text.strip())

    def change_tool(self, change: events.ToolChanged) -> None:
        if change.is_new or change.call.id in self._steps:
            step = self._step_for(change.call)
            # Agents report a tool that was refused as one that failed.
            if step.state != "refused":
                step.state = _STATES.get(change.call.status, step.state)
            if step.state == "done" and change.call.kind == "execute" and not change.call.has_result:
                step.state = "ran"

    def note_permission(self, news: events.ToolPermission) -> None:
        step = self._step_for(news.call)
        if step.is_open or "refused" in (news.state, step.state):
            step.state = "running" if news.state == "allowed" else news.state

    def end(self) -> None:
        for step in self._steps.values():
            if step.is_open:
                step.state = "stopped"

    def _step_for(self, call: events.ToolCall) -> Step:
        if call.id not in self._steps:
            self.count, self.is_writing = self.count + 1, False
            self._steps[call.id] = Step(call)
            if len(self._steps) > MAX_STEPS:
                del self._steps[next(iter(self._steps))]
        step = self._steps[call.id]
        step.call = call
        return step
