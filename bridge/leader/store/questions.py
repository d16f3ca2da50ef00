"""Questions that wait for the owner's tap, and what became of them."""

from enum import StrEnum
from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables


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


class QuestionTable(Tables):
    _questions = SqlTable("questions", json_columns=("options",))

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

    def close(self, question_id: int, state: QuestionState, choice: int | None) -> None:
        self._questions.where(id=question_id).update(state=state, choice=choice, changed_at=self._db.clock.time())

    def mark_collected(self, question_id: int) -> None:
        self._questions.where(id=question_id).update(is_collected=True)

    def mark_all_collected(self) -> None:
        self._questions.update(is_collected=True)

    def prune(self, before: float) -> None:
        self._questions.where("state != 'open' AND changed_at < ?", before).delete()
