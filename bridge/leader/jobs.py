"""What a worker can be asked to do with Telegram."""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import TypeVar

from msgspec import Struct
from tenacity import retry, retry_if_exception

from bridge import backoff
from bridge.errors import StoreUnavailable
from bridge.leader.messages import DirectCall
from routing.pacer import Demand

R = TypeVar("R")


class Task(IntEnum):
    """Work that waits in the store. Its call is chosen when its turn comes, so it is the newest and still allowed."""

    OPEN_THREAD = auto()
    OPERATION = auto()
    REPOST_CARD = auto()
    ACKNOWLEDGE = auto()
    END_CARD = auto()
    UPDATE_PROGRESS = auto()
    MARK_TURN = auto()
    UPDATE_CARD = auto()
    TIDY = auto()
    PIN_CARD = auto()


class Job(Struct, frozen=True, eq=False):
    """One turn at a chat's allowance. Of several tasks, the first that has anything to send is done."""

    seat_id: int
    demand: Demand
    work: tuple[Task, ...] | DirectCall

    def release_caller(self) -> None:
        """A status that was not sent counts as shown."""
        if isinstance(self.work, DirectCall):
            self.work.reply.succeed(True)


def retry_until_stored(record: Callable[[], R]) -> R:
    """An outcome is known once only, so a full disk is waited out rather than forgotten."""
    try:
        return record()
    except StoreUnavailable:
        may_pass = retry_if_exception(lambda error: isinstance(error, StoreUnavailable) and error.may_pass)
        return retry(retry=may_pass, wait=backoff.NETWORK)(record)()
