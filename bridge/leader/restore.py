"""Readies a profile's database from a backup, so that nothing in it runs again unasked and nothing newer vanishes."""

from contextlib import closing
from pathlib import Path

from bridge.config import ProfileConfig
from bridge.costs.prices import Prices
from bridge.leader.assembly import wire_features, wire_outbound
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.hooks import BackupRestored, RestoringBackup
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.registry import Registry
from bridge.leader.store import Store
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.leader.wiring import ProfileSetup
from routing.targets import GroupTopics


def prepare_restored(restored: Path, replaced: Path | None) -> None:
    """`replaced` is an undamaged copy of the database whose place it takes, if there is one."""
    with closing(Store(restored)) as store, ReplacedDatabase.attached(store, replaced) as previous, store.transaction():
        # No actor runs during a restore. The next leader finds the work in the store.
        outbound = wire_outbound(store, Diagnostics(restored.stem), GroupTopics(), lambda _: None)
        setup = ProfileSetup("", ProfileConfig(), restored, restored.parent, Prices)
        registry = wire_features(outbound, setup).get(Registry)
        store.bot.mark_restored()
        store.seats.mark_restored()
        outbound.get(OperationSender).recover()
        registry.emit(RestoringBackup(previous.waiting_messages() if previous else ()))
        if previous:
            store.carry_over(previous)
        registry.emit(BackupRestored(previous.held_messages() if previous else None))
