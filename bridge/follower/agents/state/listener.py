"""Gives what the agent says and does to the running turn, or else to the asides, and always to the card."""

from bridge.follower.agents import events
from bridge.follower.agents.outgoing.answer import MAX_ANSWER
from bridge.follower.agents.state.ports import Effects
from bridge.follower.agents.state.turn import TurnRunner
from bridge.text import one_line

MAX_WARNINGS = 20
MAX_WARNING_LENGTH = 500


class Listener:
    def __init__(self, effects: Effects, turns: TurnRunner) -> None:
        self._effects = effects
        self._turns = turns
        self._warnings: set[str] = set()

    def hear(self, part: events.TextChunk | events.SentFile) -> None:
        if isinstance(part, events.TextChunk):
            self._turns.card_rows.say(part.text)
        if not (work := self._turns.sent_work):
            self._turns.asides.hear(part)
        elif work.draft.length < MAX_ANSWER:
            work.hear(part)
        else:
            self._turns.stop(f"⏹ Stopped: the answer grew past {MAX_ANSWER // 2**20} MiB.")

    def change_tool(self, change: events.ToolChanged) -> None:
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
        """An adapter may repeat itself at every turn."""
        if text and text not in self._warnings and len(self._warnings) < MAX_WARNINGS:
            self._warnings.add(text)
            self._effects.notify(f"ℹ️ {one_line(text, MAX_WARNING_LENGTH)}")
