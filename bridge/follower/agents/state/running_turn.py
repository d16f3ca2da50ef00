"""What is known of the turn that is running, and the words that take it up again after a limit."""

from typing import Literal

from msgspec import Struct, field

from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.outgoing.answer import AnswerDraft
from bridge.follower.agents.outgoing.steps import Steps
from bridge.follower.agents.recap import cut_in_middle

GO_ON = "Go on from where a limit interrupted you. The task was:\n\n"
MAX_QUOTED = 3000


class RunningTurn(Struct):
    turn: Turn
    prompt: Prompt | None = None
    # The question that must be answered before there is a prompt.
    question_id: str = ""
    session_check: Literal["due", "running", "done"] = "due"
    is_sent: bool = False
    # A command of the agent's own, or a turn whose last tool succeeded, may well end in silence.
    needs_no_words: bool = False
    was_refused: bool = False
    # The agent has ended its work after a refusal, and is to be told what to do instead.
    awaits_correction: bool = False
    # What to tell the thread once the agent has stopped. Empty until it is asked to.
    stop_notice: str = ""
    # It is stopped for a spend cap, and will go on.
    is_paused: bool = False
    is_stopped_by_owner: bool = False
    is_being_ended: bool = False
    # Whether the agent has said or done anything since it was last sent words.
    has_advanced: bool = False
    has_used_tool: bool = False
    # Whether it has already stopped itself at its limit, and been told to go on.
    is_continued: bool = False
    draft: AnswerDraft = field(default_factory=AnswerDraft)
    steps: Steps = field(default_factory=Steps)
    # The messages that have gone into it since its prompt.
    steered: list[Turn] = []
    # The prompt and those messages as the agent is given them: with transcripts, and without commands of ours.
    task: list[str] = []

    @property
    def words_to_resume(self) -> str | None:
        """None where the same prompt serves. The task is repeated, since the owner may change the session meanwhile."""
        task = "\n\n".join(self.task)
        if task.startswith(("/", GO_ON)):
            return None
        return GO_ON + cut_in_middle(task, MAX_QUOTED)

    def add_to_task(self, turns: list[Turn], prompt: Prompt) -> None:
        self.steered += turns
        self.task.append(prompt.text)

    def hear(self, part: events.TextChunk | events.SentFile) -> None:
        self.has_advanced = True
        self.draft.add(part)
        if isinstance(part, events.TextChunk):
            self.steps.hear(part.text)

    def change_tool(self, change: events.ToolChanged) -> None:
        self.steps.change_tool(change)
        if change.is_new:
            self.has_used_tool = True
            self.draft.note_tool()
        self.needs_no_words, self.has_advanced = change.call.status == "completed", True
