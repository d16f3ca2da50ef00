"""How a profile's traffic is going, readable without a lock. It never holds a message, a button's data or a token."""

import logging
import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from msgspec.structs import asdict

from bridge.telegram.api import BotApi
from bridge.telegram.poller import CONNECTING
from bridge.text import redact
from routing.allowance import Allowance
from routing.calls import ApiCall, Json, Outcome
from routing.failures import Reason
from routing.targets import Target

log = logging.getLogger(__name__)

EVENTS_KEPT = 50
DROPPED_NAMES_KEPT = 200
# A caller chooses these names, so one that does not look like a parameter's is not kept.
_PARAMETER_NAME = re.compile(r"([a-z_]+\.)?[A-Za-z_]{1,40}[0-9]{0,2}")
_OTHER = "(other)"

CallCounts = defaultdict[tuple[str, type[Outcome]], int]


class Diagnostics:
    def __init__(self, profile: str) -> None:
        self._profile = profile
        self._failures: deque[Json] = deque(maxlen=EVENTS_KEPT)
        # Kept apart as well: each needs a look at the chat, and an outage's failures would push them out.
        self._unknown: deque[Json] = deque(maxlen=EVENTS_KEPT)
        self.unknown_count = 0
        self.calls: CallCounts = defaultdict(int)
        # By follower, method and parameter.
        self.dropped = Counter[tuple[str, str, str]]()
        self.allowances: list[Allowance] = []
        self.poll_problem: str | None = CONNECTING
        self.polled_at: float | None = None
        # Where to tell the owner that the database is gone.
        self.leader_target: Target | None = None

    def report_poll(self, problem: str | None) -> None:
        self.poll_problem = problem
        if problem:
            self.record("inbound", "poll", problem)
        else:
            log.info("%s: polling", self._profile)

    def record(self, category: str, operation: str, reason: str, **details: str | None) -> None:
        known = {key: redact(value) for key, value in details.items() if value}
        what = {"category": category, "operation": operation, "reason": redact(reason), **known}
        event = {"at": round(time.time(), 3), "profile": self._profile, **what}
        self._failures.append(event)
        if reason == Reason.COMMIT_UNKNOWN:
            self._unknown.append(event)
            self.unknown_count += 1
        log.warning("%s: %s: %s%s", self._profile, operation, reason, "".join(f" {k}={v!r}" for k, v in known.items()))

    def count_dropped(self, follower: str, method: str, parameters: Iterable[str]) -> None:
        for name in parameters:
            key = follower, method, name if _PARAMETER_NAME.fullmatch(name) else _OTHER
            has_room = key in self.dropped or len(self.dropped) < DROPPED_NAMES_KEPT
            self.dropped[key if has_room else (_OTHER, _OTHER, _OTHER)] += 1

    def snapshot(self) -> Json:
        return {
            "problem": self.poll_problem,
            "chats": [asdict(allowance) for allowance in self.allowances],
            "failures": list(self._failures),
            "unknown_outcomes": list(self._unknown),
            "dropped_parameters": [
                {"follower": follower, "method": method, "parameter": parameter, "calls": calls}
                for (follower, method, parameter), calls in self.dropped.copy().most_common()
            ],
        }


class CountedApi(BotApi):
    def __init__(self, url: str, token: str, timeout: float, counts: CallCounts) -> None:
        super().__init__(url, token, timeout)
        self._counts = counts

    def call(self, call: ApiCall, *, held_for: float = 0) -> Outcome:
        outcome = super().call(call, held_for=held_for)
        self._counts[call.method, type(outcome)] += 1
        return outcome
