"""Recent failures, for `inspect` and the log. They never hold a message's text, a button's data or a token."""

import logging
import time
from collections import deque

from bridge.telegram.poller import CONNECTING
from bridge.text import redact
from routing.calls import Json

log = logging.getLogger(__name__)


class Diagnostics:
    def __init__(self, profile: str) -> None:
        self._profile = profile
        self._events: deque[Json] = deque(maxlen=50)
        self.poll_problem: str | None = CONNECTING

    def report_poll(self, problem: str | None) -> None:
        self.poll_problem = problem
        if problem:
            self.record("inbound", "poll", problem)
        else:
            log.info("%s: polling", self._profile)

    def record(self, category: str, operation: str, reason: str, **details: str | None) -> None:
        known = {key: redact(value) for key, value in details.items() if value}
        event = {"category": category, "operation": operation, "reason": redact(reason), **known}
        self._events.append({"at": round(time.time(), 3), "profile": self._profile, **event})
        log.warning("%s: %s: %s%s", self._profile, operation, reason, "".join(f" {k}={v!r}" for k, v in known.items()))

    def recent(self) -> list[Json]:
        return list(self._events)
