"""Gathers what an agent says in one turn, and words how the turn ended."""

from dataclasses import dataclass

from bridge.text import well_formed

_CUT_SHORT = {
    "max_tokens": "⚠️ The agent reached its limit of tokens.",
    "max_turn_requests": "⚠️ The agent reached its limit of model calls for one turn.",
    "refusal": "⚠️ The model refused to go on.",
    "cancelled": "⚠️ The agent ended the turn early.",
}


@dataclass(frozen=True, slots=True)
class Answer:
    """The agent's Markdown, and what went wrong as plain text. It has at least one of the two."""

    markdown: str = ""
    problem: str = ""
    retryable: bool = False


class Draft:
    def __init__(self) -> None:
        self.length = 0
        self._passages: list[list[str]] = [[]]

    def add(self, text: str) -> None:
        self.length += len(text)
        self._passages[-1].append(text)

    def break_paragraph(self) -> None:
        """Agents put no space between what they say before a tool call and after it."""
        if self._passages[-1]:
            self._passages.append([])

    def ended(self, stop_reason: str) -> Answer:
        text = self.text()
        return Answer(text, _CUT_SHORT.get(stop_reason, "" if text else "⚠️ The agent finished without an answer."))

    def cut_short(self, problem: str, *, retryable: bool = False) -> Answer:
        return Answer(self.text(), problem, retryable)

    def text(self) -> str:
        passages = ("".join(chunks).strip("\n") for chunks in self._passages)
        return well_formed("\n\n".join(passage for passage in passages if passage.strip()))
