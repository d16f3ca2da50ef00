"""Starts `threadline mcp` beside the agent, which would otherwise wait most of a second for its imports."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.follower.agents.process.group import ProcessGroup
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.program import Program
from bridge.follower.own_command import COMMAND
from bridge.known_agents import SHORT_NAMES

SOCKET_VARIABLE = "THREADLINE_MCP_SPARE"
_RELAY = (sys.executable, "-I", "-S", str(Path(__file__).with_name("mcp_relay.py")))


@contextmanager
def with_mcp_spare(setup: Setup) -> Iterator[Setup]:
    """Not for a command of the user's own, which may well use no MCP server."""
    known = SHORT_NAMES.get(setup.program.short_name)
    if not (known and setup.program.command[0] == known.command[0]):
        yield setup
        return
    with TemporaryDirectory(prefix="threadline-mcp-") as folder:
        path = f"{folder}/socket"
        spare = ProcessGroup(Program((*COMMAND, "mcp", "--spare", path), setup.program.folder), setup.environment)
        try:
            yield replace(setup, inherited={**setup.inherited, SOCKET_VARIABLE: path})
        finally:
            spare.end()


def mcp_command(environment: Mapping[str, str]) -> list[str]:
    path = environment.get(SOCKET_VARIABLE)
    return [*_RELAY, path, *COMMAND, "mcp"] if path else [*COMMAND, "mcp"]
