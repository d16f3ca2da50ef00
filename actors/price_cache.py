"""The PriceCache actor refreshes the price list in the background. Cards read its board, and never wait for it."""

import copy
import logging
import threading
import time
from collections.abc import Callable
from typing import assert_never

from msgspec import Struct, field

from actors.base import Actor, Address, Started, Tick
from actors.timers import Alarm, Timers
from bridge.config import PricesConfig
from bridge.costs.loader import PriceLoader
from bridge.costs.prices import Prices
from bridge.home import Home

log = logging.getLogger(__name__)

TICK_SECONDS = 5.0


class Configure(Struct, frozen=True):
    config: PricesConfig


class Watch(Struct, frozen=True):
    """`notify` must only tell. It is called at once, and then whenever the board's prices change."""

    name: str
    notify: Callable[[], object]


class Unwatch(Struct, frozen=True):
    name: str


class Refreshed(Struct, frozen=True):
    """From the worker, which was given a copy so that it changes nothing of the actor's."""

    original: PriceLoader
    refreshed: PriceLoader


Message = Started | Tick | Configure | Watch | Unwatch | Refreshed


class PriceBoard(Struct):
    """Written by the actor and read by anyone. It outlives a crash of the actor."""

    prices: Prices = field(default_factory=Prices)
    loader: PriceLoader | None = None
    watchers: dict[str, Callable[[], object]] = {}
    # The loader for which a worker was last started.
    refreshing: PriceLoader | None = None


class PriceService(Struct, frozen=True):
    """The two ways to the actor: its board to read, and its mailbox."""

    board: PriceBoard
    tell: Callable[[Message], object]


class PriceCache(Actor[Message]):
    """Fetches nothing until someone watches, so a leader with no cards never reaches for the list."""

    def __init__(self, address: Address[Message], board: PriceBoard, home: Home, timers: Timers) -> None:
        super().__init__(address)
        self._board = board
        self._home = home
        self._alarm = Alarm(timers, address, Tick())

    def handle(self, message: Message) -> None:
        board = self._board
        match message:
            case Configure(config):
                if board.loader is None or board.loader.config != config:
                    board.loader = PriceLoader(config, self._home)
            case Watch(name, notify):
                board.watchers[name] = notify
                notify()
            case Unwatch(name):
                board.watchers.pop(name, None)
            case Refreshed(original, refreshed):
                if board.loader is original:
                    board.loader = refreshed
            case Started() | Tick():
                pass
            case _:
                assert_never(message)
        if loader := board.loader:
            self._publish(loader)
            if board.watchers:
                self._alarm.set(time.monotonic() + TICK_SECONDS)
                if board.refreshing is not loader and loader.is_due(time.time()):
                    board.refreshing = loader
                    threading.Thread(target=self._refresh, args=[loader], name="prices", daemon=True).start()

    def _publish(self, loader: PriceLoader) -> None:
        prices = loader.prices(time.time())
        summary = f"{prices.status}, {len(prices.listed)} listed" if self._board.watchers else "not needed yet"
        self.address.state = f"{summary}: {loader.problem}" if loader.problem else summary
        if prices != self._board.prices:
            self._board.prices = prices
            for notify in self._board.watchers.values():
                notify()

    def _refresh(self, original: PriceLoader) -> None:
        loader = copy.copy(original)
        try:
            loader.refresh(time.time())
            if loader.problem:
                log.warning("%s", loader.problem)
        finally:
            self.address.tell(Refreshed(original, loader))
