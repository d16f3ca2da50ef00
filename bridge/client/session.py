"""Calls the leader. Each call is named, so it can be asked again across a restart without being done twice."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from bridge import backoff
from bridge.client.link import LeaderAway, Link, Location
from bridge.election.watchdog import answers
from bridge.errors import ThreadlineError
from bridge.http_client.endpoint import Endpoint, Files, Interrupted, held_timeout
from bridge.protocol.envelope import unwrap
from bridge.protocol.results import Verdict
from bridge.protocol.views import View
from routing.calls import ApiCall, Json
from routing.failures import OPERATOR_ONLY, Reason, Refusal, unavailable

T = TypeVar("T")

POLL_SECONDS = 30
# A call that is still waiting its turn after this long is asked for again, which also finds a dead link.
ANSWER_TIMEOUT = 60.0
# For a caller that may not wait for a leader.
BRIEF_TIMEOUT = 5.0

# A 500 is a bug or a damaged database. It may have struck once, but waiting will not mend it.
TRIES_ON_500 = 3


def new_call_name() -> str:
    return secrets.token_hex(12)


def if_passing(state: RetryCallState) -> bool:
    """When to try again, for callers that would rather wait out a long outage than fail."""
    error = state.outcome and state.outcome.exception()
    if not isinstance(error, Refusal) or error.reason == Reason.TRANSPORT_FAILED:
        return False
    if error.status == HTTPStatus.INTERNAL_SERVER_ERROR:
        return state.attempt_number < TRIES_ON_500
    return error.status > HTTPStatus.INTERNAL_SERVER_ERROR


def ask(
    call: Callable[[str, Json], Any], question_id: str, view: View, options: list[str], timeout: float | None
) -> int | None:
    """Returns the chosen option's index."""
    return await_verdict(call, view.params() | {"id": question_id, "options": options, "expires_in": timeout}).option


def await_verdict(call: Callable[[str, Json], Any], question: Json) -> Verdict:
    """Asks through `call` until the question is no longer open."""
    params = question | {"timeout": POLL_SECONDS}
    while (verdict := msgspec.convert(call("askQuestion", params), Verdict)).state == "open":
        pass
    return verdict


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
        call = ApiCall(method).with_params(**params or {})
        return _Attempts(self, path, call, files or {}, may_wait, name or new_call_name()).run()

    def call_for(self, result: type[T], method: str, params: Json | None = None, *, files: Files | None = None) -> T:
        """Like `call`, for a method whose result is one of our own structs."""
        return msgspec.convert(self.call(method, params, files=files), result)

    def download(self, file_path: str) -> bytes:
        try:
            endpoint = self.endpoint(self.link.locate().url)
            status, content = endpoint.get(f"/file/bot{self.key}/{quote(file_path)}", timeout=ANSWER_TIMEOUT)
        except (Interrupted, LeaderAway):
            raise unavailable("the leader went away during a download", HTTPStatus.SERVICE_UNAVAILABLE) from None
        if status != HTTPStatus.OK:
            raise Refusal(Reason.TRANSPORT_FAILED, f"the download failed with HTTP {status}", status)
        return content

    def call_leader(self, method: str, *, may_wait: bool) -> Any:
        """For what concerns the whole process rather than one profile."""
        if self.key:
            raise ThreadlineError(OPERATOR_ONLY)
        return _Attempts(self, f"/leader/{method}", ApiCall(method), {}, may_wait, new_call_name()).run()

    def endpoint(self, url: str) -> Endpoint:
        return self._endpoints.get(url) or self._endpoints.setdefault(url, Endpoint(url))

    def close(self) -> None:
        self.link.close()
        for endpoint in list(self._endpoints.values()):
            endpoint.close()


@dataclass
class _Attempts:
    _session: Session
    _path: str
    _call: ApiCall
    _files: Files
    _may_wait: bool
    _name: str
    _away_since: float = field(default_factory=time.monotonic)
    _may_have_arrived: bool = False

    def run(self) -> Any:
        retrying = Retrying(
            retry=retry_if_exception_type(LeaderAway), wait=backoff.LEADER_GAP, stop=self._has_waited, reraise=True
        )
        try:
            return retrying(self._attempt)
        except ThreadlineError as error:
            refusal = error if isinstance(error, Refusal) else unavailable(str(error), HTTPStatus.SERVICE_UNAVAILABLE)
            is_answer = refusal is error and refusal.status != HTTPStatus.UNAUTHORIZED
            if self._may_have_arrived and self._call.creates_message and not is_answer:
                problem = f"commit-unknown: the leader had the call, and then {error}"
                raise Refusal(Reason.COMMIT_UNKNOWN, problem, refusal.status) from None
            raise refusal from None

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
        timeout = ANSWER_TIMEOUT if self._may_wait else BRIEF_TIMEOUT
        if is_held:
            # The leader has to sync an upload to its disk before the hold begins.
            timeout = held_for + timeout if self._files else held_timeout(held_for, timeout)
        began, params = time.monotonic(), self._call.params
        if "sent_at" in params:  # Anew for each attempt, or an outage would look like a slow clock.
            params = params | {"sent_at": time.time()}
        try:
            status, body = self._session.endpoint(location.url).post(
                self._path, params, files=self._files, headers=headers, timeout=timeout, is_held=is_held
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
            is_stale = status == HTTPStatus.UNAUTHORIZED and not self._session.key and self._locate() != location
            if is_stale or status == HTTPStatus.SERVICE_UNAVAILABLE:
                raise LeaderAway(refusal.message) from None
            raise

    def _locate(self) -> Location:
        return self._session.link.locate(away_for=time.monotonic() - self._away_since, may_start=self._may_wait)
