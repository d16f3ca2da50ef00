"""Gathers what an agent says and sends in one turn, and words how the turn ended."""

from itertools import pairwise

from msgspec import Struct, structs

from bridge.follower.agents.events import SentFile, TextChunk
from bridge.text import plural
from routing.utf16 import well_formed

# Each file is a message. A tool may make dozens of pictures, as a browser does, and the last show the result.
MAX_FILES = 20
MAX_TOOL_FILES = 5
MAX_ANSWER = 32 * 2**20
# Words this short after a last tool may be a mere sign-off, and the result the long passage before it.
SIGN_OFF_LENGTH = 120
LONG_PASSAGE = 600
# The last few characters of a sentence may match those of an error by chance.
MIN_ECHO = 20
DONE = "✅ Done."
NO_ANSWER = "⚠️ The agent finished without an answer."
_CUT_SHORT = {
    "max_tokens": "⚠️ The agent reached its limit of tokens.",
    "max_turn_requests": "⚠️ The agent reached its limit of model calls for one turn.",
    "refusal": "⚠️ The model refused to go on.",
    "cancelled": "⚠️ The agent ended the turn early.",
}


class Answer(Struct, frozen=True):
    """The agent's Markdown and files, and what went wrong as plain text. A turn's has Markdown or a problem."""

    markdown: str = ""
    problem: str = ""
    retryable: bool = False
    files: tuple[SentFile, ...] = ()
    # The turn is to run again when a spend cap allows, with these words or else with the same prompt.
    is_paused: bool = False
    resume_with: str | None = None
    # It is paused for the subscription's quota. `problem` is then HTML, or empty if there is nothing new to say.
    is_at_quota: bool = False
    # What it said on the way to `markdown`.
    narration: str = ""
    is_stopped: bool = False
    # Whether the owner has anything to come back for.
    rings: bool = True


class AnswerDraft:
    def __init__(self) -> None:
        # Of the text and the files together.
        self.length = 0
        self._passages: list[list[str]] = [[]]
        # Where each stretch of passages between two tool calls begins.
        self._starts = [0]
        self._files: list[SentFile] = []
        self._files_left_out = 0

    @property
    def is_empty(self) -> bool:
        return not (self._files or self.text())

    def add(self, part: TextChunk | SentFile) -> None:
        if isinstance(part, SentFile):
            self._add_file(part)
            return
        if part.begins_message or part.stands_alone:
            self.break_paragraph()
        self.length += len(part.text)
        self._passages[-1].append(part.text)
        if part.stands_alone:
            self.break_paragraph()

    def take_back(self, error: str) -> None:
        """An agent may say its error before it reports it, and once is enough."""
        chunks = self._passages[-1]
        last = chunks[-1].strip() if chunks else ""
        if last and error.endswith(last) and (len(chunks) == 1 or len(last) >= MIN_ECHO):
            self.length -= len(chunks.pop())

    def break_paragraph(self) -> None:
        """Agents put no space between what they say before a tool call and after it."""
        if self._passages[-1]:
            self._passages.append([])

    def note_tool(self) -> None:
        self.break_paragraph()
        if self._starts[-1] != len(self._passages) - 1:
            self._starts.append(len(self._passages) - 1)

    def ended(self, stop_reason: str, *, needs_no_words: bool) -> Answer:
        if problem := _CUT_SHORT.get(stop_reason):
            return self.answer(problem)
        if self.is_empty and not needs_no_words:
            return self.answer(NO_ANSWER)
        answer = self.answer()
        return structs.replace(answer, markdown=answer.markdown or DONE)

    def answer(self, problem: str = "", *, retryable: bool = False) -> Answer:
        """The result is what the agent said after its last tool."""
        bounds = pairwise([*self._starts, len(self._passages)])
        stretches = [text for start, end in bounds if (text := _joined(self._passages[start:end]))]
        is_signed_off = (
            len(stretches) > 1 and len(stretches[-1]) < SIGN_OFF_LENGTH and len(stretches[-2]) > LONG_PASSAGE
        )
        first = -2 if is_signed_off else -1
        text, narration = "\n\n".join(stretches[first:]), "\n\n".join(stretches[:first])
        if self._files_left_out:
            text = f"{text}\n\n(Only the latest files are sent. Left out: {plural(self._files_left_out, 'file')}.)"
        return Answer(text.lstrip("\n"), problem, retryable, tuple(self._files), narration=narration)

    def text(self) -> str:
        return _joined(self._passages)

    def _add_file(self, file: SentFile) -> None:
        """An agent may repeat a tool's content in each update, and again in a message."""
        self.break_paragraph()
        if any(each.content == file.content for each in self._files):
            return
        self._files.append(file)
        self.length += len(file.content)
        alike = [each for each in self._files if each.is_from_tool == file.is_from_tool]
        if len(alike) > (MAX_TOOL_FILES if file.is_from_tool else MAX_FILES):
            self._files.remove(alike[0])
            self.length -= len(alike[0].content)
            self._files_left_out += 1


def _joined(passages: list[list[str]]) -> str:
    texts = ("".join(chunks).strip("\n") for chunks in passages)
    return well_formed("\n\n".join(text for text in texts if text.strip()))
