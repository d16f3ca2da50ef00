"""Finds the folder that a record's agent works in, and clears it away when the agent is closed."""

import os
import threading
from collections import defaultdict
from pathlib import Path

import psutil  # type: ignore[import-untyped]
from msgspec import Struct

from bridge.errors import ThreadlineError
from bridge.follower.launcher.catalog import Machine
from bridge.follower.launcher.losses import find_losses
from bridge.follower.launcher.settings import folder_of
from bridge.follower.launcher.worktrees import INCOMPLETE, Worktree
from bridge.protocol.launching import AgentRecord, Ending, Goal

# Git fails, rather than waits, when two commands change one repository's config.
_repository_locks = defaultdict[str, threading.Lock](threading.Lock)


class Outcome(Struct, frozen=True):
    ending: Ending
    news: str = ""
    losses: str = ""


def open_folder(record: AgentRecord, machine: Machine) -> Path:
    machine.check(project := Path(record.project), record.agent)
    if not record.branch:
        return project
    roots = [folder_of(root).resolve() for root in machine.settings.roots]
    with _repository_locks[record.project]:
        return Worktree(project, record.branch, machine.environment).open(roots)


def close_folder(record: AgentRecord, machine: Machine, sharers: list[str]) -> Outcome:
    """`sharers` are the other agents with this project and branch."""
    project = Path(record.project)
    if project not in machine.projects:
        return Outcome(Ending.CLOSED, f"{project} is no longer a project, so nothing there was removed.")
    worktree = Worktree(project, record.branch, machine.environment)
    with _repository_locks[record.project]:
        try:
            worktree.check_name()
        except ThreadlineError:
            return Outcome(Ending.CLOSED)
        listed = worktree.listed()
        if listed and listed.lock != INCOMPLETE and worktree.folder.exists():
            if kept := _reason_to_keep(record, worktree, listed.lock, sharers):
                return kept
        elif sharers or record.goal == Goal.CLOSED_KEEPING_FOLDER:
            return Outcome(Ending.CLOSED)
        worktree.remove()
        if worktree.delete_branch_if_merged():
            return Outcome(Ending.CLOSED, f"Its worktree and the merged branch {record.branch} are removed.")
    return Outcome(Ending.CLOSED, f"Its worktree is removed. The branch {record.branch} stays." if listed else "")


def _reason_to_keep(record: AgentRecord, worktree: Worktree, lock: str | None, sharers: list[str]) -> Outcome | None:
    stays = f"Its worktree stays in {worktree.folder}"
    if record.goal == Goal.CLOSED_KEEPING_FOLDER:
        return Outcome(Ending.CLOSED, f"{stays}.")
    if lock is not None:
        return Outcome(Ending.CLOSED, f"{stays}, since it is locked.")
    if user := next(iter(sharers), None) or _process_in(worktree.folder):
        return Outcome(Ending.CLOSED, f"{stays}, since {user} works there.")
    losses = find_losses(worktree)
    if losses.lines and losses.digest != record.agreed_losses:
        changed = "The worktree has changed since you were asked. " if record.agreed_losses else ""
        listing = "".join(f"\n• {line}" for line in losses.lines)
        return Outcome(Ending.NOT_CLOSED, f"{changed}Deleting {worktree.folder} would lose:{listing}", losses.digest)
    return None


def _process_in(folder: Path) -> str | None:
    """Such as an agent that was started in a terminal, or the user's shell."""
    for process in psutil.process_iter(["cwd", "name"]):
        if process.pid != os.getpid() and Path(process.info["cwd"] or "/").is_relative_to(folder):
            return f"{process.info['name']} (pid {process.pid})"
    return None
