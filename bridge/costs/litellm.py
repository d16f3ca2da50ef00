"""Reads LiteLLM's price list. Each key is used, is known not to matter, or makes its model's figures inexact."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from bridge.costs.off_peak import WINDOW_KEYS, off_peak_times
from bridge.costs.pricing import FAST, PRIORITY, Doubt, Rates
from bridge.costs.providers import provider_name
from bridge.costs.tariff import ANY_REGION, Bands, Fees, Shutdown, Tariff

# In the order of the fields of `Rates`.
KEYS = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
)
_RARE_KEYS = (
    "output_cost_per_reasoning_token",
    "output_cost_per_image_token",
    "input_cost_per_audio_token",
    "explicit_cache_read_input_token_cost",
)
_OUTPUT, _READ, _WRITE, _WRITE_1H = KEYS[1:]
_REASONING = _RARE_KEYS[0]
_WRITE_12H, _CACHE_HIT = f"{_WRITE}_above_12hr", "input_cost_per_token_cache_hit"
# By the ending of their keys.
_TIERS = {name: name for name in (PRIORITY, "flex", "balanced", "ultrafast", "decisions")} | {"batches": "batch"}
_RATE_KEY = re.compile(
    rf"({'|'.join((*KEYS, *_RARE_KEYS, _WRITE_12H, _CACHE_HIT))})"
    rf"(?:_above_([0-9]{{1,6}})k_tokens)?(?:_({'|'.join(_TIERS)}))?"
)
_REGION_KEYS = {
    "regional_processing_uplift_multiplier_us": "us",
    "regional_processing_uplift_multiplier_eu": "eu",
    "fedramp_uplift_multiplier": "fedramp",
    "regional_endpoint_uplift_multiplier": ANY_REGION,
}
_SEARCH, _REQUEST, _PROVIDERS_OWN = "search_context_cost_per_query", "input_cost_per_request", "provider_specific_entry"
_TIERED, _SCHEDULE, _OFF_PEAK = "tiered_pricing", "scheduled_pricing", "off_peak_pricing"
_ABOUT_MONEY = re.compile(r"cost|pric(e|ing)|multiplier|uplift|discount|surcharge|markup|(^|_)fees?(_|$)")
# Charges for media and hosted tools that no log counts, and the same token rates in other units.
_NOT_FOR_TEXT = re.compile(
    r"audio|image|video|pixel|_page|character|_dbu_"
    r"|^(code_interpreter|computer_use|file_search|vector_store|google_maps|guardrail)_"
)
# These search on every call, at a fee that depends on settings that no log holds.
_ALWAYS_SEARCHES = re.compile(r"sonar|search")
# Documentation in the shape of a model, with rates of zero.
_SAMPLE = "sample_spec"
MAX_RATE = 1000.0
MAX_CHANGES = 100

Entry = Mapping[str, Any]
# A rate's key, its band's threshold and its tier.
Slot = tuple[str, int, str | None]


class _Meaning(Enum):
    MODIFIER = auto()
    UNKNOWN = auto()


def read_list(document: bytes) -> dict[str, Tariff]:
    """Raises ValueError unless it prices at least one model. A bad entry loses only itself."""
    try:
        entries = msgspec.json.decode(document.removeprefix(codecs.BOM_UTF8), type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        raise ValueError("it is not a JSON object") from None
    entries.pop(_SAMPLE, None)
    tariffs, aliases, decode = {}, {}, msgspec.json.Decoder(dict[str, Any]).decode
    for model, raw in entries.items():
        with suppress(ValueError, RecursionError):
            if tariff := read_entry(entry := decode(raw)):
                is_doubtful = _SEARCH in entry and _ALWAYS_SEARCHES.search(model)
                tariffs[model] = replace(tariff, doubt=Doubt.UNKNOWN_RULE) if is_doubtful else tariff
            elif isinstance(target := entry.get("alias_of"), str):
                aliases[model] = target
    if not tariffs:
        raise ValueError("it prices no model")
    return tariffs | {alias: tariffs[target] for alias, target in aliases.items() if target in tariffs}


def read_entry(entry: Entry) -> Tariff | None:
    """An invalid rate is unknown, yet still says that the model has such a rate."""
    slots, others = _meanings(tuple(entry))
    rates = {slot: _amount(entry[key]) for key, slot in slots.items()}
    if _TIERED in entry:
        rates |= dict(_ranges(entry[_TIERED]))
    if all(rate is None for rate in rates.values()):
        return None
    provider = provider_name(name) if isinstance(name := entry.get("litellm_provider"), str) else None
    if provider == "xai":  # Its dearer bands start at their thresholds, and not above them.
        rates = {(key, max(0, threshold - 1), tier): rate for (key, threshold, tier), rate in rates.items()}
    tiers = {tier: _bands(rates, tier) for tier in sorted({slot[2] for slot in rates if slot[2]})}
    priority = tiers.pop(PRIORITY, ())
    tariff = Tariff(_bands(rates, None), priority, False, _shutdown(entry), provider, tuple(tiers.items()))
    if present := {meaning for key, meaning in others.items() if entry[key]}:
        try:
            tariff = _with_modifiers(tariff, entry)
        except ValueError:
            present.add(_Meaning.UNKNOWN)
    return replace(tariff, doubt=Doubt.UNKNOWN_RULE) if _Meaning.UNKNOWN in present else tariff


@lru_cache(maxsize=256)
def _meanings(keys: tuple[str, ...]) -> tuple[dict[str, Slot], dict[str, _Meaning]]:
    """The rates, and the other keys that matter. Neighbouring entries often have the same keys."""
    meanings = {key: meaning for key in keys if (meaning := _meaning(key))}
    slots = {key: meaning for key, meaning in meanings.items() if isinstance(meaning, tuple)}
    return slots, {key: meaning for key, meaning in meanings.items() if isinstance(meaning, _Meaning)}


@lru_cache(maxsize=2048)
def _meaning(key: str) -> Slot | _Meaning | None:
    """None for a key that has no bearing on the price of a call."""
    if found := _RATE_KEY.fullmatch(key):
        return found[1], int(found[2] or 0) * 1000, _TIERS.get(found[3])
    if key in (*_REGION_KEYS, _SEARCH, _REQUEST, _PROVIDERS_OWN, _TIERED, _SCHEDULE, _OFF_PEAK):
        return _Meaning.MODIFIER
    is_about_money = _ABOUT_MONEY.search(key) and not key.startswith("supports_")
    return _Meaning.UNKNOWN if is_about_money and not _NOT_FOR_TEXT.search(key) else None


def _ranges(tiers: Any) -> Iterator[tuple[Slot, float | None]]:
    """`tiered_pricing` is another way to write bands."""
    for tier in tiers if isinstance(tiers, list) else ():
        match tier:
            case {"range": [low, _]} if (threshold := _amount(low, 1e12)) is not None:
                slots = ((_meaning(key), rate) for key, rate in tier.items())
                yield from (((it[0], int(threshold), it[2]), _amount(rate)) for it, rate in slots if type(it) is tuple)


def _bands(rates: dict[Slot, float | None], tier: str | None) -> Bands:
    """A tier keeps the standard structure, so that a gap in it is unknown rather than a cheaper rate."""
    bands: dict[int, dict[str, float | None]] = {0: {}}
    for (key, threshold, its_tier), rate in rates.items():
        if its_tier == tier:
            bands.setdefault(threshold, {})[key] = rate
        elif its_tier is None:
            bands.setdefault(threshold, {}).setdefault(key, None)
    keys = set().union(*bands.values())
    bills_writes, bills_1h_writes = _WRITE in keys or _WRITE_1H in keys, _WRITE_1H in keys

    def read(band: dict[str, float | None]) -> Rates:
        fresh, output, cached, write, long_write = map(band.get, KEYS)
        reasoning, image, audio, explicit = map(band.get, _RARE_KEYS)
        cached = cached if _READ in band else band.get(_CACHE_HIT)
        long_write = long_write if bills_1h_writes else band.get(_WRITE_12H)
        flags = bills_writes, bills_1h_writes
        return Rates(fresh, output, cached, write, long_write, *flags, reasoning, image, audio, explicit)

    return tuple((threshold, read(bands[threshold])) for threshold in sorted(bands, reverse=True))


def _with_modifiers(tariff: Tariff, entry: Entry) -> Tariff:
    """Raises ValueError for one that it does not understand."""
    tariff = replace(tariff, fees=_fees(entry), multipliers=tuple(sorted(_multipliers(entry))))
    tiers = msgspec.convert(entry.get(_TIERED) or [], list[Any])
    if any(_meaning(key) is _Meaning.UNKNOWN for tier in tiers if isinstance(tier, dict) for key in tier):
        raise ValueError(_TIERED)
    if table := msgspec.convert(entry.get(_OFF_PEAK) or {}, dict[str, Any]):
        tariff = replace(tariff, off_peak_times=off_peak_times(table), off_peak=_off_peak(tariff, entry, table))
    return replace(tariff, changes=tuple(_changes(entry)))


def _fees(entry: Entry) -> Fees | None:
    by_size = set(map(_valid, msgspec.convert(entry.get(_SEARCH) or {}, dict[str, Any]).values()))
    request = _valid(entry.get(_REQUEST) or 0)
    is_per_call = entry.get("web_search_billing_unit") == "per_prompt"
    return Fees(min(by_size, default=None), len(by_size) > 1, is_per_call, request) if by_size or request else None


def _multipliers(entry: Entry) -> Iterator[tuple[str, float]]:
    yield from ((region, _valid(entry[key])) for key, region in _REGION_KEYS.items() if entry.get(key) is not None)
    # This table also holds settings that are not about prices. A region's name has two letters.
    own = msgspec.convert(entry.get(_PROVIDERS_OWN) or {}, dict[str, Any])
    yield from ((name, _valid(value)) for name, value in own.items() if name == FAST or len(name) == len("us"))
    if any(_meaning(name) for name in own):
        raise ValueError(_PROVIDERS_OWN)


def _off_peak(tariff: Tariff, entry: Entry, table: Entry) -> Tariff | None:
    """A rate that the table leaves out stays as it is."""
    rates = {key: value for key, value in table.items() if key not in WINDOW_KEYS}
    if len(tariff.standard) > 1 or not all(isinstance(_meaning(key), tuple) for key in rates):
        raise ValueError(_OFF_PEAK)
    follows_output = {_REASONING: None} if entry.get(_REASONING) == entry.get(_OUTPUT) else {}
    return read_entry({**entry, _OFF_PEAK: None, _SCHEDULE: None, **follows_output, **rates})


def _changes(entry: Entry) -> Iterator[tuple[float, Tariff]]:
    """Each is laid over those before it, and its nulls remove a price."""
    changes = msgspec.convert(entry.get(_SCHEDULE) or [], list[dict[str, Any]])
    if len(changes) > MAX_CHANGES:
        raise ValueError(_SCHEDULE)
    for change in sorted(changes, key=_effective_at):
        entry = {key: value for key, value in {**entry, **change}.items() if value is not None and key != _SCHEDULE}
        yield _effective_at(change), read_entry(entry) or Tariff(())


def _effective_at(change: Entry) -> float:
    moment = msgspec.convert(change.get("effective_at"), datetime)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _shutdown(entry: Entry) -> Shutdown | None:
    if "deprecation_date" in entry:
        with suppress(msgspec.ValidationError):
            return msgspec.convert((entry["deprecation_date"], entry.get("successor_model")), Shutdown)
    return None


def _amount(value: Any, limit: float = MAX_RATE) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= limit else None


def _valid(value: Any) -> float:
    if (amount := _amount(value)) is None:
        raise ValueError("not an amount")
    return amount
