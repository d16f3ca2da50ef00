"""The Follower actor: one attachment's inbox and turns. Its workers wait for the leader, so that it never does."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol, assert_never

from tenacity import RetryCallState, Retrying, retry_if_exception

from actors.base import Actor, Address, Started
from actors.timers import Timers
from bridge import backoff
from bridge.client.follower import Follower as Client
from bridge.client.follower import Turn
from bridge.client.views import View
from bridge.errors import ThreadlineError
from routing.failures import Reason, Refusal

# A quick answer should not wait for the chat's budget behind its own typing. Telegram shows each for 5 s.
TYPING_AFTER_SECONDS = 0.5
TYPING_EVERY_SECONDS = 4.0
FLUSH_SECONDS = 2.0

Errand = Callable[[Client], object]


class Terminal(Protocol):
    """The person who ran the command."""

    def say(self, message: str) -> None: ...

    def fail(self, problem: str) -> None:
        """Ends the command."""


@dataclass(frozen=True, slots=True)
class Prompted:
    """Told to whoever sent `Serve`, which owes a `Finish` before it gets another."""

    turn: Turn


@dataclass(frozen=True, slots=True)
class Serve:
    greeting: View
    tell: Callable[[Prompted], object]


@dataclass(frozen=True, slots=True)
class Send:
    """Errands run in the order that they were told. The follower carries on if this one is refused."""

    errand: Errand


@dataclass(frozen=True, slots=True)
class Finish:
    """The errand finishes the running turn."""

    errand: Errand


@dataclass(frozen=True, slots=True)
class Queued:
    pass


@dataclass(frozen=True, slots=True)
class Claimed:
    turn: Turn | None


@dataclass(frozen=True, slots=True)
class TypingDue:
    turn: Turn


Message = Started | Serve | Send | Finish | Queued | Claimed | TypingDue


class Follower(Actor[Message]):
    def __init__(self, address: Address[Message], client: Client, timers: Timers, terminal: Terminal) -> None:
        super().__init__(address)
        self._client = client
        self._timers = timers
        self._terminal = terminal
        self._errands: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._courier = self._start_worker(self._run_errands)
        self._tell_upward: Callable[[Prompted], object] | None = None
        self._turn: Turn | None = None
        self._is_claiming = False
        # A past generation may have left turns queued.
        self._may_have_turns = True

    def on_receive(self, message: Message) -> None:
        match message:
            case Started():
                self._start_worker(lambda: self._terminal.fail(self._client.wait_until_ended()))
            case Serve(greeting, tell):
                self._tell_upward = tell
                self._start_worker(partial(self._greet, greeting))
                self._start_worker(self._read_inbox)
            case Send(errand):
                self._errands.put(partial(self._attempt, errand))
            case Finish(errand):
                self._errands.put(partial(errand, self._client))
                self._turn, self._may_have_turns = None, True
            case Queued():
                self._may_have_turns = True
            case Claimed(turn):
                self._turn, self._is_claiming = turn, False
                if turn and self._tell_upward:
                    self._tell_upward(Prompted(turn))
                    self._timers.after(TYPING_AFTER_SECONDS, self.address, TypingDue(turn))
            case TypingDue(turn):
                if turn is self._turn:
                    self._start_worker(partial(self._show_typing, turn))
            case _:
                assert_never(message)
        if self._tell_upward and self._may_have_turns and not (self._turn or self._is_claiming):
            self._may_have_turns, self._is_claiming = False, True
            self._errands.put(self._claim)
        self.address.state = f"turn {self._turn.id}" if self._turn else "idle"

    def release(self) -> None:
        """An answer that is on its way to the leader gets a moment to arrive."""
        self._errands.put(None)
        self._courier.join(FLUSH_SECONDS)

    def _start_worker(self, work: Callable[[], object]) -> threading.Thread:
        """The client rides out a missing leader, so an error that reaches a worker is final."""

        def run() -> None:
            try:
                work()
            except Exception as error:
                self._terminal.fail(str(error) if isinstance(error, ThreadlineError) else repr(error))

        worker = threading.Thread(target=run, name=f"{self._client.name}-worker", daemon=True)
        worker.start()
        return worker

    # Workers run what follows. They touch none of the actor's state.

    def _run_errands(self) -> None:
        while errand := self._errands.get():
            errand()

    def _attempt(self, errand: Errand) -> None:
        try:
            errand(self._client)
        except Refusal as refusal:
            if refusal.status == 401:
                raise
            self._terminal.say(f"A message to the thread was not sent: {refusal}")

    def _claim(self) -> None:
        # A turn claimed on the way out would be interrupted. Left queued, it waits for the next generation.
        if not self.actor_stopped.is_set():
            self.address.tell(Claimed(self._client.claim_turn()))

    def _read_inbox(self) -> None:
        # Asking for the next update confirms this one, so it is queued here rather than by way of the mailbox.
        for update in self._client.updates():
            if "message" in update:
                self._client.queue_turn(update["update_id"])
                self.address.tell(Queued())

    def _show_typing(self, turn: Turn) -> None:
        with suppress(Refusal):
            self._client.call("sendViewAction", action="typing", scope="active-turn")
        self._timers.after(TYPING_EVERY_SECONDS, self.address, TypingDue(turn))

    def _greet(self, greeting: View) -> None:
        """Telegram's apps hide an empty thread. A card shows it, and is still one message after any restart."""
        explained: set[str] = set()

        def explain(state: RetryCallState) -> None:
            if (reason := str(state.outcome and state.outcome.exception())) not in explained:
                explained.add(reason)
                self._terminal.say(f"{self._client.name} is waiting: {reason}")

        until_seated = Retrying(retry=retry_if_exception(_may_pass), wait=backoff.NETWORK, before_sleep=explain)
        until_seated(lambda: self._client.target)
        until_seated(self._client.put_card, "session", greeting)
        self._terminal.say(f"{self._client.name} is ready. Write to it in Telegram; Ctrl-C ends it.")


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Refusal) and (error.reason == Reason.TARGET_UNAVAILABLE or error.status >= 500)
