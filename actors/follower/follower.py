"""The Follower actor: one attachment's inbox and turns. Its workers wait for the leader, so that it never does."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol, assert_never

from tenacity import Retrying, retry_if_exception

from actors.base import Actor, Address, Started
from actors.follower.workers import SerialWorker, start_worker
from actors.timers import Timers
from bridge import backoff
from bridge.client.follower import Follower as Client
from bridge.client.follower import Turn
from bridge.follower.agents.incoming.inbox import (
    MENU,
    CapReached,
    CommandTyped,
    Edited,
    InboxEvent,
    InboxReader,
    Queued,
    Tapped,
)
from bridge.follower.agents.outgoing.posting import post_notice
from bridge.follower.agents.outgoing.waiting_list import WaitingList
from routing.failures import Reason, Refusal
from routing.words import words_of

# A quick answer needs no typing, and no list of what waits.
SHOW_AFTER_SECONDS = 0.5
# Telegram shows typing for 5 s.
TYPING_EVERY_SECONDS = 4.0
DRAFT_EVERY_SECONDS = 1.0
FLUSH_SECONDS = 2.0
TOO_LATE = "That prompt had already started, so the agent has not seen your edit. /stop ends it."

Errand = Callable[[Client], object]


class Terminal(Protocol):
    """The person who ran the command."""

    def say(self, message: str) -> None: ...

    def announce(self, client: Client) -> None:
        """Blocks until the follower is ready, and says so."""

    def fail(self, problem: str) -> None:
        """Ends the command."""


@dataclass(frozen=True, slots=True)
class Serve:
    """Starts reading the inbox. Whoever is told of a turn owes a `Finish` before it gets another."""

    tell: Callable[[Turn | CommandTyped | CapReached], object]


@dataclass(frozen=True, slots=True)
class Readiness:
    """Whether turns are taken now, and what to show for the running one: typing, a draft of its answer, or neither."""

    takes_turns: bool = False
    is_typing: bool = False
    draft: str = ""


@dataclass(frozen=True, slots=True)
class Send:
    """Errands run in the order that they were told. One that is refused for now is tried again, out of that order."""

    errand: Errand


@dataclass(frozen=True, slots=True)
class Finish:
    """The errand finishes the running turn, and returns any that are to be sent after it."""

    errand: Callable[[Client], list[Errand]]


@dataclass(frozen=True, slots=True)
class Report:
    """For the card. These keep their own order, so that no prompt or answer waits for one."""

    errand: Errand


@dataclass(frozen=True, slots=True)
class Await:
    """The errand may wait for as long as it likes, on a worker of its own."""

    errand: Errand


@dataclass(frozen=True, slots=True)
class Claimed:
    turn: Turn | None


@dataclass(frozen=True, slots=True)
class TypingDue:
    turn: Turn
    # The draft that was last shown, and when that or typing must be renewed.
    draft: str = ""
    renew_at: float = 0.0


@dataclass(frozen=True, slots=True)
class ReviewDue:
    pass


Message = Started | Serve | Readiness | Send | Finish | Report | Await | InboxEvent | Claimed | TypingDue | ReviewDue


class Follower(Actor[Message]):
    def __init__(self, address: Address[Message], client: Client, timers: Timers, terminal: Terminal) -> None:
        super().__init__(address)
        self._client = client
        self._timers = timers
        self._terminal = terminal
        self._start_worker = partial(start_worker, on_error=terminal.fail)
        self._errands, self._postponed, self._reports, self._listing = (SerialWorker(terminal.fail) for _ in range(4))
        self._waiting_list = WaitingList(client)
        self._tell_upward: Callable[[Turn | CommandTyped | CapReached], object] = lambda _: None
        self._readiness = Readiness()
        self._turn: Turn | None = None
        self._is_claiming = False
        # A past generation may have left turns queued.
        self._may_have_turns = True

    def handle(self, message: Message) -> None:
        match message:
            case Started():
                self._start_worker(lambda: self._terminal.fail(self._client.wait_until_ended()))
            case Serve(tell):
                self._tell_upward = tell
                self._errands.put(partial(self._client.set_commands, MENU))
                self._start_worker(partial(self._terminal.announce, self._client))
                self._start_worker(partial(InboxReader(self._client, self._hear).read_until, self.actor_stopped))
            case Readiness():
                self._readiness = message
            case Send(errand):
                self._errands.put(partial(self._send, errand))
            case Finish(errand):
                self._errands.put(partial(self._finish, errand))
                self._turn, self._may_have_turns = None, True
            case Report(errand):
                self._reports.put(partial(self._attempt, errand))
            case Await(errand):
                self._start_worker(partial(self._attempt, errand))
            case Queued():
                self._may_have_turns = True
                self._review_soon()
            case CommandTyped("queue"):
                self._listing.put(partial(self._attempt, lambda _: self._waiting_list.show_again()))
            case CommandTyped() | CapReached():
                self._tell_upward(message)
            case Edited(edited):
                self._note_edit(edited["message_id"], words_of(edited))
            case Tapped(tap):
                self._start_worker(partial(self._attempt, lambda _: self._waiting_list.drop(tap)))
                self._review_soon()
            case Claimed(turn):
                self._turn, self._is_claiming = turn, False
                if turn:
                    self._tell_upward(turn)
                    self._timers.after(SHOW_AFTER_SECONDS, self.address, TypingDue(turn))
                    self._review_soon()
            case TypingDue(turn):
                if turn is self._turn:
                    self._start_worker(partial(self._show_typing, message, self._readiness))
            case ReviewDue():
                self._listing.put(partial(self._attempt, lambda _: self._waiting_list.review()))
            case _:
                assert_never(message)
        if self._readiness.takes_turns and self._may_have_turns and not (self._turn or self._is_claiming):
            self._may_have_turns, self._is_claiming = False, True
            self._errands.put(self._claim)
        self.address.state = f"turn {self._turn.id}" if self._turn else "idle"

    def release(self) -> None:
        """An answer that is on its way to the leader gets a moment to arrive."""
        self._listing.close(0)
        self._postponed.close(0)
        self._errands.close(FLUSH_SECONDS)
        self._reports.close(FLUSH_SECONDS)

    def _review_soon(self) -> None:
        self._timers.after(SHOW_AFTER_SECONDS, self.address, ReviewDue())

    def _note_edit(self, message_id: int, words: str) -> None:
        """The leader has already applied it to a turn that waits."""
        self._review_soon()
        for message in self._turn.messages if self._turn else ():
            if message["message_id"] == message_id and words != words_of(message):
                self.address.tell(Send(partial(post_notice, text=TOO_LATE)))

    # Workers run what follows. They touch none of the actor's state.

    def _finish(self, errand: Callable[[Client], list[Errand]]) -> None:
        for each in errand(self._client):
            self._send(each)

    def _send(self, errand: Errand) -> None:
        def send_or_postpone(client: Client) -> None:
            try:
                errand(client)
            except Refusal as refusal:
                if not _may_pass(refusal):
                    raise
                patiently = Retrying(retry=retry_if_exception(_may_pass), wait=backoff.NETWORK)
                self._postponed.put(partial(self._attempt, partial(patiently, errand)))

        self._attempt(send_or_postpone)

    def _attempt(self, errand: Errand) -> None:
        try:
            errand(self._client)
        except Refusal as refusal:
            if refusal.status == 401:
                raise
            if not self.actor_stopped.is_set():
                self._terminal.say(f"A message to the thread was not sent: {refusal}")

    def _hear(self, news: InboxEvent) -> None:
        """A command must not overtake the prompt before it, or /stop would find nothing to stop."""
        if isinstance(news, CommandTyped):
            is_claim_settled = threading.Event()
            self._errands.put(is_claim_settled.set)
            is_claim_settled.wait(FLUSH_SECONDS)
        self.address.ask(news)

    def _claim(self) -> None:
        # A turn claimed on the way out would be interrupted. Left queued, it waits for the next generation.
        if not self.actor_stopped.is_set():
            self.address.tell(Claimed(self._client.claim_turn()))

    def _show_typing(self, due: TypingDue, readiness: Readiness) -> None:
        if readiness.is_typing and (readiness.draft != due.draft or time.monotonic() >= due.renew_at):
            due = TypingDue(
                due.turn, readiness.draft, time.monotonic() + TYPING_EVERY_SECONDS - DRAFT_EVERY_SECONDS / 2
            )
            with suppress(Refusal):
                if readiness.draft:
                    self._client.call("sendMessageDraft", draft_id=due.turn.id, text=readiness.draft)
                else:
                    self._client.call("sendViewAction", action="typing", scope="active-turn")
        self._timers.after(DRAFT_EVERY_SECONDS, self.address, due)


def _may_pass(error: BaseException) -> bool:
    """A full queue drains, and in Classic Mode the owner may give the chat back."""
    return isinstance(error, Refusal) and (error.is_temporary or error.reason == Reason.TARGET_UNAVAILABLE)
