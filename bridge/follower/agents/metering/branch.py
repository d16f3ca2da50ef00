"""The git branch of an agent's folder. It is read from HEAD twice a second, which is too often to run git."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bridge.cards.events import Agent, Event

MAX_FILE_BYTES = 4096
SHORT_HASH = 7
# What HEAD holds in a repository that keeps its refs in a reftable.
_REFTABLE_STUB = ".invalid"


class BranchWatcher(Struct):
    """It waits on the disk, so the meter's worker runs it."""

    folder: Path
    _agent: Agent | None = None

    def with_branch(self, rows: tuple[Event, ...]) -> tuple[Event, ...]:
        """The rows, in which the agent's description has its branch, and is repeated if only that has changed."""
        described = next((row for row in reversed(rows) if isinstance(row, Agent)), None)
        if not (agent := described or self._agent):
            return rows
        self._agent = replace(agent, branch=branch_of(self.folder))
        if not described and self._agent == agent:
            return rows
        return self._agent, *(row for row in rows if not isinstance(row, Agent))


def branch_of(folder: Path) -> str:
    """Empty outside a repository, and where HEAD cannot be read."""
    try:
        head = _head(folder)
    except (OSError, ValueError):
        return ""
    if re.fullmatch("[0-9a-f]{40,64}", head):
        return f"detached at {head[:SHORT_HASH]}"
    branch = re.fullmatch("ref: refs/heads/(.+)", head)
    return branch[1] if branch and branch[1] != _REFTABLE_STUB else ""


def _head(folder: Path) -> str:
    for root in (folder, *folder.parents):
        git = root / ".git"
        if git.is_file():  # A worktree or a submodule, whose own HEAD is elsewhere.
            return _read(root / _read(git).removeprefix("gitdir: ") / "HEAD")
        if git.is_dir():
            return _read(git / "HEAD")
    return ""


def _read(path: Path) -> str:
    """A pipe under that name would hold up the meter for good."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES).decode(errors="replace").strip()
