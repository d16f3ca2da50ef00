"""Questions that wait for the owner's tap, and what became of them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import msgspec

from bridge.database.tables import SqlTable, Tables
from routing.calls import ApiCall


class QuestionState(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"


class Question(NamedTuple):
    id: int
    seat_id: int
    asker: str
    generation: str | None
    key_id: int | None
    options: list[str]
    # A digest of what the owner is shown. None for one that was withdrawn before it was asked.
    wording: str | None = None
    expires_at: float | None = None
    state: str = QuestionState.OPEN.value
    choice: int | None = None
    # Whether an asker has been given the verdict.
    is_collected: bool = False
    changed_at: float = 0.0
    # A menu, for which nothing waits.
    is_optional: bool = False
    own_id: str = ""
    summary: str | None = None
    toggles: int = 0
    # The toggles that are on.
    picked: Sequence[int] = ()
    typed_answer: str | None = None
    # Whether a copy of it is on its way to the thread.
    is_posting: bool = False
    # The chat and id of each message of the copy that the thread shows.
    messages: Sequence[Sequence[int]] = ()
    # What became of it, in words.
    outcome: str = ""


class QuestionTable(Tables):
    _questions = SqlTable("questions", json_columns=("options", "picked", "messages"))

    def add(self, name: str, question: Question) -> Question:
        """Takes the name from any earlier question, which is kept so that a late tap can be explained."""
        self._db.run("UPDATE questions SET name = 'replaced ' || id WHERE name = ?", name)
        row = question._asdict() | {"id": None, "name": name, "changed_at": self._db.clock.time()}
        return question._replace(id=self._questions.insert(**row))

    def get(self, question_id: int) -> Question | None:
        return self._questions.where(id=question_id).first(Question)

    def named(self, name: str) -> Question | None:
        return self._questions.where(name=name).first(Question)

    def open(self) -> list[Question]:
        return self._questions.where("state = 'open'").all(Question)

    def posting(self) -> list[Question]:
        """Asked at every tick, when there is seldom any."""
        ids = self._db.column("SELECT id FROM questions WHERE is_posting")
        return [question for each in ids if (question := self.get(each))]

    def open_at(self, seat_id: int) -> list[Question]:
        """Oldest first. Asked with every message."""
        ids = self._db.column("SELECT id FROM questions WHERE state = 'open' AND seat_id = ? ORDER BY id", seat_id)
        return [question for each in ids if (question := self.get(each))]

    def parts(self, question_id: int) -> list[ApiCall]:
        encoded = self._db.value("SELECT parts FROM questions WHERE id = ?", question_id)
        return msgspec.json.decode(encoded, type=list[ApiCall])

    def set_parts(self, question_id: int, parts: list[ApiCall]) -> None:
        self._questions.where(id=question_id).update(parts=msgspec.json.encode(parts).decode())

    def save_display(self, question: Question) -> None:
        self._questions.where(id=question.id).update(
            picked=question.picked, is_posting=question.is_posting, messages=question.messages
        )

    def close(self, question_id: int, state: QuestionState, choice: int | None, outcome: str) -> None:
        closed = {"state": state, "choice": choice, "outcome": outcome, "parts": "[]"}
        self._questions.where(id=question_id).update(**closed, changed_at=self._db.clock.time())

    def mark_collected(self, question_id: int) -> None:
        self._questions.where(id=question_id).update(is_collected=True)

    def mark_all_collected(self) -> None:
        self._questions.update(is_collected=True)

    def prune(self, before: float) -> None:
        self._questions.where("state != 'open' AND changed_at < ?", before).delete()
