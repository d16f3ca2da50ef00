"""Warns of the models in the config that the price list says are shut down, or soon will be."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

from bridge.config import Config
from bridge.costs.prices import Prices
from bridge.costs.pricing import Terms
from bridge.costs.tariff import Shutdown
from bridge.errors import ConfigError
from bridge.follower.agents.settings import AgentSettings
from bridge.follower.personas.config import read_settings
from bridge.upkeep.findings import Finding, note

WARN_AHEAD = timedelta(days=60)
_MODEL_OPTIONS = ("-m", "--model")


def check_models(config: Config, agents: AgentSettings, prices: Prices, today: date) -> Iterator[Finding]:
    places: dict[tuple[str, Shutdown], list[str]] = {}
    for model, server, place in _named_models(config, agents):
        shutdowns = [tariff.shutdown for tariff in prices.tariffs(model, Terms(server))]
        # A name that could be several entries lasts as long as any of them.
        if shutdowns and all(shutdowns):
            last = max(filter(None, shutdowns), key=lambda shutdown: shutdown.day)
            places.setdefault((model, last), []).append(place)
    for (model, shutdown), named_in in places.items():
        if shutdown.day <= today + WARN_AHEAD:
            verb = "was shut down" if shutdown.day <= today else "will be shut down"
            fix = f"name {shutdown.successor or 'a current model'} in {', '.join(dict.fromkeys(named_in))}"
            yield note("models", f"{model} {verb} on {shutdown.day}", fix)


def _named_models(config: Config, agents: AgentSettings) -> Iterator[tuple[str, str | None, str]]:
    """Each model with its server, if that is known, and the table that names it."""
    with suppress(ConfigError):  # `check_personas` reports it.
        for key, persona in read_settings(config).personas.items():
            yield from ((it.model, it.url, f"[personas.{key}]") for it in (persona.chat, persona.summary))
            if persona.vision:
                yield persona.vision.model, persona.vision.url, "[group]"
    for name, command in agents.commands.items():
        words = (part for word in command for part in word.split("=", 1))
        models = (model for option, model in pairwise(words) if option in _MODEL_OPTIONS)
        yield from ((model, None, f"agents.commands.{name}") for model in models)
    yield from ((model, None, "[prices.models]") for model in config.prices.models)
