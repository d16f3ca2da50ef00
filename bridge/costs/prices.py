"""The prices in force at one moment: the user's own, then the list's."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from bridge.costs.pricing import Cost, Tariff, Tokens, price

Status = Literal["ok", "stale", "loading", "unavailable"]


class Unpriced(StrEnum):
    ESTIMATED = "estimated tokens"
    NO_MODEL = "model unknown"
    LOADING = "loading"
    UNAVAILABLE = "prices unavailable"
    NOT_LISTED = "model not listed"


class Prices(Struct, frozen=True):
    status: Status = "loading"
    listed: dict[str, Tariff] = {}
    own: dict[str, Tariff] = {}

    def __repr__(self) -> str:
        return f"Prices({self.status}, {len(self.listed)} listed, {len(self.own)} own)"

    def tariff(self, model: str | None) -> Tariff | Unpriced:
        """By exact name only: a near match would be a guess."""
        if not model:
            return Unpriced.NO_MODEL
        if model in self.own:
            return self.own[model]
        if self.status == "loading":
            return Unpriced.LOADING
        if self.status == "unavailable":
            return Unpriced.UNAVAILABLE
        return self.listed.get(model, Unpriced.NOT_LISTED)

    def quote(self, model: str | None, tokens: Tokens, tier: str | None = None) -> Cost | Unpriced:
        tariff = self.tariff(model)
        return price(tokens, tariff.rates(tokens.input, tier)) if isinstance(tariff, Tariff) else tariff

    def is_stale_for(self, model: str | None) -> bool:
        return self.status == "stale" and model not in self.own
