"""What is remembered of each turn, and the notes that go to the agent with its next prompt."""

from msgspec.structs import replace

from bridge.follower.agents import recap
from bridge.follower.agents.events import Speaker
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Effects, TakeBack
from bridge.follower.agents.state.rewinding import Rewinder
from bridge.follower.agents.state.running_turn import GO_ON, RunningTurn
from routing.commands import is_agent_command


class Conversation:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        self.rewinder = Rewinder(effects, lifecycle)
        self._lifecycle = lifecycle
        # The notes that went with the running turn. None until its prompt is sent.
        self._told: list[str] | None = None

    def begin_prompt(self, work: RunningTurn, prompt: Prompt) -> Prompt:
        """Returns what to send. Words before a command would make it none, so notes wait for the next prompt."""
        told = self._told or []
        notes = [] if told or is_agent_command(prompt.text) else list(self._lifecycle.memory.notes)
        self._told = told or notes
        self.rewinder.begin_turn(work.turn.id, notes)
        return replace(prompt, text=recap.with_notes(notes, prompt.text))

    def begin_at_desk(self, work: RunningTurn) -> None:
        """Its prompt has gone without the notes."""
        self._told = []
        self.rewinder.begin_turn(work.turn.id, [])

    def end_turn(self, work: RunningTurn, answer: Answer) -> None:
        told, self._told = self._told, None
        if told is None:
            return
        self.rewinder.end_turn()
        # A prompt that the model never answered may not have been kept, and is sent again with its notes.
        if answer.markdown or work.has_used_tool or not (answer.problem or answer.is_paused):
            self._lifecycle.memory.drop_notes(told)
            for words in work.task:
                self._note("user", "" if words.startswith(GO_ON) else words)
            self._note("agent", answer.markdown)
        self._lifecycle.save()

    def take_back(self, request: TakeBack, *, is_free: bool) -> None:
        self._note("threadline", request.words)
        self.rewinder.take_back(request, is_free=is_free)

    def _note(self, speaker: Speaker, text: str) -> None:
        memory = self._lifecycle.own_memory
        memory.remarks = recap.with_remark(memory.remarks, speaker, text)
