"""What removing a worktree would lose."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from bridge.follower.launcher.worktrees import Worktree, without_own_filters
from bridge.text import one_line, plural

MAX_NAMED = 8
MAX_PATH = 60
_KINDS = {"??": "untracked file", "!!": "ignored file"}
_CHANGED = "uncommitted change"
# How `ls-files -v` marks a file whose changes git has not been told to overlook.
_WATCHED = "HM"


class Losses(Struct, frozen=True):
    lines: list[str]
    # It changes with anything that the lines stand for, so that a yes covers only what the owner was shown.
    digest: str


def find_losses(worktree: Worktree) -> Losses:
    folder, git = worktree.folder, worktree.git.at(worktree.folder)
    files = _files_at_risk(worktree)
    lines = [f"{plural(len(paths), kind)}: {_some_of(paths)}" for kind, paths in files.items() if paths]
    if operation := git.operation():
        lines.append(f"a {operation} that is not finished")
    if stray := git.text("rev-list", "HEAD", "--not", "--branches", "--tags", "--remotes", "--").split():
        lines.append(f"{plural(len(stray), 'commit')} on no branch")
    if unmerged := worktree.unmerged_commits():
        lines.append(f"{plural(len(unmerged), 'commit')} not merged yet (the branch {worktree.branch} would stay)")
    paths = [folder / path for paths in files.values() for path in paths]
    if (submodules := Path(git.text("rev-parse", "--absolute-git-dir"), "modules")).exists():
        lines.append("its copies of the submodules, with any commit that is only there")
        paths.append(submodules)
    stamps = [stamp for path in paths for stamp in _stamps(path)]
    return Losses(lines, hashlib.sha256(ascii((lines, stray, unmerged, stamps)).encode()).hexdigest())


def _files_at_risk(worktree: Worktree) -> dict[str, list[str]]:
    """The options overrule any setting that would hide something."""
    git = worktree.git.at(worktree.folder)
    files: dict[str, list[str]] = {kind: [] for kind in (_CHANGED, *_KINDS.values())}
    status = ("status", "--porcelain", "-z", "--no-renames", "--ignored", "-unormal", "--ignore-submodules=none")
    for entry in git.fields(*without_own_filters(git), *status):
        files[_KINDS.get(entry[:2], _CHANGED)].append(entry[3:])
    overlooked = (entry[2:] for entry in git.fields("ls-files", "-v", "-z") if entry[0] not in _WATCHED)
    files[_KINDS["!!"]] += (path for path in overlooked if os.path.lexists(worktree.folder / path))
    return files


def _some_of(paths: list[str]) -> str:
    named = ", ".join(one_line(os.fsencode(path).decode(errors="replace"), MAX_PATH) for path in paths[:MAX_NAMED])
    return named if len(paths) <= MAX_NAMED else f"{named} and {len(paths) - MAX_NAMED:,} more"


def _stamps(path: Path) -> Iterator[tuple[str, int, int]]:
    """Of a file, or of each file in a folder."""
    below = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    for each in sorted(below) if path.is_dir() and not path.is_symlink() else [path]:
        with suppress(FileNotFoundError, NotADirectoryError):
            found = each.lstat()
            yield str(each), found.st_size, found.st_mtime_ns
