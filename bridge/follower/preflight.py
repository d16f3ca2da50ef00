"""Finds out, before a name and its thread are made, whether the profile can serve a follower."""

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from bridge.client.session import Session
from bridge.errors import ThreadlineError
from bridge.telegram.poller import CONNECTING
from routing.calls import Rejected, describe
from routing.failures import Refusal
from routing.targets import THREADED_MODE_HELP

FIRST_CONTACT_SECONDS = 5.0


def check_profile(session: Session) -> str | None:
    """Raises what only the user can mend. Returns any trouble that may pass, such as an outage."""
    # Only the operator may ask how the bot is doing.
    trouble = None if session.key else _polling_problem(session)
    if trouble == describe(Rejected(401, "Unauthorized")):
        raise ThreadlineError(trouble)
    try:
        session.as_guest(None).call("getTarget")
    except Refusal as refusal:
        if THREADED_MODE_HELP not in refusal.message:
            raise
    return trouble


def _polling_problem(session: Session) -> str | None:
    retrying = Retrying(
        retry=retry_if_result(lambda problem: problem == CONNECTING),
        wait=wait_fixed(0.02),
        stop=stop_after_delay(FIRST_CONTACT_SECONDS),
        retry_error_callback=lambda _: CONNECTING,
    )
    problem: str | None = retrying(lambda: session.call("getStatus")["problem"])
    return problem
