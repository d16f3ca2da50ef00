"""Runs real agents on a mock model, and checks what they do and what they are charged.

    python -m tools.real_agents [NAME...] [CHECK...]

It needs Linux, Node.js 24.15 or later, `unshare`, `ip`, git, tmux and the dev extras. Only the install has a network.
REAL_AGENTS_PREFIX names a folder where `npm install --prefix` has put the agents already.
"""

import os
import subprocess
import sys
from pathlib import Path

from tools.agent_bills import check_bills
from tools.agent_caps import check_caps
from tools.agent_card import check_card
from tools.agent_day import check_day
from tools.agent_defaults import check_defaults
from tools.agent_launcher import check_launcher, check_start
from tools.agent_menu import check_menu
from tools.agent_questions import check_questions
from tools.agent_quota import check_quota
from tools.agent_review import check_review
from tools.agent_rich import check_rich
from tools.agent_routing import check_routing
from tools.agent_schedules import check_schedules
from tools.agent_sessions import check_handover, check_sessions
from tools.agent_setups import AGENTS
from tools.agent_turn import check_turn
from tools.isolation import npm_install, npm_variables, run_isolated

CHECKS = {
    "day": check_day,
    "turn": check_turn,
    "bills": check_bills,
    "caps": check_caps,
    "questions": check_questions,
    "review": check_review,
    "rich": check_rich,
    "card": check_card,
    "routing": check_routing,
    "menu": check_menu,
    "schedules": check_schedules,
    "quota": check_quota,
    "sessions": check_sessions,
    "handover": check_handover,
    "launcher": check_launcher,
    "start": check_start,
    "defaults": check_defaults,
}
NAMES = [word for word in sys.argv[1:] if word in AGENTS] or list(AGENTS)
CHOSEN = [word for word in sys.argv[1:] if word in CHECKS]


def install(scratch):
    if prefix := os.environ.get("REAL_AGENTS_PREFIX"):
        (scratch / "node_modules").symlink_to(Path(prefix, "node_modules").resolve())
        return npm_variables(scratch)
    return npm_install(scratch, *(package for name in NAMES for package in AGENTS[name].packages))


def exercise(scratch):
    if "opencode" in NAMES:
        subprocess.run(["node", "postinstall.mjs"], cwd=scratch / "node_modules" / "opencode-ai", check=True)
    for name in NAMES:
        for chosen in CHOSEN or AGENTS[name].checks or CHECKS:
            CHECKS[chosen](name)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*AGENTS, *CHECKS}:
        sys.exit(f"no such agent or check: {', '.join(unknown)}; choose from {', '.join([*AGENTS, *CHECKS])}")
    run_isolated(install, exercise)
