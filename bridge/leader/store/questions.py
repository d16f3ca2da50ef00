"""Questions that wait for the owner's tap, and what became of them."""

import json
from enum import StrEnum
from typing import NamedTuple

from bridge.database.connection import Tables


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
    def add(self, name: str, question: Question) -> Question:
        """Takes the name from any earlier question, which is kept so that a late tap can be explained."""
        self._db.run("UPDATE questions SET name = 'replaced ' || id WHERE name = ?", name)
        row = question._asdict() | {
            "name": name,
            "options": json.dumps(question.options),
            "changed_at": self._db.clock.time(),
        }
        del row["id"]
        sql = f"INSERT INTO questions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING id"
        return question._replace(id=self._db.value(sql, *row.values()))

    def get(self, question_id: int) -> Question | None:
        return next(iter(self._select("id = ?", question_id)), None)

    def named(self, name: str) -> Question | None:
        return next(iter(self._select("name = ?", name)), None)

    def open(self) -> list[Question]:
        return self._select("state = 'open'")

    def close(self, question_id: int, state: QuestionState, choice: int | None) -> None:
        self._db.run(
            "UPDATE questions SET state = ?, choice = ?, changed_at = ? WHERE id = ?",
            *(state.value, choice, self._db.clock.time(), question_id),
        )

    def mark_collected(self, question_id: int) -> None:
        self._db.run("UPDATE questions SET is_collected = 1 WHERE id = ?", question_id)

    def mark_all_collected(self) -> None:
        self._db.run("UPDATE questions SET is_collected = 1")

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM questions WHERE state != 'open' AND changed_at < ?", before)

    def _select(self, condition: str, *params: object) -> list[Question]:
        rows = self._db.rows(f"SELECT {', '.join(Question._fields)} FROM questions WHERE {condition}", *params)
        return [Question(*row)._replace(options=json.loads(row[5])) for row in rows]
