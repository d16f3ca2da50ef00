"""Tells a deleted thread from a passing fault. Telegram reports both as "message thread not found"."""

from dataclasses import dataclass

ALL_DELETED_AFTER = 60.0


@dataclass(frozen=True, slots=True)
class Evidence:
    missing_for: float
    # Another thread of the chat took a message between two of this one's failures.
    others_work: bool
    # Whether Telegram knows a topic when asked to edit it. None: not asked yet.
    topic_exists: bool | None = None
    sibling_exists: bool | None = None


def was_deleted(evidence: Evidence) -> bool:
    if evidence.others_work:
        return True
    if evidence.topic_exists is not False:
        return False
    # When every thread is gone, only time tells a cleared chat from an outage.
    return bool(evidence.sibling_exists) or evidence.missing_for >= ALL_DELETED_AFTER
