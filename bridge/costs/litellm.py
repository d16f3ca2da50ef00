"""Reads LiteLLM's price list, and keeps only the rates that `price` uses."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from bridge.costs.pricing import Bands, Rates, Shutdown, Tariff

# In the order of the fields of `Rates`.
KEYS = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
)
_WRITE, _WRITE_1H = KEYS[3:]
_RATE_KEY = re.compile(rf"({'|'.join(KEYS)})(?:_above_([0-9]{{1,6}})k_tokens)?(_priority)?")
# Documentation in the shape of a model, with rates of zero.
_SAMPLE = "sample_spec"
MAX_RATE = 1000.0

# A rate's key, its band's threshold and whether it is for the priority tier.
Slot = tuple[str, int, bool]


def read_list(document: bytes) -> dict[str, Tariff]:
    """Raises ValueError unless it prices at least one model. A bad entry loses only itself."""
    try:
        entries = msgspec.json.decode(document.removeprefix(codecs.BOM_UTF8), type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        raise ValueError("it is not a JSON object") from None
    tariffs = {}
    for model, entry in entries.items():
        with suppress(ValueError, RecursionError):
            if model != _SAMPLE and (tariff := read_entry(msgspec.json.decode(entry, type=dict[str, Any]))):
                tariffs[model] = tariff
    if not tariffs:
        raise ValueError("it prices no model")
    return tariffs


def read_entry(entry: Mapping[str, Any]) -> Tariff | None:
    """An invalid rate is unknown, yet still says that the model has such a rate."""
    rates = {slot: _amount(value, MAX_RATE) for slot, value in _slots(entry)}
    if all(rate is None for rate in rates.values()):
        return None
    priority = _bands(rates, True) if any(slot[2] for slot in rates) else ()
    return Tariff(_bands(rates, False), priority, shutdown=_shutdown(entry))


def _shutdown(entry: Mapping[str, Any]) -> Shutdown | None:
    if "deprecation_date" in entry:
        with suppress(msgspec.ValidationError):
            return msgspec.convert((entry["deprecation_date"], entry.get("successor_model")), Shutdown)
    return None


def _slots(entry: Mapping[str, Any]) -> Iterator[tuple[Slot, object]]:
    yield from ((slot, value) for key, value in entry.items() if (slot := _slot(key)))
    tiers = entry.get("tiered_pricing")
    for tier in tiers if isinstance(tiers, list) else ():
        match tier:
            case {"range": [low, _]} if (threshold := _amount(low, 1e12)) is not None:
                yield from (((key, int(threshold), False), tier[key]) for key in KEYS if key in tier)


@lru_cache(maxsize=1024)
def _slot(key: str) -> Slot | None:
    found = _RATE_KEY.fullmatch(key)
    return (found[1], int(found[2] or 0) * 1000, bool(found[3])) if found else None


def _bands(rates: dict[Slot, float | None], priority: bool) -> Bands:
    """Priority keeps the standard structure, so that a gap in it is unknown rather than a cheaper rate."""
    structure = [slot for slot in rates if priority or not slot[2]]
    keys = {key for key, _, _ in structure}
    bills_writes, bills_1h_writes = _WRITE in keys or _WRITE_1H in keys, _WRITE_1H in keys

    def band(threshold: int) -> tuple[int, Rates]:
        fresh, output, read, write, write_1h = (rates.get((key, threshold, priority)) for key in KEYS)
        return threshold, Rates(fresh, output, read, write, write_1h, bills_writes, bills_1h_writes)

    return tuple(map(band, sorted({0, *(threshold for _, threshold, _ in structure)}, reverse=True)))


def _amount(value: Any, limit: float) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= limit else None
