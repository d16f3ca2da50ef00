"""What the agent says with no turn running, as when a background task ends. Each piece of work is one message."""

from bridge.follower.agents import events
from bridge.follower.agents.outgoing.answer import MAX_ANSWER, AnswerDraft
from bridge.follower.agents.state.ports import Effects, QuietDue

# Most agents do not mark the end of such work, so a pause this long is taken for it.
QUIET_SECONDS = 1.0
# The same for an agent that is known to be at work still.
PATIENT_SECONDS = 60.0


class Asides:
    def __init__(self, effects: Effects) -> None:
        # The result that was last relayed, until the owner next prompts.
        self.last_said = ""
        self._effects = effects
        self._draft = AnswerDraft()
        self._is_awake = False
        self._running_tools: set[str] = set()
        self._changes = 0

    @property
    def is_at_work(self) -> bool:
        return self._is_awake or self._draft.length > 0

    def wake(self) -> None:
        self._is_awake = True
        self._wait_for_quiet()

    def hear(self, part: events.TextChunk | events.SentFile) -> None:
        if self._draft.length < MAX_ANSWER:
            self._draft.add(part)
            self._wait_for_quiet()

    def change_tool(self, change: events.ToolChanged) -> None:
        if change.is_new:
            self._draft.note_tool()
            self._running_tools.add(change.call.id)
        if change.call.is_over:
            self._running_tools.discard(change.call.id)
        self._wait_for_quiet()

    def relay_if_quiet(self, due: QuietDue) -> None:
        if due.changes == self._changes:
            self.relay()

    def relay(self) -> None:
        draft, self._draft, self._is_awake = self._draft, AnswerDraft(), False
        self._running_tools.clear()
        if not draft.is_empty:
            self._effects.relay(answer := draft.answer())
            self.last_said = answer.markdown

    def _wait_for_quiet(self) -> None:
        self._changes += 1
        seconds = PATIENT_SECONDS if self._is_awake or self._running_tools else QUIET_SECONDS
        self._effects.remind(seconds, QuietDue(self._changes))
