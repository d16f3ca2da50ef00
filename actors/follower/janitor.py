"""The Janitor actor applies the personas' retention at the start and then daily, a short step at a time."""

import time

from actors.base import Actor, Address, Started, Tick
from actors.timers import Timers
from bridge.follower.personas.settings import GroupSettings
from bridge.follower.personas.store import DAY, PersonaStore

BETWEEN_STEPS_SECONDS = 0.1

Message = Started | Tick


class Janitor(Actor[Message]):
    def __init__(self, address: Address[Message], store: PersonaStore, settings: GroupSettings, timers: Timers) -> None:
        super().__init__(address)
        self._store = store
        self._days = settings.telemetry_days, settings.message_days
        self._timers = timers

    def handle(self, message: Message) -> None:
        has_more = self._store.expire(time.time(), *self._days)
        self._timers.after(BETWEEN_STEPS_SECONDS if has_more else DAY, self.address, Tick())
        self.address.state = "pruning" if has_more else "idle"
