"""Drives the agents' real terminals in pseudo-terminals, on a mock model, from the desk and from the phone.

    python -m tools.real_terminals [CHECK...]

It needs what `tools.real_agents` does. REAL_AGENTS_PREFIX names a folder that has the agents and their adapters,
and REAL_CLAUDE the `claude` program to use.
"""

import os
import subprocess
import sys
from pathlib import Path

from tools import terminal_claude, terminal_codex, terminal_opencode, terminals_together
from tools.agent_setups import AGENTS
from tools.isolation import folder, npm_install, npm_variables, run_isolated
from tools.terminal_trial import terminal_trial

CLAUDE_PACKAGE = "@anthropic-ai/claude-code@2.1.358"
CHECKS = {
    "together": terminals_together.check_together,
    "claude": terminal_claude.check_both_sides,
    "claude-asking": terminal_claude.check_asking,
    "claude-stopping": terminal_claude.check_stopping,
    "claude-subagents": terminal_claude.check_subagents,
    "claude-absence": terminal_claude.check_absence,
    "claude-endings": terminal_claude.check_endings,
    "codex": terminal_codex.check_both_sides,
    "codex-asking": terminal_codex.check_asking,
    "codex-endings": terminal_codex.check_endings,
    "opencode": terminal_opencode.check_both_sides,
    "opencode-asking": terminal_opencode.check_asking,
    "opencode-endings": terminal_opencode.check_endings,
}


def install(scratch):
    if prefix := os.environ.get("REAL_AGENTS_PREFIX"):
        (scratch / "node_modules").symlink_to(Path(prefix, "node_modules").resolve())
    else:
        npm_install(
            scratch,
            CLAUDE_PACKAGE,
            *(each for name in ("claude", "codex", "opencode") for each in AGENTS[name].packages),
        )
        subprocess.run(["node", "postinstall.mjs"], cwd=scratch / "node_modules" / "opencode-ai", check=True)
    # With no install script, the native program is not put on PATH. The adapter brings an older one.
    programs = sorted(scratch.glob("node_modules/@anthropic-ai/claude-*-linux-*/claude"))
    (folder(scratch, "bin") / "claude").symlink_to(os.environ.get("REAL_CLAUDE") or programs[-1])
    variables = npm_variables(scratch)
    return variables | {"PATH": f"{scratch}/bin:{variables['PATH']}"}


def exercise(_):
    for name in sys.argv[1:] or CHECKS:
        with terminal_trial() as trial:
            CHECKS[name](trial)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CHECKS):
        sys.exit(f"no such check: {', '.join(unknown)}; choose from {', '.join(CHECKS)}")
    run_isolated(install, exercise)
