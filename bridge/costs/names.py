"""Finds the list's entries for a model's name, as agents and gateways write it."""

import re
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from bridge.costs.pricing import Doubt, Rates
from bridge.costs.providers import LOCAL, provider_name
from bridge.costs.tariff import Fees, Tariff

# A context size, as in "[1m]". The bands already price a long context.
_CONTEXT_MARK = re.compile(r"\[\w+\]$")
_BEDROCK_ARN = re.compile(r"arn:[\w-]+:bedrock:([\w-]*):\d*:[\w-]+/(.+)")
# Which of a provider's APIs was used.
_API_PATH = re.compile(r"^models/|(?<=^bedrock/)converse/")
_VERTEX_PATH = re.compile(r"(?:projects/[^/]+/locations/([^/]+)/)?publishers/[^/]+/models/(.+)")
# Bedrock puts a geography and the maker first, as in "us.anthropic.claude-haiku-5-5".
_BEDROCK_START = re.compile(r"^(?:[a-z-]+\.){1,2}(?=[a-z])")
_SNAPSHOT = re.compile(r"(?:[-@]20\d\d-?\d\d-?\d\d|@default|@latest)?(?:-v\d+:\d+)?$")
# A gateway's choice of route or of extras, which changes the price in ways that the list does not give.
_ROUTES = ("nitro", "floor", "exacto", "online", "thinking", "extended", "beta")
_FREE = Tariff(((0, Rates(0.0, 0.0, 0.0)),), is_for_every_tier=True, fees=Fees())
# They sell only their own models, so any other under their name came through a gateway that speaks their API.
_MAKERS = ("openai", "anthropic")


class Name(Struct, frozen=True):
    """In lower case, with what the name itself says of where the model ran."""

    model: str
    provider: str | None = None
    region: str | None = None


def read_name(written: str, provider: str | None = None, region: str | None = None) -> Name:
    model = _CONTEXT_MARK.sub("", written.strip().lower())
    if found := _BEDROCK_ARN.search(model):
        return Name(found[2], "bedrock", found[1] or region)
    if found := _VERTEX_PATH.fullmatch(model):
        return Name(found[2], "vertex_ai", found[1] or region)
    if re.fullmatch(r"[\w.-]+@\w+", model):
        return Name(model, provider or "vertex_ai", region)
    return Name(_API_PATH.sub("", model), provider, region)


class _Entry(Struct, frozen=True):
    spelling: str
    provider: str | None
    tariff: Tariff


class Catalogue:
    def __init__(self, listed: Mapping[str, Tariff]) -> None:
        self._listed = listed

    def find(self, name: Name) -> list[Tariff]:
        """The entries that it could be. Only if they agree is there a price."""
        exact = self._listed.get(name.model)
        if exact and not name.region and name.provider in (None, exact.provider):
            return [exact]
        found = [entry.tariff for entry in self._search(name)]
        model, _, variant = name.model.rpartition(":")
        if found or variant not in ("free", *_ROUTES):
            return found
        if variant == "free":
            return [_FREE]
        return [replace(tariff, doubt=Doubt.UNKNOWN_RULE) for tariff in self.find(replace(name, model=model))]

    def _search(self, name: Name) -> list[_Entry]:
        family, spelling, provider = self._family(name.model), _spelling(name.model), name.provider
        own = [entry for entry in family if provider and entry.provider == provider]
        if not (own or provider in self._providers):
            return self._as_named(family, spelling) or family
        found = _named(own, f"{provider}/{name.region}/{spelling}", f"{provider}/{spelling}", spelling) or own
        if len({entry.tariff.standard for entry in found}) == 1 or provider in LOCAL:
            return found
        if provider in _MAKERS:
            return found or self._as_named(family, spelling) or family
        return _of_other_provider(self._as_named(family, spelling)) or found

    def _as_named(self, family: list[_Entry], spelling: str) -> list[_Entry]:
        """By the name alone, less as few of its prefixes as need be. A prefix may be a provider or a gateway."""
        prefix, slash, rest = spelling.partition("/")
        if (found := _named(family, spelling)) or not slash:
            return found
        provider = provider_name(prefix)
        own = [entry for entry in family if entry.provider == provider]
        if found := _named(own, f"{provider}/{rest}", rest):
            return found
        found = self._as_named(family, rest)
        return own or (_of_other_provider(found) if provider in self._providers else found)

    def _family(self, model: str) -> list[_Entry]:
        """Every provider's entries for any snapshot of this model."""
        base = _base(model)
        return [
            _Entry(_spelling(key), _provider_of(key, self._listed[key]), self._listed[key])
            for key, rough in self._rough_names.items()
            if base in rough and _base(key) == base
        ]

    @cached_property
    def _rough_names(self) -> dict[str, str]:
        """To rule out most of the list quickly."""
        return {key: _spelling(key) for key in self._listed}

    @cached_property
    def _providers(self) -> set[str]:
        prefixes = {key.partition("/")[0] for key in self._listed if "/" in key}
        return {*map(provider_name, prefixes), *LOCAL}


def _named(entries: list[_Entry], *spellings: str) -> list[_Entry]:
    """The first that is listed, or else all the snapshots of the first that has some."""
    for same in (str, _undated):
        for spelling in spellings:
            if found := [entry for entry in entries if same(entry.spelling) == same(spelling)]:
                return found
    return []


def _provider_of(key: str, tariff: Tariff) -> str | None:
    prefix, slash, _ = key.partition("/")
    return tariff.provider or (provider_name(prefix) if slash else None)


def _spelling(name: str) -> str:
    """Some write version 4.6 as 4-6."""
    return name.lower().replace(".", "-")


def _undated(spelling: str) -> str:
    return _SNAPSHOT.sub("", spelling, count=1)


def _base(name: str) -> str:
    return _undated(_spelling(_BEDROCK_START.sub("", name.lower().rpartition("/")[2])))


def _of_other_provider(entries: list[_Entry]) -> list[_Entry]:
    return [replace(entry, tariff=replace(entry.tariff, doubt=Doubt.OTHER_PROVIDER)) for entry in entries]
