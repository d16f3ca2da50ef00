"""Keeps the last good price list on disk, and knows when to fetch the next."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from bridge.config import ModelPrice, PricesConfig
from bridge.costs.prices import Prices, Status
from bridge.costs.pricing import Rates
from bridge.costs.tariff import Tariff
from bridge.home import Home, write_private

FRESH_SECONDS = 6 * 3600.0
RETRY_SECONDS = 300.0
# Raise this whenever more is read from the list, so that a saved one is fetched again.
VERSION = 2


class _Saved(Mapping[str, Tariff]):
    """Decodes a tariff when it is first asked for, since a report needs a few of the list's thousands."""

    def __init__(self, encoded: dict[str, msgspec.Raw]) -> None:
        self._encoded = encoded
        self._decoded: dict[str, Tariff] = {}

    def __getitem__(self, model: str) -> Tariff:
        if model not in self._decoded:
            try:
                self._decoded[model] = msgspec.json.decode(self._encoded[model], type=Tariff)
            except msgspec.ValidationError:  # It was damaged on disk, and has no rates until the next list.
                self._decoded[model] = Tariff(())
        return self._decoded[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._encoded)

    def __len__(self) -> int:
        return len(self._encoded)


class Snapshot(Struct, frozen=True, dict=True):
    # A digest, since a private mirror's address may hold a credential.
    source: str
    fetched_at: float
    file_stamp: str
    listed: dict[str, msgspec.Raw]
    # Models that earlier lists had, for reports on old logs.
    retired: dict[str, msgspec.Raw]
    version: int = 0

    @cached_property
    def tariffs(self) -> Mapping[str, Tariff]:
        return _Saved(self.listed)

    def is_fresh(self, now: float) -> bool:
        return self.version == VERSION and _is_within(self.fetched_at, FRESH_SECONDS, now)


class PriceLoader:
    """`refresh` blocks, and may run on a worker while other threads read."""

    def __init__(self, config: PricesConfig, home: Home) -> None:
        self.config = config
        self.problem: str | None = None
        self._file = home.state / "prices.json"
        self._source = hashlib.sha256(repr(config.source).encode()).hexdigest()[:16]
        self._own = {model: _own_tariff(own) for model, own in config.models.items()}
        self._snapshot = self._load()
        self._failed: tuple[float, str] | None = None

    def prices(self, now: float, *, with_retired: bool = False) -> Prices:
        if (snapshot := self._snapshot) is None:
            return Prices("unavailable" if self.problem else "loading", {}, self._own, self._source)
        status: Status = "ok" if snapshot.is_fresh(now) else "stale"
        tariffs = _Saved(snapshot.retired | snapshot.listed) if with_retired else snapshot.tariffs
        return Prices(status, tariffs, self._own, self._source)

    def is_due(self, now: float) -> bool:
        """A local file is also read again as soon as it changes."""
        stamp, snapshot, failed = self._file_stamp(), self._snapshot, self._failed
        if failed and failed[1] == stamp and _is_within(failed[0], RETRY_SECONDS, now):
            return False
        return not (snapshot and snapshot.file_stamp == stamp and snapshot.is_fresh(now))

    def refresh(self, now: float) -> None:
        """A failure leaves the last good list in force, and its reason in `problem`."""
        # Importing these takes longer than a whole cached report.
        from bridge.costs.download import fetch
        from bridge.costs.litellm import read_list

        stamp = self._file_stamp()
        try:
            tariffs = read_list(fetch(self.config.source))
        except ValueError as error:
            self._failed = now, stamp
            self.problem = f"the price list could not be loaded ({error}); check `url` under [prices] in the config"
            return
        listed = {model: msgspec.Raw(msgspec.json.encode(tariff)) for model, tariff in tariffs.items()}
        earlier = self._snapshot.retired | self._snapshot.listed if self._snapshot else {}
        retired = {model: tariff for model, tariff in earlier.items() if model not in listed}
        self._snapshot = Snapshot(self._source, now, stamp, listed, retired, VERSION)
        self._failed = self.problem = None
        with suppress(OSError):  # A full disk costs the next start a download, and nothing more.
            write_private(self._file, msgspec.json.encode(self._snapshot).decode())

    def wait_for_prices(self) -> Prices:
        """For commands that run once, and would rather wait than print `loading`."""
        if self.is_due(time.time()):
            self.refresh(time.time())
        return self.prices(time.time())

    def _load(self) -> Snapshot | None:
        try:
            snapshot = msgspec.json.decode(self._file.read_bytes(), type=Snapshot)
        except (OSError, ValueError):
            return None
        return snapshot if snapshot.source == self._source else None

    def _file_stamp(self) -> str:
        with suppress(OSError):
            if isinstance(self.config.source, Path):
                status = self.config.source.stat()
                return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
        return ""


def _own_tariff(own: ModelPrice) -> Tariff:
    fresh, output, read, write, write_1h = (dollars and dollars / 1e6 for dollars in msgspec.structs.astuple(own))
    rates = Rates(fresh, output, read, write, write_1h, (write, write_1h) != (None, None), write_1h is not None)
    return Tariff(((0, rates),), is_for_every_tier=True)


def _is_within(start: float, seconds: float, now: float) -> bool:
    """A start far in the future means that the clock was wrong, and then the age is unknown."""
    return -60 < now - start < seconds
