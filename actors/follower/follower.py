"""The actor for one attachment's inbox and turns. Its workers wait for the leader, so that it never does."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started, Tick
from actors.follower import review
from actors.follower.leader_calls import LeaderCalls
from actors.follower.workers import FLUSH_SECONDS, SerialWorker, start_worker
from actors.timers import Timers
from bridge.client.turns import Turn
from bridge.follower.agents.incoming import inbox
from bridge.follower.agents.outgoing import progress_message, waiting_list
from bridge.follower.review import commands as review_commands
from bridge.protocol.declarations import OnCommand
from routing.failures import Refusal

# A quick answer needs no draft, and no list of what waits.
SHOW_AFTER_SECONDS = 0.5
# Telegram shows typing for 5 s.
TYPING_EVERY_SECONDS = 4.0
DRAFT_EVERY_SECONDS = 1.0


class Serve(Struct, frozen=True):
    """Starts reading the inbox. The agent is told of each `Turn`, `CommandTyped` and `CapReached`."""

    agent: Address[Any]
    commands: tuple[OnCommand, ...]


class Readiness(Struct, frozen=True):
    """Whether turns are taken now, and what to show for the running one: typing, a draft of its answer, or neither."""

    takes_turns: bool = False
    is_typing: bool = False
    draft: str = ""
    can_steer: bool = True


class TurnFinished(Struct, frozen=True):
    """Its answer is on its way. No other turn is claimed until a new `Readiness` allows it."""


class BeginDeskTurn(Struct, frozen=True):
    """The agent is told of the `Turn`, as of one that was claimed."""

    text: str


class ListWaiting(Struct, frozen=True):
    """Brings the list of waiting prompts to the bottom of the thread."""

    is_asked_for: bool = True


class QueueChanged(Struct, frozen=True):
    # Whether prompts have come to wait for the owner's word.
    has_held: bool = False


class Claimed(Struct, frozen=True):
    turn: Turn | None


class TypingDue(Struct, frozen=True):
    turn: Turn
    # The draft that was last shown, and when that or typing must be renewed.
    draft: str = ""
    renew_at: float = 0.0


FromAgent = Serve | Readiness | TurnFinished | BeginDeskTurn | ListWaiting | QueueChanged
Message = Started | FromAgent | inbox.Queued | inbox.Tapped | Claimed | TypingDue | Tick


class FollowerActor(Actor[Message]):
    def __init__(
        self,
        address: Address[Message],
        reviewer: Address[review.Message],
        calls: LeaderCalls,
        timers: Timers,
        backlog: inbox.Backlog,
    ) -> None:
        super().__init__(address)
        self._reviewer = reviewer
        self._calls = calls
        self._client = calls.client
        self._timers = timers
        self._backlog = backlog
        self._console = calls.console
        self._listing = SerialWorker(calls.fail)
        self._agent: Address[Any] | None = None
        self._readiness = Readiness()
        self._turn: Turn | None = None
        self._is_claiming = False
        # A past generation may have left turns queued.
        self._may_have_turns = True

    def handle(self, message: Message) -> None:
        match message:
            case Started():
                start_worker(lambda: self._calls.fail(self._client.wait_until_ended()), self._calls.fail)
            case Serve():
                self._serve(message)
            case Readiness():
                self._readiness = message
            case TurnFinished():
                self._turn, self._readiness, self._may_have_turns = None, Readiness(), True
            case BeginDeskTurn(text):
                assert self._agent
                self._readiness = Readiness()
                self._calls.in_order.put(self._begin_desk_turn, self._agent, text)
            case inbox.Queued():
                self._may_have_turns = True
                self._review_soon()
            case QueueChanged(has_held):
                # After a moment, so that the list comes below the turn's last message.
                self._timers.after(SHOW_AFTER_SECONDS, self.address, ListWaiting(False) if has_held else Tick())
            case ListWaiting(is_asked_for):
                self._list(partial(waiting_list.show_again, is_asked_for=is_asked_for))
            case inbox.Tapped():
                self._calls.start(self._take_tap, message)
            case Claimed(turn):
                self._turn, self._is_claiming = turn, False
                if turn:
                    self._timers.after(SHOW_AFTER_SECONDS, self.address, TypingDue(turn))
                    self._review_soon()
            case TypingDue(turn):
                if turn is self._turn:
                    self._calls.start(self._show_typing, message, self._readiness)
            case Tick():
                self._list(waiting_list.review)
            case _:
                assert_never(message)
        is_free = self._readiness.takes_turns and not (self._turn or self._is_claiming)
        if self._agent and is_free and self._may_have_turns:
            self._may_have_turns, self._is_claiming = False, True
            self._calls.in_order.put(self._claim, self._agent)
        self.address.state = f"turn {self._turn.id}" if self._turn else "idle"

    def release(self) -> None:
        self._calls.close()

    def _serve(self, serve: Serve) -> None:
        self._agent = serve.agent
        menu = {each.name: each.purpose for each in serve.commands if each.purpose and each.is_in_menu}
        self._calls.in_order.put(self._client.set_commands, menu)
        self._calls.in_order.put(self._hold_behind_interrupted)
        names = {each.name for each in serve.commands}
        reader = inbox.InboxReader(self._client, names, partial(self._pass_on, serve.agent), self._backlog)
        start_worker(partial(self._console.announce, self._client), self._calls.fail)
        start_worker(partial(reader.read_until, self.actor_stopped, self._calls.not_parking), self._calls.fail)

    def _review_soon(self) -> None:
        self._timers.after(SHOW_AFTER_SECONDS, self.address, Tick())

    def _list(self, show: Callable[..., None]) -> None:
        self._listing.put(self._calls.attempt, show, self._client, can_steer=self._readiness.can_steer)

    # Workers run what follows. They touch none of the actor's state.

    def _pass_on(self, agent: Address[Any], event: inbox.InboxEvent) -> None:
        match event:
            case inbox.CommandTyped(name) if name in review_commands.NAMES:
                self._reviewer.tell(event)
            case inbox.Tapped(verb=verb) if verb in review_commands.VERBS:
                self._reviewer.tell(event)
            case inbox.CommandTyped("stop", turn_id=None) if self._reviewer.ask(review.StopCommands()):
                pass
            case inbox.CommandTyped():
                # It must not overtake the claim of the prompt before it, or /stop would find nothing to stop.
                self._calls.in_order.flush(FLUSH_SECONDS)
                agent.tell(event)
            case inbox.Edited():
                agent.tell(event)
                self.address.tell(QueueChanged())
            case (
                inbox.Tapped(verb=progress_message.STOP | progress_message.OUTPUT)
                | inbox.CapReached()
                | inbox.SteeringOffered()
            ):
                agent.tell(event)
            case _:
                # Asked, so that any claim is queued before the next update is read.
                self.address.ask(event)

    def _hold_behind_interrupted(self) -> None:
        self._client.hold_turns(behind_interrupted=True)
        self.address.tell(ListWaiting(is_asked_for=False))

    def _take_tap(self, tap: inbox.Tapped) -> None:
        verdict = waiting_list.take_tap(self._client, tap)
        self.address.tell(Tick())
        self._client.call("answerCallbackQuery", callback_query_id=tap.id, text=verdict)

    def _claim(self, agent: Address[Any]) -> None:
        # A turn claimed on the way out would be interrupted. Left queued, it waits for the next generation.
        if self.actor_stopped.is_set():
            return
        turn = self._client.claim_turn()
        # First, so that this actor knows of the turn before it hears that it is finished.
        self.address.tell(Claimed(turn))
        if turn:
            agent.tell(turn)

    def _begin_desk_turn(self, agent: Address[Any], text: str) -> None:
        turn = self._client.begin_desk_turn(text)
        self.address.tell(Claimed(turn))
        agent.tell(turn)

    def _show_typing(self, due: TypingDue, readiness: Readiness) -> None:
        if (readiness.is_typing or readiness.draft) and (
            readiness.draft != due.draft or time.monotonic() >= due.renew_at
        ):
            renew_at = time.monotonic() + TYPING_EVERY_SECONDS - DRAFT_EVERY_SECONDS / 2
            due = TypingDue(due.turn, readiness.draft, renew_at)
            with suppress(Refusal):
                if readiness.draft:
                    self._client.call("sendMessageDraft", draft_id=due.turn.id, text=readiness.draft)
                else:
                    self._client.call("sendViewAction", action="typing", scope="active-turn")
        self._timers.after(DRAFT_EVERY_SECONDS, self.address, due)
