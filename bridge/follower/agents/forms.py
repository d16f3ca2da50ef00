"""The questions that an agent puts to the owner, and how a tap or typed words become a value that it accepts."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from routing.calls import Json

Kind = Literal["choice", "choices", "text", "number", "integer"]

_NUMBER = re.compile(r"[+-]?(?:\d{1,18}(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)
# For each format of text: how to ask for it, and a check that raises ValueError or gives a false value.
_FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "email": ("an email address", re.compile(r"[^@\s]+@[^@\s]+").fullmatch),
    "uri": ("an address, such as https://example.com", re.compile(r"[a-zA-Z][a-zA-Z\d+.-]*:\S+").fullmatch),
    "date": ("a date, such as 2030-12-31", lambda text: date.fromisoformat(text).isoformat() == text),
    "date-time": (
        "a date and time, such as 2030-12-31T18:00:00Z",
        lambda text: "T" in text and datetime.fromisoformat(text).tzinfo,
    ),
}


class BadAnswer(Exception):
    """Its text says what would do."""


class Choice(Struct, frozen=True):
    value: str | float | bool
    title: str
    description: str = ""


class Field(Struct, frozen=True):
    key: str
    kind: Kind
    title: str = ""
    description: str = ""
    # For text or a number, its default if it has one.
    choices: tuple[Choice, ...] = ()
    is_required: bool = False
    is_secret: bool = False
    # Of a number's value, a text's length, or how many are chosen.
    least: float | None = None
    most: float | None = None
    pattern: str = ""
    format: str = ""
    # The field that takes words in place of a choice, and the choice that goes with them if one must.
    custom_key: str = ""
    custom_choice: str = ""

    @property
    def wanted(self) -> str:
        """Completes the words "it needs"."""
        match self.kind:
            case "choice":
                return "one of the choices"
            case "choices":
                return f"{self._bounds() or 'any'} of the choices"
            case "number" | "integer":
                noun = "a whole number" if self.kind == "integer" else "a number"
                return f"{noun} ({bounds})" if (bounds := self._bounds()) else noun
            case "text":
                noun = _FORMATS[self.format][0] if self.format in _FORMATS else "text"
                length = f" of {bounds} characters" if (bounds := self._bounds()) else ""
                return noun + length + (f" that matches {self.pattern}" if self.pattern else "")

    def with_choices(self, indexes: Sequence[int], own_words: str = "") -> Json:
        """What this adds to the form's content. Like `with_words`, it raises `BadAnswer`."""
        values = [self.choices[index].value for index in sorted(set(indexes))]
        if self.kind != "choices":
            return {self.key: values[0]}
        self._require(self._is_within(len(values)))
        return {self.key: values} | ({self.custom_key: own_words} if own_words else {})

    def with_words(self, words: str, picked: Sequence[int] = ()) -> Json:
        """`picked` are the choices that were switched on before the words came."""
        words = words.strip()
        if self.kind == "text":
            self._require(self._is_within(len(words)) and self._is_well_formed(words))
            return {self.key: words}
        if self.kind in ("number", "integer"):
            self._require(_NUMBER.fullmatch(words))
            number = int(words) if words.lstrip("+-").isdecimal() else float(words)
            self._require(math.isfinite(number) and self._is_within(number))
            self._require(self.kind == "number" or number == int(number))
            return {self.key: int(number) if self.kind == "integer" else number}
        if named := self._named(words):
            return self.with_choices([*picked, *named])
        self._require(self.custom_key)
        if self.kind == "choices":
            return self.with_choices(picked, words)
        return {self.custom_key: words} | ({self.key: self.custom_choice} if self.custom_choice else {})

    def _named(self, words: str) -> list[int]:
        """The choices that the words name, if they do nothing else. A title that two choices share names neither."""
        titles = [choice.title.casefold() for choice in self.choices]
        names = [words.casefold()]
        if self.kind == "choices" and names[0] not in titles:
            names = [name.strip() for name in names[0].split(",")]
        return [*map(titles.index, names)] if all(titles.count(name) == 1 for name in names) else []

    def _is_well_formed(self, words: str) -> bool:
        from pydantic_core import SchemaError, SchemaValidator, core_schema  # It would delay the agent's start.

        # Unlike `re`, this takes linear time on any pattern. One that it cannot read is left for the agent to check.
        with suppress(SchemaError):
            if not SchemaValidator(core_schema.str_schema(pattern=self.pattern)).isinstance_python(words):
                return False
        with suppress(ValueError):
            return self.format not in _FORMATS or bool(_FORMATS[self.format][1](words))
        return False

    def _is_within(self, amount: float) -> bool:
        return (self.least is None or amount >= self.least) and (self.most is None or amount <= self.most)

    def _bounds(self) -> str:
        if self.least is not None and self.most is not None:
            return f"{self.least} to {self.most}"
        if self.least is not None:
            return f"at least {self.least}"
        return "" if self.most is None else f"at most {self.most}"

    def _require(self, condition: object) -> None:
        if not condition:
            raise BadAnswer(f"The question needs {self.wanted}.")


class Form(Struct, frozen=True):
    message: str
    fields: tuple[Field, ...]
    # Why it cannot be put to the owner, if it cannot.
    problem: str = ""
