"""The MCP servers that every session is given."""

import sys
from importlib.util import find_spec

from routing.calls import Json


def mcp_servers(guest_url: str) -> list[Json]:
    """`threadline mcp`, with which the agent sends files and asks questions. It needs the `mcp` extra."""
    if not find_spec("mcp"):
        return []
    # Without -P, Python would run any `bridge` package that the agent's folder happens to hold.
    command = {"command": sys.executable, "args": ["-P", "-m", "bridge", "mcp"]}
    return [{"name": "threadline", **command, "env": [{"name": "THREADLINE_URL", "value": guest_url}]}]
