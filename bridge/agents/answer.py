"""Gathers what an agent says in one turn, and words how the turn ended."""

from dataclasses import dataclass

from bridge.client.views import View
from bridge.text import redact

_CUT_SHORT = {
    "max_tokens": "The agent reached its limit of tokens.",
    "max_turn_requests": "The agent reached its limit of model calls for one turn.",
    "refusal": "The model refused to go on.",
    "cancelled": "The agent ended the turn early.",
}


@dataclass(frozen=True, slots=True)
class Answer:
    """The agent's Markdown, and what went wrong as plain text. It has at least one of the two."""

    markdown: str = ""
    problem: str = ""

    @property
    def remark(self) -> View:
        return View(f"⚠️ {well_formed(redact(self.problem))}")


class Draft:
    def __init__(self) -> None:
        self._passages: list[list[str]] = [[]]

    def add(self, text: str) -> None:
        self._passages[-1].append(text)

    def break_paragraph(self) -> None:
        """Agents put no space between what they say before a tool call and after it."""
        self._passages.append([])

    def ended(self, stop_reason: str) -> Answer:
        text = self._text()
        return Answer(text, _CUT_SHORT.get(stop_reason, "" if text else "The agent finished without an answer."))

    def failed(self, problem: str) -> Answer:
        return Answer(self._text(), problem)

    def _text(self) -> str:
        passages = ("".join(chunks).strip("\n") for chunks in self._passages)
        return well_formed("\n\n".join(passage for passage in passages if passage.strip()))


def well_formed(text: str) -> str:
    """JavaScript agents can cut a chunk in the middle of an emoji. Halves are rejoined, and strays replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
