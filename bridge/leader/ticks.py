"""Runs the work that is due on a timer, and the hooks that nothing but time or the actor sets off."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import field

from bridge.errors import StoreUnavailable
from bridge.leader.feature import Component, Every
from bridge.leader.outbound.waiters import Waiters
from bridge.leader.registry import Registry
from bridge.leader.store import Store
from bridge.leader.store.offers import OfferKind

DAY = 24 * 3600.0
PRUNE_SECONDS = 600.0
# Longer than any upload takes to arrive.
ORPHAN_SECONDS = 3600.0


class Ticks(Component):
    store: Store
    waiters: Waiters
    registry: Registry
    _due_at: dict[Callable[[], object], float] = field(default_factory=dict)

    def tick(self) -> None:
        now = self.clock.monotonic()
        # During a reload two Profile actors run, and the transaction keeps them from changing the waiters at once.
        self.run(self.waiters.forget_answered)
        for every, work in (*self.registry.ticks, (Every(PRUNE_SECONDS, first_after=15), self.prune)):
            if self._due_at.setdefault(work, now + every.first_after) <= now:
                self._due_at[work] = now + every.seconds
                self.run(work)

    def run(self, work: Callable[[], object]) -> None:
        """There is no caller to tell of a full disk. The store logs it, and the next tick tries again."""
        with suppress(StoreUnavailable), self.store.transaction():
            work()

    def prune(self) -> None:
        """Nothing undelivered is ever pruned, nor the record of who owns a message."""
        store, now = self.store, self.clock.time()
        for op in store.operations.parked_before(now - DAY):
            self.outbox.discard(op)
        store.operations.prune(now - DAY)
        store.ownership.prune(now - DAY)
        store.credentials.prune(now - 7 * DAY)
        store.questions.prune(now - 7 * DAY)
        store.activities.prune(now - 30 * DAY)
        store.turns.prune(now - 30 * DAY)
        in_use = set(store.operations.upload_paths())
        for offer in store.offers.since(OfferKind.RESEND):
            in_use.update(upload["path"] for part in offer.payload["parts"] for upload in part["uploads"].values())
        for file in self.setup.spool.iterdir():
            with suppress(FileNotFoundError):
                if str(file) not in in_use and file.stat().st_mtime < now - ORPHAN_SECONDS:
                    file.unlink()
