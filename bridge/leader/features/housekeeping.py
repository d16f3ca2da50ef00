"""Prunes what is finished with. Nothing undelivered is ever pruned, nor the record of who owns a message."""

import time
from pathlib import Path

from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.offers import OfferKind

DAY = 24 * 3600.0
# Longer than any upload takes to arrive.
ORPHAN_SECONDS = 3600.0


def tidy(dispatcher: Dispatcher, spool: Path) -> None:
    store, now = dispatcher.store, time.time()
    with store.transaction():
        for op in store.outbox.parked_before(now - DAY):
            dispatcher.discard(op)
        store.outbox.prune(now - DAY)
        store.ownership.prune(now - DAY)
        store.credentials.prune(now - 7 * DAY)
        store.questions.prune(now - 7 * DAY)
        store.activities.prune(now - 30 * DAY)
        store.turns.prune(now - 30 * DAY)
        in_use = set(store.outbox.upload_paths())
        for offer in store.offers.since(OfferKind.RESEND):
            in_use.update(upload["path"] for part in offer.payload["parts"] for upload in part["uploads"].values())
    for file in spool.iterdir():
        try:
            if str(file) not in in_use and file.stat().st_mtime < now - ORPHAN_SECONDS:
                file.unlink()
        except FileNotFoundError:
            continue
