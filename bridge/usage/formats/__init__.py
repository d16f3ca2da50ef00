"""A reader for each agent's log. An agent's record in `bridge.known_agents` names its own."""

from functools import cache
from importlib import import_module

from bridge.known_agents import KNOWN_AGENTS
from bridge.usage.reader import LogReader


@cache
def reader_of(source: str) -> type[LogReader]:
    module, name = KNOWN_AGENTS[source].log.split(":")
    reader: type[LogReader] = getattr(import_module(f"{__name__}.{module}"), name)
    return reader
