"""One entry of the price list, and which of its rates a call takes."""

from bisect import bisect_right
from datetime import date

from msgspec import Struct
from msgspec.structs import astuple, replace

from bridge.costs.pricing import FAST, PRIORITY, STANDARD_TIERS, Cost, Doubt, Rates, Terms, Tokens, price

WEEK_SECONDS = 7 * 86400
# The key of the multiplier that holds for every region without one of its own.
ANY_REGION = "*"
_NO_REGION = (None, "", "global", "not_available")

# Highest first: a call whose input exceeds the threshold takes these rates for all of its tokens.
Bands = tuple[tuple[int, Rates], ...]


class Usage(Struct, frozen=True, gc=False):
    """A call, or the sum of calls that are alike enough to be priced together."""

    tokens: Tokens
    terms: Terms = Terms()
    # Epoch seconds.
    at: float | None = None
    # A part of the output.
    reasoning: int = 0
    # There was more than these counts.
    is_partial: bool = False
    calls: int = 1
    # For a sum, an input that is in the same band as each call's.
    input_per_call: int | None = None


class Shutdown(Struct, frozen=True, array_like=True, gc=False):
    day: date
    successor: str | None


class Fees(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Dollars each. No tier or region changes them."""

    # The least, where it depends on how much a search may read.
    search: float | None = None
    search_varies: bool = False
    # All the searches of one call are charged as one.
    search_is_per_call: bool = False
    request: float = 0.0


_NO_FEES = Fees()


class Tariff(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One model's rates. Saved lists hold these fields by position, so a new one goes last."""

    standard: Bands
    priority: Bands = ()
    is_for_every_tier: bool = False
    shutdown: Shutdown | None = None
    provider: str | None = None
    other_tiers: tuple[tuple[str, Bands], ...] = ()
    fees: Fees | None = None
    # For fast mode, and by region.
    multipliers: tuple[tuple[str, float], ...] = ()
    doubt: Doubt | None = None
    # The seconds, in a week counted from the epoch, at which `off_peak` starts and ends by turns.
    off_peak_times: tuple[int, ...] = ()
    off_peak: "Tariff | None" = None
    # What replaces this tariff, and from when. Earliest first.
    changes: "tuple[tuple[float, Tariff], ...]" = ()

    def cost(self, usage: Usage) -> Cost:
        if not (self.changes or self.off_peak):
            return self._cost(usage)
        if usage.at is None:
            cheapest = min((each._cost(usage) for each in self.versions()), key=lambda cost: cost.total or 0.0)
            return replace(cheapest, doubt=Doubt.NO_TIME)
        cost = self._in_force(usage.at)._cost(usage)
        return replace(cost, doubt=self.doubt or cost.doubt)

    def versions(self) -> list["Tariff"]:
        """This one, and each that stands in for it at some time."""
        dated = [self, *(later for _, later in self.changes)]
        return dated + [each.off_peak for each in dated if each.off_peak]

    def rates(self, input_tokens: int | None, tier: str | None = None) -> Rates:
        bands = self._bands(tier)
        if not input_tokens:
            return bands[0][1] if len(bands) == 1 else Rates()
        for threshold, rates in bands:
            if input_tokens > threshold:
                return rates
        return Rates()

    def _in_force(self, at: float) -> "Tariff":
        tariff = next((later for start, later in reversed(self.changes) if start <= at), self)
        is_off_peak = bisect_right(tariff.off_peak_times, at % WEEK_SECONDS) % 2
        return tariff.off_peak if tariff.off_peak and is_off_peak else tariff

    def _bands(self, tier: str | None) -> Bands:
        if self.is_for_every_tier or tier in STANDARD_TIERS:
            return self.standard
        if tier == FAST:
            # Anthropic's fast mode multiplies the standard rates. OpenAI's is another name for its priority tier.
            return self.standard if FAST in dict(self.multipliers) else self.priority or self.standard
        return self.priority if tier == PRIORITY else dict(self.other_tiers).get(tier or "", ())

    def _cost(self, usage: Usage) -> Cost:
        terms, fees = usage.terms, self.fees or _NO_FEES
        rates = self.rates(usage.input_per_call or usage.tokens.input, terms.tier)
        if self.multipliers:
            rates = _scaled(rates, self._multiplier(terms))
        cost = price(usage.tokens, rates, reasoning=usage.reasoning, image_output=usage.calls * terms.image_output)
        searches = min(terms.searches, 1) if fees.search_is_per_call else terms.searches
        per_call = fees.request + searches * (fees.search or 0.0)
        doubt = self.doubt or (Doubt.PARTLY_COUNTED if usage.is_partial else self._doubt(terms, rates, fees))
        return replace(cost, fees=usage.calls * per_call, doubt=doubt) if per_call or doubt else cost

    def _multiplier(self, terms: Terms) -> float:
        multipliers = dict(self.multipliers)
        for_speed = multipliers.get(FAST, 1.0) if terms.tier == FAST else 1.0
        if terms.region in _NO_REGION:
            return for_speed
        return for_speed * multipliers.get(terms.region or "", multipliers.get(ANY_REGION, 1.0))

    def _doubt(self, terms: Terms, rates: Rates, fees: Fees) -> Doubt | None:
        if terms.tier == FAST and not (self.is_for_every_tier or self.priority or FAST in dict(self.multipliers)):
            return Doubt.NO_FAST_RATE
        if terms.searches and (fees.search is None or fees.search_varies):
            return Doubt.NO_SEARCH_RATE
        return Doubt.AUDIO if terms.has_audio and rates.audio_input not in (None, rates.input) else None


def _scaled(rates: Rates, multiplier: float) -> Rates:
    if multiplier == 1:
        return rates
    return Rates(*(value * multiplier if isinstance(value, float) else value for value in astuple(rates)))  # type: ignore[arg-type]
