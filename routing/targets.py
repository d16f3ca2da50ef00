"""Where a name's messages go: targets, scopes, and how Classic and Threaded Mode decide between them."""

from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from routing.failures import Reason, Refusal

LEADER_SEAT = 1
THREADED_MODE_HELP = "turn on Threaded Mode in @BotFather (open the app, pick the bot, then Bot Settings)"


Id = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Target(Struct, frozen=True, forbid_unknown_fields=True):
    """A chat and, in Threaded Mode, a thread."""

    chat_id: Id
    thread_id: Id | None = None


class MessageId(NamedTuple):
    chat_id: int
    message_id: int


class GroupTopics(set[Target]):
    """Followers' topics in groups. Every profile adds to the one set, since their bots can share a group."""


Scope = Literal["instance", "active-turn", "aggregate"] | Target


class Room(StrEnum):
    PRIVATE = "private"
    GROUP = "group"
    # No thread of its own: the paired group, but for the topics of other followers.
    WHOLE_GROUP = "whole-group"


class Seat(Struct, frozen=True):
    """A follower name's lasting place in a profile. The leader has one too."""

    id: int
    name: str
    room: str
    thread_id: int | None

    @property
    def roams(self) -> bool:
        return self.room == Room.WHOLE_GROUP


class Chats(Struct, frozen=True):
    """What a profile is paired with. The owner's id is also the id of the private chat."""

    owner_id: int | None
    threaded: bool = True
    classic_seat: int | None = None
    group_id: int | None = None
    group_is_forum: bool = False

    def is_classic(self, seat: Seat) -> bool:
        return seat.room == Room.PRIVATE and not self.threaded

    def chat_id(self, seat: Seat) -> int | None:
        return self.owner_id if seat.room == Room.PRIVATE else self.group_id


def chat_of(seat: Seat, chats: Chats) -> int:
    """The chat that a seat writes in. Raises a refusal that says why if there is none."""
    if chats.owner_id is None:
        raise _unavailable("this profile is not paired with a chat; run `threadline pair`")
    if seat.room != Room.PRIVATE:
        if chats.group_id is None:
            raise _unavailable("no group is paired; run `threadline pair --group`")
        if not (chats.group_is_forum or seat.roams):
            raise _unavailable("the paired group has no topics; turn on Topics in the group's settings")
        return chats.group_id
    if not chats.threaded and seat.id != LEADER_SEAT and chats.classic_seat != seat.id:
        raise _unavailable(
            f"the bot is in Classic Mode, where one follower has the chat; send it /use {seat.name}, "
            f"or {THREADED_MODE_HELP}"
        )
    return chats.owner_id


def target_of(seat: Seat, chats: Chats) -> Target | None:
    """A seat's own target, or None until its thread exists. Never the All view."""
    chat_id = chat_of(seat, chats)
    if chats.is_classic(seat) or seat.roams:
        return Target(chat_id)
    return None if seat.thread_id is None else Target(chat_id, seat.thread_id)


def check_named_scope(scope: str, seat: Seat, chats: Chats, *, turn_is_running: bool) -> None:
    """Each named scope means the caller's own target. They differ only in when they are available."""
    chat_of(seat, chats)
    if scope == "active-turn" and not turn_is_running:
        raise _unavailable("no turn is running; use the instance scope")
    if scope == "aggregate" and not chats.is_classic(seat):
        raise _unavailable("in Threaded Mode nothing is written to All; use the instance scope")


def _unavailable(problem: str) -> Refusal:
    return Refusal(Reason.TARGET_UNAVAILABLE, problem)
