"""Pi asks about nothing, and its adapter passes on neither a system prompt nor an MCP server. An extension makes up."""

from collections.abc import Mapping

from bridge.follower.agents import briefing
from bridge.follower.agents.program import Program
from bridge.home import Home, write_private

# The adapter passes no arguments on, but it can be told which program is Pi.
LAUNCHER = """#!/bin/sh
exec "$THREADLINE_PI" --extension "$(dirname "$0")/threadline.js" "$@"
"""
EXTENSION = """const READ_ONLY = ["read", "grep", "find", "ls"];

export default function (pi) {
  pi.on("before_agent_start", ({ systemPrompt }) => ({
    systemPrompt: `${systemPrompt}\\n\\n${process.env.THREADLINE_PI_BRIEFING}`,
  }));
  if (process.env.THREADLINE_PI_ASKS === "no") return;
  pi.on("tool_call", async ({ toolName, input }, { ui }) => {
    if (READ_ONLY.includes(toolName) || (await ui.confirm(toolName, JSON.stringify(input)))) return;
    return { block: true, reason: "The user did not allow this." };
  });
}
"""


def pi_variables(program: Program, environment: Mapping[str, str], home: Home, *, asks: bool) -> dict[str, str]:
    launcher = home.folder("pi") / "pi"
    pi = environment.get("THREADLINE_PI") or environment.get("PI_ACP_PI_COMMAND") or "pi"
    program.require(pi)
    write_private(launcher.with_name("threadline.js"), EXTENSION)
    write_private(launcher, LAUNCHER, mode=0o700)
    return {
        "PI_ACP_PI_COMMAND": str(launcher),
        "THREADLINE_PI": pi,
        "THREADLINE_PI_ASKS": "yes" if asks else "no",
        "THREADLINE_PI_BRIEFING": briefing.WITH_COMMAND,
    }
