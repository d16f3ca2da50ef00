"""Turns the messages that a view has into the parts that it should have, one call at a time.

Sending starts from no messages and deleting aims at no parts, so all three operations are this one walk: edit in
place, then send what is extra, then delete what is surplus.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto


class Step(Enum):
    EDIT = auto()
    SEND = auto()
    DELETE = auto()


@dataclass(frozen=True, slots=True)
class Progress:
    """`message_ids` is always exactly what is known to be visible, so it can serve as a partial handle."""

    parts: int
    message_ids: tuple[int, ...] = ()
    position: int = 0
    in_doubt: tuple[int, ...] = ()

    @property
    def step(self) -> Step | None:
        has_message = self._index < len(self.message_ids)
        if self.position < self.parts:
            return Step.EDIT if has_message else Step.SEND
        return Step.DELETE if has_message else None

    @property
    def message_id(self) -> int:
        """The message that the next edit or delete acts on."""
        return self.message_ids[self._index]

    def edited(self) -> "Progress":
        return replace(self, position=self.position + 1)

    def sent(self, message_id: int) -> "Progress":
        return replace(self, position=self.position + 1, message_ids=(*self.message_ids, message_id))

    def doubted(self) -> "Progress":
        """Moves past a part that may or may not have arrived."""
        return replace(self, position=self.position + 1, in_doubt=(*self.in_doubt, self.position))

    def with_part_as(self, count: int) -> "Progress":
        """The part that is next has become this many."""
        return replace(self, parts=self.parts + count - 1)

    def removed(self) -> "Progress":
        """The message is gone, by our hand or the user's. If a part still needs it, the next one takes over."""
        return replace(self, message_ids=self.message_ids[: self._index] + self.message_ids[self._index + 1 :])

    @property
    def _index(self) -> int:
        return self.position - len(self.in_doubt)
