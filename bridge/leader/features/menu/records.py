"""What the menu stores: messages that wait for a tap, and the starts that taps have made."""

import hashlib
from enum import IntEnum

from msgspec import Struct

from routing.agent_command import Workplace
from routing.calls import Json
from routing.gestures import continues
from routing.inbound import Arrival

# The last part of an album of large files can come this long after the first.
GESTURE_SECONDS = 60.0


class Manner(IntEnum):
    # In the project's own folder, unless the command names a branch.
    PLAIN = 0
    IN_WORKTREE = 1
    RESUMING = 2


class Choice(Struct, frozen=True):
    """The numbers in a button that starts an agent. They keep their meaning when a catalog changes."""

    project: int
    agent: int
    manner: Manner = Manner.PLAIN

    @classmethod
    def of(cls, place: Workplace, agent: str, manner: Manner = Manner.PLAIN) -> "Choice":
        return cls(project_key(place), key_of(agent), manner)


class Failure(Struct, frozen=True):
    choice: Choice
    text: str


class Held(Struct, frozen=True):
    """Messages of the owner's private chat, as they were typed."""

    thread_id: int | None
    messages: list[Json]
    # A tap counts only for the messages as the question last quoted them.
    revision: int = 0
    failure: Failure | None = None

    def is_continued_by(self, arrival: Arrival) -> bool:
        return self.thread_id == arrival.thread_id and continues(self.messages[-1], arrival.body)


class Start(Struct, frozen=True):
    """It is kept after its agent has started, as a recent choice."""

    seat_id: int
    place: Workplace
    choice: Choice
    held: Held
    # Whether the topic that the owner wrote in became the agent's thread.
    took_topic: bool
    # Who had the chat before it, in Classic Mode.
    took_chat_from: int | None
    has_started: bool = False


def project_key(place: Workplace) -> int:
    return key_of(f"{place.launcher}\n{place.path}")


def key_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])
