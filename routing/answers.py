"""The mark that the leader puts on a message which answers one of a follower's questions."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from routing.calls import Json

_KEY = "answers_question"


class AnswerMark(Struct, frozen=True):
    # As the follower named the question.
    id: str
    # Its toggles that were on.
    picked: tuple[int, ...] = ()


def with_answer_mark(message: Json, mark: AnswerMark) -> Json:
    return message | {_KEY: msgspec.to_builtins(mark)}


def as_edited(message: Json, edited: Json) -> Json:
    """An answer is still one after an edit."""
    return edited | {_KEY: message[_KEY]} if _KEY in message else edited


def answer_mark(messages: Iterable[Json]) -> AnswerMark | None:
    return next((msgspec.convert(each[_KEY], AnswerMark) for each in messages if _KEY in each), None)
