"""Questions that wait for the owner's tap, and what became of them."""

import json
import time
from enum import StrEnum
from typing import NamedTuple

from bridge.store.database import Tables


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
    expires_at: float | None
    state: str
    choice: int | None


class Questions(Tables):
    def add(self, name: str, question: Question) -> Question:
        question_id = self._db.value(
            f"INSERT INTO questions ({', '.join(Question._fields[1:])}, name, changed_at)"
            f" VALUES ({', '.join('?' * 10)}) RETURNING id",
            *(*question[1:5], json.dumps(question.options), *question[6:], name, time.time()),
        )
        return question._replace(id=question_id)

    def get(self, question_id: int) -> Question | None:
        return next(iter(self._select("id = ?", question_id)), None)

    def named(self, name: str) -> Question | None:
        return next(iter(self._select("name = ?", name)), None)

    def open(self) -> list[Question]:
        return self._select("state = 'open'")

    def close(self, question_id: int, state: QuestionState, choice: int | None) -> None:
        self._db.run(
            "UPDATE questions SET state = ?, choice = ?, changed_at = ? WHERE id = ?",
            *(state.value, choice, time.time(), question_id),
        )

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM questions WHERE state != 'open' AND changed_at < ?", before)

    def _select(self, condition: str, *params: object) -> list[Question]:
        rows = self._db.rows(f"SELECT {', '.join(Question._fields)} FROM questions WHERE {condition}", *params)
        return [Question(*row)._replace(options=json.loads(row[5])) for row in rows]
