"""The long poll: fetches updates, has them stored, and only then confirms them."""

import threading
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Protocol

from tenacity import RetryCallState, Retrying, retry_if_exception_type, sleep_using_event, stop_when_event_set

from bridge import backoff
from bridge.errors import ThreadlineError
from bridge.telegram.api import BotApi
from routing.calls import Accepted, ApiCall, Json, Outcome, Rejected, Throttled, Unknown, describe
from routing.inbound import UPDATE_KINDS

CONNECTING = "the leader has not reached Telegram yet"
RIVAL = "another program is polling this bot's token; stop it, or give it a key instead (`threadline key add`)"
WEBHOOK = "a webhook is set for this bot, so Telegram refuses polls; stop what set it and call deleteWebhook"


class Receiver(Protocol):
    """Each method may raise a ThreadlineError, which is reported and retried like a fault of Telegram's."""

    def identify(self, bot: Json) -> None: ...

    def offset(self) -> int | None: ...

    def store(self, offset: int | None, updates: list[Json]) -> None: ...

    def report(self, problem: str | None) -> None: ...


@dataclass(eq=False)
class _Fault(ThreadlineError):
    outcome: Outcome

    def __str__(self) -> str:
        if isinstance(self.outcome, Rejected) and self.outcome.status == HTTPStatus.CONFLICT:
            return WEBHOOK if "webhook" in self.outcome.description.lower() else RIVAL
        return describe(self.outcome)


class Poller:
    def __init__(self, api: BotApi, receiver: Receiver, hold_seconds: float) -> None:
        self._api = api
        self._receiver = receiver
        self._hold_seconds = max(1, round(hold_seconds))
        self._stopping = threading.Event()
        self._identified = False
        self._hold_next = False
        self.problem: str | None = CONNECTING

    def run(self) -> None:
        retrying = Retrying(
            retry=retry_if_exception_type(ThreadlineError),
            wait=self._wait_after_fault,
            sleep=sleep_using_event(self._stopping),
            stop=stop_when_event_set(self._stopping),
            retry_error_callback=lambda _: None,
        )
        while not self._stopping.is_set():
            retrying(self._poll)

    def stop(self) -> None:
        self._stopping.set()

    def _poll(self) -> None:
        if not self._identified and not self._stopping.is_set():
            self._receiver.identify(self._result_of(ApiCall("getMe"), dict))
            self._identified = True
            self._report(None)
        if self._stopping.is_set():
            return
        offset = self._receiver.offset()
        hold = self._hold_seconds if self._hold_next else 0
        # The list of kinds is sent every time: Telegram would otherwise keep another program's.
        call = ApiCall("getUpdates", {"timeout": hold, "allowed_updates": UPDATE_KINDS}).with_params(offset=offset)
        batch = self._result_of(call, list, hold)
        updates = [item for item in batch if isinstance(item, dict) and type(item.get("update_id")) is int]
        if batch and not updates:
            raise _Fault(Unknown("Telegram sent updates without ids"))
        if not self._stopping.is_set():
            self._receiver.store(offset, updates)
            self._report(None)
            self._hold_next = True

    def _result_of(self, call: ApiCall, expected: type, held_for: float = 0) -> Any:
        outcome = self._api.call(call, held_for=held_for)
        if not isinstance(outcome, Accepted):
            raise _Fault(outcome)
        if not isinstance(outcome.result, expected):
            raise _Fault(Unknown(f"the answer to {call.method} is not the Bot API's; check api_url"))
        return outcome.result

    def _wait_after_fault(self, state: RetryCallState) -> float:
        assert state.outcome
        fault = state.outcome.exception()
        self._report(str(fault))
        # A poll that returns at once shows soonest that a fault has passed. A rival shows only in one that waits.
        self._hold_next = str(fault) == RIVAL
        match fault:
            case _Fault(Throttled(seconds)):
                return seconds
            case _Fault(Rejected()):
                return backoff.REFUSED(state)
            case _:
                return backoff.NETWORK(state)

    def _report(self, problem: str | None) -> None:
        if problem != self.problem and not self._stopping.is_set():
            self.problem = problem
            self._receiver.report(problem)
