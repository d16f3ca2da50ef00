"""What happens in a profile that any feature may act on. Handlers run at once, in the same transaction."""

from collections.abc import Collection
from dataclasses import dataclass

from bridge.leader.store.credentials import Generation
from routing.calls import Json
from routing.inbound import Arrival
from routing.targets import Seat


@dataclass(frozen=True, slots=True)
class ProfileStarted:
    pass


@dataclass(frozen=True, slots=True)
class ReleasingCallers:
    """The Profile actor is stopping, so requests that are being held must be answered."""


@dataclass(frozen=True, slots=True)
class ModeChanged:
    """Threaded Mode was switched on or off."""


@dataclass(frozen=True, slots=True)
class StrangerWrote:
    """In a chat that is not paired."""

    arrival: Arrival


@dataclass(frozen=True, slots=True)
class NobodyAddressed:
    """The owner wrote in no follower's thread."""

    arrival: Arrival


@dataclass(frozen=True, slots=True)
class MessageEdited:
    arrival: Arrival
    # None if no follower has the message.
    seat_id: int | None


@dataclass(frozen=True, slots=True)
class GenerationEnded:
    generation: Generation


@dataclass(frozen=True, slots=True)
class ReadyForTurns:
    """A follower has asked for a turn."""

    seat: Seat


@dataclass(frozen=True, slots=True)
class NameTaken:
    seat_id: int
    name: str
    # The name that the seat had, unless it is new.
    old_name: str | None = None


@dataclass(frozen=True, slots=True)
class RemovingName:
    seat: Seat


@dataclass(frozen=True, slots=True)
class Unpairing:
    seat: Seat


@dataclass(frozen=True, slots=True)
class RestoringBackup:
    """The database is a backup's, and nothing has yet been carried over from the one that it replaces."""

    # The chat and id of each prompt that is known not to have been handled since.
    still_waiting: Collection[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class BackupRestored:
    # The messages that wait for the owner to pick a follower. None if the replaced database could not be read.
    held: list[Json] | None
