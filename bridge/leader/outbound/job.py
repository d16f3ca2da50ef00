"""A unit of work that the pacer has yet to let through."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from tenacity import retry, retry_if_exception

from bridge import backoff
from bridge.errors import StoreUnavailable
from bridge.telegram.api import Transport
from routing.calls import Outcome
from routing.targets import Target

R = TypeVar("R")

# Runs on a worker once granted. It chooses its call only then, so the call is the newest, and is still allowed.
# None means that nothing was left to send.
Errand = Callable[[Transport], Outcome | None]


class Wiring(Protocol):
    """What the actors do for the plain objects."""

    def wake(self, seat_id: int) -> None:
        """Has the seat's TargetQueue look at the store."""

    def favour(self, target: Target) -> None:
        """The owner has just used this thread, so its cards come first."""

    def run_unpaced(self, errand: Errand) -> None: ...


def retry_until_stored(record: Callable[[], R]) -> R:
    """An outcome is known once only, so a full disk is waited out rather than forgotten."""
    try:
        return record()
    except StoreUnavailable:
        may_pass = retry_if_exception(lambda error: isinstance(error, StoreUnavailable) and error.may_pass)
        return retry(retry=may_pass, wait=backoff.NETWORK)(record)()
