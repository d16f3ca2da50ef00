"""The prices in force at one moment: the user's own, then the list's."""

import hashlib
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bridge.costs.names import Catalogue, Name, read_name
from bridge.costs.pricing import USUAL_TERMS, Cost, Doubt, Terms
from bridge.costs.providers import read_provider
from bridge.costs.tariff import Tariff, Usage
from routing.calls import Json

Status = Literal["ok", "stale", "loading", "unavailable"]


class Unpriced(StrEnum):
    ESTIMATED = "estimated tokens"
    NO_MODEL = "model unknown"
    LOADING = "loading"
    UNAVAILABLE = "prices unavailable"
    NOT_LISTED = "model not listed"
    AMBIGUOUS = "listed at several prices"


class Prices(Struct, frozen=True, dict=True):
    status: Status = "loading"
    listed: Mapping[str, Tariff] = {}
    own: dict[str, Tariff] = {}
    # A digest of the list's address. Empty until the config has been read.
    source: str = ""

    def __repr__(self) -> str:
        return f"Prices({self.status}, {len(self.listed)} listed, {len(self.own)} own)"

    def quote(self, model: str | None, usage: Usage) -> Cost | Unpriced:
        """A name that could be several entries has a price only if they all give the same."""
        if not model:
            return Unpriced.NO_MODEL
        name = _name(model, usage.terms.provider, usage.terms.region)
        if self.own and (own := self._own_tariff(model, name)):
            return own.cost(usage)
        if self.status in ("loading", "unavailable"):
            return Unpriced.LOADING if self.status == "loading" else Unpriced.UNAVAILABLE
        if name.region and not usage.terms.region:
            usage = replace(usage, terms=replace(usage.terms, region=name.region))
        if not (tariffs := self.tariffs(model, usage.terms)):
            return Unpriced.NOT_LISTED
        cost = tariffs[0].cost(usage)
        for other in tariffs[1:]:
            if other.cost(usage) != cost:
                return Unpriced.AMBIGUOUS
        return cost

    def tariffs(self, model: str, terms: Terms = USUAL_TERMS) -> list[Tariff]:
        """The list's entries that this name could be."""
        if not terms.provider and model in self.listed:
            return [self.listed[model]]
        return self._find(_name(model, terms.provider, terms.region))

    def may_price(self, model: str | None) -> bool:
        """Under some provider, if not under every one."""
        if not model:
            return False
        own = (read_name(key).model.rpartition("/")[2] for key in self.own)
        return _name(model).model.rpartition("/")[2] in own or bool(self.tariffs(model))

    def has_own(self, model: str | None) -> bool:
        return bool(model and self._own_tariff(model, _name(model)))

    def is_stale_for(self, model: str | None) -> bool:
        return self.status == "stale" and not self.has_own(model)

    @cached_property
    def as_price_list(self) -> Json:
        """A `PriceList`. It has thousands of entries, so it is written out once."""
        plain = msgspec.to_builtins(replace(self, listed=dict(self.listed)))
        return {"version": hashlib.sha256(msgspec.json.encode(plain)).hexdigest()[:16], "prices": plain}

    def _own_tariff(self, model: str, name: Name) -> Tariff | None:
        spellings = (f"{name.provider}/{name.model}", name.model)
        alike = (self.own[key] for spelling in spellings for key in self.own if key.lower() == spelling)
        return self.own.get(model) or next(alike, None)

    @cached_property
    def _find(self) -> Callable[[Name], list[Tariff]]:
        return lru_cache(maxsize=1024)(Catalogue(self.listed).find)


class PriceList(Struct, frozen=True):
    """The leader's prices as a follower gets them, to reckon its own spend while the leader is away."""

    version: str = ""
    prices: Prices = Prices()


def is_unlisted(cost: Cost | Unpriced) -> bool:
    """Whether an agent's own figure for the call is better than this one."""
    return cost.doubt is Doubt.OTHER_PROVIDER if isinstance(cost, Cost) else cost is not Unpriced.LOADING


@lru_cache(maxsize=1024)
def _name(model: str, provider: str | None = None, region: str | None = None) -> Name:
    provider, region_of_host = read_provider(provider) if provider else (None, None)
    return read_name(model, provider, region or region_of_host)
