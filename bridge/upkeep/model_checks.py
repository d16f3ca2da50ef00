"""Warns of the models in the config that the price list says are shut down, or soon will be."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

from bridge.agents.settings import Settings
from bridge.config import Config
from bridge.costs.prices import Prices
from bridge.errors import ConfigError
from bridge.personas.config import read_settings
from bridge.upkeep.findings import Finding, note

WARN_AHEAD = timedelta(days=60)
_MODEL_OPTIONS = ("-m", "--model")


def check_models(config: Config, agents: Settings, prices: Prices, today: date) -> Iterator[Finding]:
    places: dict[str, list[str]] = {}
    for model, place in dict.fromkeys(_named_models(config, agents)):
        places.setdefault(model, []).append(place)
    for model, named_in in places.items():
        tariff = prices.listed.get(model)
        if tariff and (shutdown := tariff.shutdown) and shutdown.day <= today + WARN_AHEAD:
            verb = "was shut down" if shutdown.day <= today else "will be shut down"
            fix = f"name {shutdown.successor or 'a current model'} in {', '.join(named_in)}"
            yield note("models", f"{model} {verb} on {shutdown.day}", fix)


def _named_models(config: Config, agents: Settings) -> Iterator[tuple[str, str]]:
    """Each model with the table that names it."""
    with suppress(ConfigError):  # `check_personas` reports it.
        for key, persona in read_settings(config).personas.items():
            yield from ((it.model, f"[personas.{key}]") for it in (persona.chat, persona.summary))
            if persona.vision:
                yield (
                    persona.vision.model,
                    "[group]",
                )
    for name, command in agents.commands.items():
        words = (part for word in command for part in word.split("=", 1))
        yield from ((model, f"agents.commands.{name}") for option, model in pairwise(words) if option in _MODEL_OPTIONS)
    yield from ((model, "[prices.models]") for model in config.prices.models)
