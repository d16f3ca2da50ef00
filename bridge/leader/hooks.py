"""What happens in a profile that any feature may act on. Handlers run at once, in the same transaction."""

from collections.abc import Collection

from msgspec import Struct

from bridge.leader.store.credentials import Generation
from bridge.leader.store.turns import TurnState
from routing.calls import Json
from routing.inbound import Arrival
from routing.targets import Seat, Target


class ProfileStarted(Struct, frozen=True):
    pass


class ReleasingCallers(Struct, frozen=True):
    """The Profile actor is stopping, so requests that are being held must be answered."""


class ModeChanged(Struct, frozen=True):
    """Threaded Mode was switched on or off."""


class StrangerWrote(Struct, frozen=True):
    """In a chat that is not paired."""

    arrival: Arrival


class NobodyAddressed(Struct, frozen=True):
    """The owner wrote in no follower's thread."""

    arrival: Arrival


class OwnerResponded(Struct, frozen=True):
    """The owner wrote, tapped or reacted in a seat's thread."""

    seat_id: int


class CommandRouted(Struct, frozen=True):
    """The owner's command has been answered, or passed to its follower."""

    name: str
    seat_id: int


class FollowerChosen(Struct, frozen=True):
    """The owner has said whose some messages are that were typed in no follower's thread."""

    seat_id: int
    messages: list[Json]
    typed_in: Target
    # If not, the follower gets them at once, and knows them by their own ids.
    waits_for_copy: bool = True


class RoutingEnded(Struct, frozen=True):
    """Such messages have been handed to a follower, discarded or turned away."""

    typed_in: Target
    # Whether they are to be seen nowhere else.
    are_originals_needed: bool


class UnboundTopicUsed(Struct, frozen=True):
    """The owner made, changed, wrote in or tapped in a topic of the private chat that belongs to no seat."""

    arrival: Arrival


class MessageEdited(Struct, frozen=True):
    arrival: Arrival
    # None if no follower has the message.
    seat_id: int | None


class GenerationEnded(Struct, frozen=True):
    generation: Generation


class ReadyForTurns(Struct, frozen=True):
    """A follower has asked for a turn."""

    seat: Seat


class TurnLeft(Struct, frozen=True):
    """A turn has stopped running."""

    seat_id: int
    turn_id: int
    state: TurnState


class NameTaken(Struct, frozen=True):
    seat_id: int
    name: str
    # The name that the seat had, unless it is new.
    old_name: str | None = None


class RemovingName(Struct, frozen=True):
    seat: Seat


class AgentStarted(Struct, frozen=True):
    """A launched agent is ready for the first time."""

    seat_id: int


class StartFailed(Struct, frozen=True):
    """A launched agent's first start has failed, and its name is about to be removed."""

    seat_id: int
    problem: str


class Unpairing(Struct, frozen=True):
    seat: Seat


class RestoringBackup(Struct, frozen=True):
    """The database is a backup's, and nothing has yet been carried over from the one that it replaces."""

    # The chat and id of each prompt that is known not to have been handled since.
    still_waiting: Collection[tuple[int, int]]


class BackupRestored(Struct, frozen=True):
    # The messages that wait for the owner to pick a follower. None if the replaced database could not be read.
    held: list[Json] | None
