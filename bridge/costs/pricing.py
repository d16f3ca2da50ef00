"""The one pricing function. Throughout, None means unknown, which is never zero."""

from enum import StrEnum

from msgspec import Struct

# Anthropic's word for it is "standard", and Groq's is "on_demand".
STANDARD_TIERS = (None, "default", "standard", "on_demand")
PRIORITY, FAST = "priority", "fast"


class Tokens(Struct, frozen=True, gc=False):
    """`input` includes `cached` and `cache_write`, which includes `cache_write_1h`. `output` is what is billed."""

    input: int | None = None
    cached: int | None = None
    output: int | None = None
    cache_write: int | None = None
    # Writes to the longer-lived cache, which on OpenAI lasts twelve hours.
    cache_write_1h: int | None = None


class Terms(Struct, frozen=True, array_like=True, omit_defaults=True, cache_hash=True, gc=False):
    """What bears on one call's price, apart from its model, its time and its usual counts."""

    # A name, or the host of a base URL.
    provider: str | None = None
    tier: str | None = None
    region: str | None = None
    searches: int = 0
    # A part of the output.
    image_output: int = 0
    # Some of the input was audio. No log says how much.
    has_audio: bool = False


USUAL_TERMS = Terms()


class Doubt(StrEnum):
    """Why a figure is not exact, though it may have a rate for each of its counts."""

    UNKNOWN_RULE = "the list has a charge that cannot be worked out"
    OTHER_PROVIDER = "not listed for its provider"
    NO_FAST_RATE = "no rates for fast mode"
    NO_SEARCH_RATE = "no single rate for web searches"
    AUDIO = "audio tokens not logged"
    NO_TIME = "its price depends on a time that is not logged"
    PARTLY_COUNTED = "token counts unknown"


class Rates(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Dollars per token. The flags say that the model has such a rate, even where its value is unknown."""

    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None
    bills_writes: bool = False
    bills_1h_writes: bool = False
    # Where these are None, such tokens cost the same as the others of their kind.
    reasoning: float | None = None
    image_output: float | None = None
    audio_input: float | None = None
    explicit_cache_read: float | None = None


class Cost(Struct, frozen=True, omit_defaults=True, gc=False):
    """Unrounded dollars. `missed` is all input not read from the cache, which splits into `fresh` and `written`."""

    output: float | None = None
    missed: float | None = None
    read: float | None = None
    fresh: float | None = None
    written: float | None = None
    missed_is_floor: bool = False
    # For web searches, and for the request itself.
    fees: float = 0.0
    doubt: Doubt | None = None

    @property
    def is_exact(self) -> bool:
        return not (self.missed_is_floor or self.doubt or None in (self.output, self.missed, self.read))

    @property
    def total(self) -> float | None:
        """The known part, which is a lower bound unless `is_exact`."""
        known = (self.output or 0.0) + (self.missed or 0.0) + (self.read or 0.0) + self.fees
        return known if known or self.is_exact else None


def price(tokens: Tokens, rates: Rates, *, reasoning: int = 0, image_output: int = 0) -> Cost:
    """Linear: calls may be summed first if they agree on their rates, and on the sign of each count and remainder."""
    output = _output(tokens.output, rates, reasoning, image_output)
    if tokens.input and tokens.cached is None:
        return Cost(output, _times(tokens.input, _cheapest_input(rates)), missed_is_floor=True)
    if not tokens.input or tokens.cached is None or tokens.cached > tokens.input:
        return Cost(output)
    missed, writes = tokens.input - tokens.cached, tokens.cache_write
    # Where a provider has both kinds of cache, only the one that the caller marks is ever written to at a charge.
    is_explicit = writes and rates.explicit_cache_read is not None
    read = _times(tokens.cached, rates.explicit_cache_read if is_explicit else rates.cache_read)
    if writes is None:
        if not (rates.bills_writes and missed):
            return Cost(output, _times(missed, rates.input), read)
        return Cost(output, _times(missed, _cheapest_miss(rates)), read, missed_is_floor=True)
    if writes > missed or (tokens.cache_write_1h or 0) > writes:
        return Cost(output, None, read)
    fresh, written = _times(missed - writes, rates.input), _writes(writes, tokens.cache_write_1h, rates)
    return Cost(output, _plus(fresh, written), read, fresh, written)


def _output(count: int | None, rates: Rates, reasoning: int, images: int) -> float | None:
    if count is None or (rates.reasoning is None and rates.image_output is None):
        return _times(count, rates.output)
    apart = 0.0
    for part, rate in ((reasoning, rates.reasoning), (images, rates.image_output)):
        if rate is not None:
            apart += min(part, count) * rate
            count -= min(part, count)
    return _plus(_times(count, rates.output), apart)


def _writes(count: int, for_an_hour: int | None, rates: Rates) -> float | None:
    if not (count and rates.bills_writes):
        return _times(count, rates.input)
    if for_an_hour is None:
        lifetime_matters = rates.bills_1h_writes and rates.cache_write_1h != rates.cache_write
        return None if lifetime_matters else _times(count, rates.cache_write)
    return _plus(_times(count - for_an_hour, rates.cache_write), _times(for_an_hour, rates.cache_write_1h))


def _cheapest_miss(rates: Rates) -> float | None:
    possible = (rates.input, rates.cache_write, rates.cache_write_1h if rates.bills_1h_writes else rates.cache_write)
    return None if None in possible else min(rate for rate in possible if rate is not None)


def _cheapest_input(rates: Rates) -> float | None:
    miss = _cheapest_miss(rates) if rates.bills_writes else rates.input
    return miss if miss is None or rates.cache_read is None else min(miss, rates.cache_read)


def _times(count: int | None, rate: float | None) -> float | None:
    if count == 0:
        return 0.0
    return None if count is None or rate is None else count * rate


def _plus(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else one + other
