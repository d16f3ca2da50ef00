"""Gives what the agent says and does to the running turn, or else to the asides, and always to the card."""

from bridge.follower.agents import events
from bridge.follower.agents.outgoing.answer import MAX_ANSWER
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Effects
from bridge.follower.agents.state.turn import TurnRunner
from bridge.text import one_line
from routing.utf16 import well_formed

MAX_WARNINGS = 20
MAX_WARNING_LENGTH = 500


class Listener:
    def __init__(self, effects: Effects, lifecycle: Lifecycle, turns: TurnRunner) -> None:
        self._effects = effects
        self._turns = turns
        self._lifecycle = lifecycle

    def hear(self, part: events.TextChunk | events.SentFile) -> None:
        self._turns.conversation.rewinder.move_on(None)
        if isinstance(part, events.TextChunk):
            self._turns.card_rows.say(part.text)
        if not (work := self._turns.sent_work):
            self._turns.asides.hear(part)
        elif work.draft.length < MAX_ANSWER:
            work.hear(part)
        else:
            self._turns.stop(f"⏹ Stopped: the answer grew past {MAX_ANSWER // 2**20} MiB.")

    def change_tool(self, change: events.ToolChanged) -> None:
        self._turns.conversation.rewinder.move_on(None)
        self._turns.card_rows.change_tool(change)
        (self._turns.sent_work or self._turns.asides).change_tool(change)

    def note_permission(self, news: events.ToolPermission) -> None:
        self._turns.card_rows.note_permission(news)
        if work := self._turns.sent_work:
            work.steps.note_permission(news)

    def plan(self, plan: events.Planned) -> None:
        self._turns.card_rows.plan(plan)
        if work := self._turns.sent_work:
            work.steps.plan = plan.steps

    def wake(self) -> None:
        if not self._turns.sent_work:
            self._turns.asides.wake()

    def warn(self, text: str) -> None:
        """An adapter may repeat itself at every turn, and at every start."""
        warnings, line = self._lifecycle.memory.warnings, one_line(well_formed(text), MAX_WARNING_LENGTH)
        if line and line not in warnings and len(warnings) < MAX_WARNINGS:
            warnings.append(line)
            self._lifecycle.save()
            self._effects.notify(f"ℹ️ {line}")
