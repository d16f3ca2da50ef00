"""Who is calling, what they may touch, and when a generation counts as live."""

import re
from dataclasses import dataclass
from enum import StrEnum

from routing.failures import forbidden, invalid
from routing.targets import Seat

LIVE_GRACE_SECONDS = 10.0
MAX_NAME_LENGTH = 64
_REPLIED_TO = ("reply_to_message", "external_reply", "quote")


class Author(StrEnum):
    """Who sent a message. A caller is one of the middle three."""

    USER = "user"
    FOLLOWER = "follower"
    GUEST = "guest"
    OPERATOR = "operator"
    LEADER = "leader"


# No caller may touch what the leader wrote, so nobody can reword a question before the owner taps it.
_MAY_TOUCH: dict[str, set[Author]] = {
    Author.FOLLOWER: {Author.FOLLOWER, Author.GUEST, Author.USER},
    Author.GUEST: {Author.GUEST},
    Author.OPERATOR: {Author.OPERATOR},
}


@dataclass(frozen=True, slots=True)
class Caller:
    """An authenticated request's sender. Its work is fenced when `generation` or `key_id` ends."""

    seat: Seat
    role: Author
    generation: str | None = None
    key_id: int | None = None
    # It is shown its thread as a plain chat.
    hides_threads: bool = False

    @property
    def stamp(self) -> str:
        """What this caller's handles carry as their generation."""
        return self.generation or self.role.value

    def scoped(self, name: str) -> str:
        """A name that this caller chose, made its own, so that no other can reach what it names by guessing."""
        return f"{self.namespace}{name}/{self.key_id}"

    @property
    def namespace(self) -> str:
        return f"{self.seat.id}/{self.role}/{self.generation}/"

    def check_is_follower(self) -> None:
        if self.role != Author.FOLLOWER:
            raise forbidden("only the follower that is attached to a name reads its inbox and takes its turns")

    def may_touch(self, seat_id: int, author: str) -> bool:
        within_reach = seat_id == self.seat.id or self.role == Author.OPERATOR
        return within_reach and author in _MAY_TOUCH[self.role]


def as_shown_to_guest(result: object) -> object:
    """Telegram gives a reply back with the whole of the message that it answers, and a poll with its votes."""
    if isinstance(result, list):
        return [as_shown_to_guest(each) for each in result]
    if not isinstance(result, dict):
        return result
    if "total_voter_count" in result:
        options = [each | {"voter_count": 0} for each in result["options"] if "addition_date" not in each]
        return result | {"options": options, "total_voter_count": 0}
    shown = {key: value for key, value in result.items() if key not in _REPLIED_TO}
    return shown | {"poll": as_shown_to_guest(shown["poll"])} if "poll" in shown else shown


def is_live(*, holds_poll: bool, seconds_since_poll: float | None, process_is_gone: bool) -> bool:
    if process_is_gone:
        return False
    return holds_poll or (seconds_since_poll is not None and seconds_since_poll < LIVE_GRACE_SECONDS)


def checked_name(name: str) -> str:
    """Follower names become thread titles, so they are spaced the way Telegram would space them."""
    tidy = re.sub(r"\s+", " ", name).strip()
    if not 0 < len(tidy) <= MAX_NAME_LENGTH or not tidy.replace("\u200d", "").isprintable():
        raise invalid(f"a name needs 1 to {MAX_NAME_LENGTH} printable characters")
    return tidy
