"""The leader's prices as a follower gets them, to reckon its own spend while the leader is away."""

import hashlib

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bridge.costs.prices import Prices
from routing.calls import Json


class PriceList(Struct, frozen=True):
    version: str = ""
    prices: Prices = Prices()


class PriceListWriter:
    """The list has thousands of entries, so it is written out once for each change."""

    def __init__(self) -> None:
        self._prices: Prices | None = None
        self._written: Json = {}

    def write(self, prices: Prices) -> Json:
        last = self._prices
        if not (last and last.listed is prices.listed and (last.status, last.own) == (prices.status, prices.own)):
            plain = msgspec.to_builtins(replace(prices, listed=dict(prices.listed)))
            version = hashlib.sha256(msgspec.json.encode(plain)).hexdigest()[:16]
            self._prices, self._written = prices, {"version": version, "prices": plain}
        return self._written
