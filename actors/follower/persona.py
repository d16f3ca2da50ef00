"""The Persona actor: one bot's inbox, and when its turns run. Workers do all the waiting, so that it never does."""

import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started, Tick
from actors.follower.console import Console
from actors.follower.workers import Work, start_worker
from actors.timers import Alarm, Timers
from bridge.follower.personas.commands import BUSY
from bridge.follower.personas.group import PersonaGroup
from bridge.follower.personas.intake import Addressed, GroupCommand, OverLimit, Sampled, Signal, Spoke
from bridge.follower.personas.meter import Paused
from bridge.follower.personas.models import ModelError
from bridge.follower.personas.schedule import Schedule
from bridge.follower.personas.sending import notify

SETTLE_SECONDS = 2.0
CAP_REACHED = "a spend cap is reached; see `threadline budget`"


class Finished(Struct, frozen=True):
    failure: ModelError | None = None
    hit_cap: bool = False
    # How many changes of the budget had been heard when the work began.
    budget_news: int = 0


class BudgetChanged(Struct, frozen=True):
    is_paused: bool


Message = Started | Tick | Signal | Finished | BudgetChanged


class Persona(Actor[Message]):
    def __init__(
        self,
        address: Address[Message],
        group: PersonaGroup,
        personas: Mapping[str, Address[Message]],
        timers: Timers,
        terminal: Console,
    ) -> None:
        super().__init__(address)
        self._group = group
        self._responder = group.responders[address.name]
        self._personas = personas
        self._terminal = terminal
        self._alarm = Alarm(timers, address, Tick())
        self._schedule = Schedule(self._responder.persona)
        self._worker: threading.Thread | None = None
        self._budget_news = 0
        self._last_problem = ""

    def handle(self, message: Message) -> None:
        schedule, now = self._schedule, time.monotonic()
        match message:
            case Started():
                self._start_worker(self._read_inbox)
                self._finish(Finished(), now)
            case Addressed(member):
                schedule.address(member, now)
            case Sampled(said):
                schedule.sample(said, now)
            case Spoke(member):
                schedule.hear(member, now)
            case OverLimit(said):
                self._start_worker(partial(notify, self._responder.bot, said, self._group.commands.over_limit()))
            case GroupCommand():
                self._answer(message)
            case Finished():
                self._finish(message, now)
            case BudgetChanged(is_paused):
                self._budget_news += 1
                schedule.is_paused = is_paused
            case Tick():
                pass
            case _:
                assert_never(message)
        if (starts_at := schedule.starts_at()) is not None:
            if starts_at <= now:
                self._run_as_turn(partial(self._responder.take_turn, schedule.start(now)))
            else:
                self._alarm.set(starts_at)
        elif (refreshes_at := schedule.refreshes_at()) is not None:
            if refreshes_at <= now:
                schedule.start_refresh()
                self._run_as_turn(self._responder.refresh_cache)
            else:
                self._alarm.set(refreshes_at)
        self.address.state = "busy" if schedule.is_busy else "paused" if schedule.is_paused else "idle"

    def release(self) -> None:
        """Detaching brings back a send that had not started, and the worker gets a moment to note that it is owed."""
        self._responder.bot.follower.close()
        if self._worker:
            self._worker.join(SETTLE_SECONDS)

    def _answer(self, command: GroupCommand) -> None:
        responder, commands = self._responder, self._group.commands
        reply = partial(notify, responder.bot, command.said)
        if objection := commands.objection(responder, command):
            self._start_worker(partial(reply, objection))
        elif not commands.declared[command.name].excludes_turns:
            self._start_worker(lambda: reply(commands.answer(responder, command)))
        elif self._schedule.is_busy:
            self._start_worker(partial(reply, BUSY.format(name=command.name)))
        else:
            self._schedule.is_busy = True
            self._run_as_turn(lambda: reply(commands.answer(responder, command)))

    def _finish(self, ending: Finished, now: float) -> None:
        key, failure = self.address.name, ending.failure
        self._schedule.finish(
            now, is_due=self._group.store.claims.is_due(key), retry_after=failure.retry_after if failure else None
        )
        # News that the pause is over can overtake the turn that ran into it.
        if ending.hit_cap and ending.budget_news == self._budget_news:
            self._schedule.is_paused = True
        problem = str(failure) if failure else CAP_REACHED if ending.hit_cap else ""
        if problem and problem != self._last_problem:
            self._group.store.runs.note(key, f"is waiting: {problem}")
            self._terminal.say(f"{key} is waiting, and keeps what it owes: {problem}")
        self._last_problem = problem

    def _run_as_turn(self, work: Work) -> None:
        budget_news = self._budget_news

        def run() -> None:
            try:
                work()
                self.address.tell(Finished())
            except ModelError as failure:
                self.address.tell(Finished(failure))
            except Paused:
                self.address.tell(Finished(hit_cap=True, budget_news=budget_news))

        self._worker = self._start_worker(run)

    def _start_worker(self, work: Work) -> threading.Thread:
        return start_worker(work, lambda problem: self._terminal.fail(f"{self.address.name}: {problem}"))

    def _read_inbox(self) -> None:
        # Asking for the next update confirms this one, so it is stored here rather than by way of the mailbox.
        for update in self._responder.bot.follower.updates():
            if update.keys() & {"stop_turn", "turn_ready"}:
                self.address.tell(BudgetChanged("stop_turn" in update))
            for key, signal in self._group.intake.take(self.address.name, update):
                self._personas[key].tell(signal)
