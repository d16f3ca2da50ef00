"""What a check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    # A note is something missing that only some users need.
    status: Literal["ok", "note", "failed"]
    detail: str
    fix: str | None = None
    profile: str | None = None


def ok(check: str, detail: str) -> Finding:
    return Finding(check, "ok", detail)


def note(check: str, detail: str, fix: str) -> Finding:
    return Finding(check, "note", detail, fix)


def failed(check: str, problem: object, fix: str | None = None, *, default_fix: str | None = None) -> Finding:
    """Threadline's own errors are worded as "cause; fix". `default_fix` is for a problem that is not."""
    cause, _, own_fix = str(problem).rpartition("; ")
    if cause and not fix:
        return Finding(check, "failed", cause, own_fix)
    return Finding(check, "failed", str(problem), fix or default_fix)
