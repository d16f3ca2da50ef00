"""The ways in which a request can fail, in the words that callers see."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

OPERATOR_ONLY = "only the owner may do this, and no key can; ask them to"
UNKNOWN_KEY = (
    "this key is unknown: it was rotated or revoked, or is newer than a restored backup;"
    " start the follower again, or get a key with `threadline key add`"
)


class ThreadlineError(Exception):
    """An expected failure, with a one-line message that names the cause and the fix."""


class Reason(StrEnum):
    RUNTIME_UNAVAILABLE = "runtime-unavailable"
    TARGET_UNAVAILABLE = "target-unavailable"
    TARGET_UNAUTHORIZED = "target-unauthorized"
    STALE_HANDLE = "stale-handle"
    STALE_UPDATES = "stale-updates"
    INVALID_VIEW = "invalid-view"
    COMMIT_UNKNOWN = "commit-unknown"
    TRANSPORT_FAILED = "transport-failed"


_USUAL_STATUS = {
    Reason.RUNTIME_UNAVAILABLE: 401,
    Reason.TARGET_UNAVAILABLE: 400,
    Reason.TARGET_UNAUTHORIZED: 403,
    Reason.STALE_HANDLE: 409,
    Reason.STALE_UPDATES: 400,
    Reason.INVALID_VIEW: 400,
    # Bot libraries repeat a call after a 5xx or a 429, and never after a 400.
    Reason.COMMIT_UNKNOWN: 400,
    Reason.TRANSPORT_FAILED: 502,
}


@dataclass(eq=False)
class Refusal(ThreadlineError):
    """A request that was not carried out, or not in full."""

    reason: Reason
    message: str
    status: int = 0
    retry_after: int | None = None
    partial: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.status = self.status or _USUAL_STATUS[self.reason]

    def __str__(self) -> str:
        return self.message

    @property
    def is_temporary(self) -> bool:
        return self.status == 429 or self.status >= 500


def forbidden(rule: str) -> Refusal:
    return Refusal(Reason.TARGET_UNAUTHORIZED, rule)


def invalid(problem: str, status: int = 400) -> Refusal:
    return Refusal(Reason.INVALID_VIEW, problem, status)


def unavailable(problem: str, status: int = 0) -> Refusal:
    return Refusal(Reason.RUNTIME_UNAVAILABLE, problem, status)


def restarting() -> Refusal:
    return unavailable("the profile is restarting", 503)


def try_later(seconds: int) -> Refusal:
    """Telegram's own 429, for work that has certainly not been sent."""
    return Refusal(Reason.TRANSPORT_FAILED, f"retry after {seconds}", 429, retry_after=seconds)
