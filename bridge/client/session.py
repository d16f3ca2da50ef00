"""Calls the leader. Each call is named, so it can be asked again across a restart without being done twice."""

import secrets
import time
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from bridge import backoff
from bridge.client.link import LeaderAway, Link, Location
from bridge.election.watchdog import answers
from bridge.errors import ThreadlineError
from bridge.http_client.endpoint import Endpoint, Files, Interrupted, held_timeout
from bridge.protocol.envelope import unwrap
from routing.calls import Call, Json
from routing.failures import OPERATOR_ONLY, Reason, Refusal, unavailable

# A call that is still waiting its turn after this long is asked for again, which also finds a dead link.
ANSWER_TIMEOUT = 60.0

# A 500 is a bug or a damaged database. It may have struck once, but waiting will not mend it.
TRIES_ON_500 = 3


def if_passing(state: RetryCallState) -> bool:
    """When to try again, for callers that would rather wait out a long outage than fail."""
    error = state.outcome and state.outcome.exception()
    if not isinstance(error, Refusal) or error.reason == Reason.TRANSPORT_FAILED:
        return False
    return error.status > 500 or (error.status == 500 and state.attempt_number < TRIES_ON_500)


@dataclass(frozen=True, slots=True)
class Session:
    link: Link
    profile: str
    # Without a key, calls are the operator's.
    key: str | None = field(default=None, repr=False)
    headers: dict[str, str] = field(default_factory=dict)
    _endpoints: dict[str, Endpoint] = field(default_factory=dict)

    @classmethod
    def over(cls, link: Link, profile: str) -> "Session":
        return cls(link, profile, link.key)

    def as_guest(self, name: str | None) -> "Session":
        """Without a name, the operator stays the operator."""
        named = {} if name is None else {"Threadline-Follower": quote(name, errors="replace")}
        return replace(self, headers={"Threadline-Role": "guest", **named})

    def call(
        self,
        method: str,
        params: Json | None = None,
        *,
        files: Files | None = None,
        may_wait: bool = True,
        name: str | None = None,
    ) -> Any:
        """The result, or a Refusal. Unless `may_wait`, a missing leader is neither started nor waited for."""
        path = f"/bot{self.key}/{quote(method)}" if self.key else f"/operator/{quote(self.profile, safe='')}/{method}"
        return _Attempts(self, path, Call(method).with_params(**params or {}), files, may_wait, name).run()

    def download(self, file_path: str) -> bytes:
        try:
            endpoint = self.endpoint(self.link.locate().url)
            status, content = endpoint.get(f"/file/bot{self.key}/{quote(file_path)}", timeout=ANSWER_TIMEOUT)
        except (Interrupted, LeaderAway):
            raise unavailable("the leader went away during a download", 503) from None
        if status != 200:
            raise Refusal(Reason.TRANSPORT_FAILED, f"the download failed with HTTP {status}", status)
        return content

    def call_leader(self, method: str, *, may_wait: bool) -> Any:
        """For what concerns the whole process rather than one profile."""
        if self.key:
            raise ThreadlineError(OPERATOR_ONLY)
        return _Attempts(self, f"/leader/{method}", Call(method), None, may_wait).run()

    def endpoint(self, url: str) -> Endpoint:
        return self._endpoints.get(url) or self._endpoints.setdefault(url, Endpoint(url))

    def close(self) -> None:
        self.link.close()
        for endpoint in list(self._endpoints.values()):
            endpoint.close()


class _Attempts:
    def __init__(
        self, session: Session, path: str, call: Call, files: Files | None, may_wait: bool, name: str | None = None
    ) -> None:
        self._session = session
        self._path = path
        self._call = call
        self._files = files or {}
        self._may_wait = may_wait
        self._name = name or secrets.token_hex(12)
        self._away_since = time.monotonic()
        self._may_have_arrived = False

    def run(self) -> Any:
        retrying = Retrying(
            retry=retry_if_exception_type(LeaderAway), wait=backoff.LEADER_GAP, stop=self._has_waited, reraise=True
        )
        try:
            return retrying(self._attempt)
        except ThreadlineError as error:
            is_answer = isinstance(error, Refusal) and error.status != 401
            if self._may_have_arrived and self._call.creates_message and not is_answer:
                problem = f"commit-unknown: the leader had the call, and then {error}"
                raise Refusal(
                    Reason.COMMIT_UNKNOWN, problem, error.status if isinstance(error, Refusal) else 503
                ) from None
            raise (error if isinstance(error, Refusal) else unavailable(str(error), 503)) from None

    def _has_waited(self, state: RetryCallState) -> bool:
        away = state.outcome and state.outcome.exception()
        assert isinstance(away, LeaderAway)
        return not self._may_wait or time.monotonic() - self._away_since >= away.worth_waiting

    def _attempt(self) -> Any:
        location = self._locate()
        headers = {"Idempotency-Key": self._name, **self._session.headers}
        if not self._session.key:
            headers["Authorization"] = f"Bearer {location.operator_secret}"
        for _, stream in self._files.values():
            stream.seek(0)
        held_for = self._call.params.get("timeout", 0)
        is_held = isinstance(held_for, int | float) and held_for > 0
        timeout = ANSWER_TIMEOUT if self._may_wait else 5
        if is_held:
            # The leader has to sync an upload to its disk before the hold begins.
            timeout = held_for + timeout if self._files else held_timeout(held_for, timeout)
        began = time.monotonic()
        try:
            status, body = self._session.endpoint(location.url).post(
                self._path, self._call.params, files=self._files, headers=headers, timeout=timeout, is_held=is_held
            )
        except Interrupted as failure:
            self._may_have_arrived |= failure.may_have_arrived
            lasted = time.monotonic() - began
            # A call that was held for a while had a leader all that time, unless nothing answers there at all.
            if failure.may_have_arrived and lasted > 1 and (lasted < timeout or answers(location.url)):
                self._away_since = time.monotonic()
            raise LeaderAway(f"the leader at {location.url} is not answering: {failure.problem}") from None
        try:
            return unwrap(status, body)
        except Refusal as refusal:
            # An operator's secret goes stale when a new leader takes the port between finding it and calling it.
            if status == 503 or (status == 401 and not self._session.key and self._locate() != location):
                raise LeaderAway(refusal.message) from None
            raise

    def _locate(self) -> Location:
        return self._session.link.locate(away_for=time.monotonic() - self._away_since, may_start=self._may_wait)
