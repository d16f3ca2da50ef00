"""Finds out, before a name and its thread are made, whether the profile can serve a follower."""

from bridge import backoff
from bridge.client.session import Session
from bridge.errors import ThreadlineError
from bridge.protocol.results import BotStatus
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
    def once_connected() -> BotStatus | None:
        status = session.call_for(BotStatus, "getStatus")
        return None if status.problem == CONNECTING else status

    status = backoff.wait_for(once_connected, FIRST_CONTACT_SECONDS)
    return status.problem if status else CONNECTING
