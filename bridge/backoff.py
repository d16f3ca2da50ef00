"""Every retry policy, in one place."""

from collections.abc import Callable
from typing import TypeVar

import tenacity
from tenacity import Retrying, wait_exponential, wait_fixed
from tenacity.wait import wait_base

from routing.failures import Refusal

T = TypeVar("T")

# A connection that fails costs Telegram nothing, so the wait stays short and an outage ends promptly.
NETWORK = wait_exponential(multiplier=0.05, max=5)
# Telegram answered, and said no: a block, a revoked token, a rival poller or a missing thread.
REFUSED = wait_exponential(multiplier=1, max=60)
# Telegram answers other calls, but not this one, and each try may show the owner another copy.
UNCONFIRMED = wait_exponential(multiplier=0.05, max=60)
RESTART = wait_exponential(multiplier=0.05, max=30)
# Each try starts a process, and may start an agent.
FOLLOWER_RESTART = wait_exponential(multiplier=0.5, max=60)
# A subscription is used up, and nothing reliable says until when.
QUOTA = wait_exponential(multiplier=60, max=3600)
# A standby takes over in milliseconds and a new leader in half a second. Anything longer is no hurry.
LEADER_GAP = tenacity.wait_chain(*[wait_fixed(0.005)] * 20, *[wait_fixed(0.02)] * 50, wait_fixed(0.2))


def delay(policy: wait_base, failures: int) -> float:
    """The policy's wait, for actors: they set a timer where a loop would sleep."""
    state = tenacity.RetryCallState(Retrying(), None, (), {})
    state.attempt_number = failures
    return policy(state)


def while_refused(may_pass: Callable[[Refusal], bool], wait: wait_base = NETWORK) -> Retrying:
    is_passing = tenacity.retry_if_exception(lambda error: isinstance(error, Refusal) and may_pass(error))
    return Retrying(retry=is_passing, wait=wait)


def wait_for(look: Callable[[], T], seconds: float) -> T | None:
    """What `look` returns as soon as that is true, or None once the time is up."""
    retrying = Retrying(
        retry=tenacity.retry_if_result(lambda found: not found),
        wait=wait_fixed(0.01),
        stop=tenacity.stop_after_delay(seconds),
        retry_error_callback=lambda _: None,
    )
    return retrying(look)
