"""An agent's card, drawn once with no leader and no bot."""

import time
from pathlib import Path

from bridge.cards.fold import Activity
from bridge.cards.layout import draw
from bridge.costs.prices import Prices
from bridge.errors import ThreadlineError
from bridge.follower.lingtai.watcher import Watcher


def preview(folder: Path, prices: Prices, groups: int) -> str:
    now, activity, seen = time.time(), Activity(), set[str]()
    watcher = Watcher(folder, None, now)
    for report in watcher.poll(now):
        seen |= activity.fold(report.events, prices, now, seen).keys
    if watcher.problem:
        raise ThreadlineError(watcher.problem)
    return draw(activity, prices, now, groups=groups).visible
