"""On too old a Node.js, an agent fails with an error that says nothing of the cause."""

import re
import subprocess
from collections.abc import Mapping

from bridge.follower.agents.presets import PRESETS

VERSION_SECONDS = 10


def node_problem(agent_name: str, environment: Mapping[str, str]) -> str:
    """Empty unless the `node` that would run this agent is known to be too old for it."""
    needed = PRESETS[agent_name].oldest_node if agent_name in PRESETS else ()
    if needed and (found := _node_version(environment)) and found < needed:
        return f"{agent_name} needs Node.js {_dotted(needed)} or later, and `node` here is {_dotted(found)}"
    return ""


def _node_version(environment: Mapping[str, str]) -> tuple[int, ...]:
    try:
        printed = subprocess.check_output(
            ["node", "--version"], env=environment, stdin=subprocess.DEVNULL, text=True, timeout=VERSION_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return ()
    match = re.match(r"v(\d+)\.(\d+)\.(\d+)", printed)
    return tuple(map(int, match.groups())) if match else ()


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
