"""Pi and OpenCode run commands unasked. Variables turn asking on, so that the user's own files stay as they are."""

import json
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from bridge.agents.program import Program
from bridge.home import Home, write_private

OPENCODE_TOOLS = ("bash", "edit", "webfetch", "websearch")
OPENCODE_CONFIG_SECONDS = 30

# Pi's adapter passes no arguments on, but it can be told which program is Pi.
PI_LAUNCHER = """#!/bin/sh
exec "$THREADLINE_PI" --extension "$(dirname "$0")/ask.js" "$@"
"""
PI_EXTENSION = """const READ_ONLY = ["read", "grep", "find", "ls"];

export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, { ui }) => {
    if (READ_ONLY.includes(toolName) || (await ui.confirm(toolName, JSON.stringify(input)))) return;
    return { block: true, reason: "The user did not allow this." };
  });
}
"""


def asking_variables(program: Program, environment: Mapping[str, str], home: Home) -> dict[str, str]:
    match program.short_name:
        case "pi":
            return _for_pi(program, environment, home)
        case "opencode":
            return _for_opencode(program, environment)
    return {}


def _for_pi(program: Program, environment: Mapping[str, str], home: Home) -> dict[str, str]:
    launcher = home.folder("pi") / "pi"
    pi = environment.get("THREADLINE_PI") or environment.get("PI_ACP_PI_COMMAND") or "pi"
    program.require(pi)
    write_private(launcher.with_name("ask.js"), PI_EXTENSION)
    write_private(launcher, PI_LAUNCHER)
    launcher.chmod(0o700)
    return {"THREADLINE_PI": pi, "PI_ACP_PI_COMMAND": str(launcher)}


def _for_opencode(program: Program, environment: Mapping[str, str]) -> dict[str, str]:
    """The variable outranks every config file, so it names only the tools that the user has no rule for."""
    if "OPENCODE_PERMISSION" in environment:
        return {}
    rules = _opencode_rules(program, environment)
    unruled = [tool for tool in OPENCODE_TOOLS if tool not in rules and "*" not in rules]
    return {"OPENCODE_PERMISSION": json.dumps(dict.fromkeys(unruled, "ask"))}


def _opencode_rules(program: Program, environment: Mapping[str, str]) -> Mapping[str, object]:
    """OpenCode merges many sources, so it is asked for the result. If it does not say, there are no rules."""
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        printed = subprocess.run(
            [*program.command[: program.command.index("acp")], "debug", "config"],
            cwd=program.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=OPENCODE_CONFIG_SECONDS,
        ).stdout
        match json.loads(printed):
            case {"permission": dict(rules)}:
                return rules
            case {"permission": str(rule)}:
                return {"*": rule}
    return {}
