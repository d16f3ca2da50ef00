"""The demo's small git project, which its launcher offers to scripted agents and to no others."""

import os
from collections.abc import Sequence
from pathlib import Path

from bridge.follower.review.git import Git, GitError
from bridge.known_agents import SHORT_NAMES
from bridge.sandbox.demo_script import PROJECT, PROJECT_FILES
from bridge.sandbox.rig import Rig

# The second can take over at the quota wall.
AGENT_NAMES = ("scripted", "spare")
# The visitor's own settings could sign a commit, or run hooks.
GIT_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
GIT_STEPS = (
    ("init", "--quiet", "--template=", "--initial-branch=main"),
    ("config", "user.name", "Demo"),
    ("config", "user.email", "demo@example.com"),
    ("add", "."),
    ("commit", "--quiet", "--message=Add signing in"),
)


def add_project(rig: Rig, agent: Sequence[str]) -> Path:
    """Also puts it in the config, which the caller writes."""
    folder = rig.home.folder("projects", PROJECT)
    for name, text in PROJECT_FILES.items():
        (folder / name).write_text(text)
    rig.environment |= GIT_VARIABLES
    try:
        for words in GIT_STEPS:
            Git(folder, rig.environment).run(*words)
    except GitError:
        # The launcher then still offers it, and each command that needs git says so.
        (folder / ".git").mkdir(exist_ok=True)
    # A real agent that the visitor has installed would spend real money.
    hidden = {name: [os.devnull] for name in SHORT_NAMES}
    rig.config["agents"] = {"commands": hidden | {name: list(agent) for name in AGENT_NAMES}}
    rig.config["projects"] = {"roots": [str(folder.parent)]}
    return folder
