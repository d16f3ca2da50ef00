"""The MCP servers that every session is given."""

from importlib.util import find_spec

from bridge.follower.detached import COMMAND
from routing.calls import Json


def mcp_servers(guest_url: str) -> list[Json]:
    """`threadline mcp`, with which the agent sends files and asks questions. It needs the `mcp` extra."""
    if not find_spec("mcp"):
        return []
    command = {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"]}
    return [{"name": "threadline", **command, "env": [{"name": "THREADLINE_URL", "value": guest_url}]}]
