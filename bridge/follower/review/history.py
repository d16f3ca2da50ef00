"""What each of an agent's turns, and each undo, changed. It is kept on disk, so buttons work after a restart."""

import hashlib
import json
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from bridge.errors import ThreadlineError
from bridge.follower.review.git import Git, GitError
from bridge.follower.review.patches import PATCH_OPTIONS
from bridge.follower.review.snapshots import Change, Snapshots
from bridge.home import Home, write_private

T = TypeVar("T")

MAX_KEPT = 50
KEPT_DAYS = 14
NOT_KEPT = f"Those changes are no longer kept. Only the last {MAX_KEPT} are, for {KEPT_DAYS} days, in the same folder."
_KEPT_SECONDS = KEPT_DAYS * 86_400


class Checkout(Struct, frozen=True):
    """Where the user's repository stands."""

    commit: str = ""
    branch: str = ""
    operation: str = ""

    @classmethod
    def of(cls, git: Git) -> "Checkout":
        return cls(git.commit(), git.branch(), git.operation())


class Changeset(Struct, frozen=True, kw_only=True):
    # The time in milliseconds, so that an old button never names a new changeset.
    id: int
    # The turn that made these changes, or whose changes this takes back or makes again.
    turn_id: int
    prompt: str
    kind: Literal["turn", "undo", "redo"] = "turn"
    # Where the repository stood before it.
    checkout: Checkout = Checkout()
    # For an undo or a redo: the changeset that it took back.
    undoes: int | None = None
    # These hold only the files that changed.
    old_tree: str = ""
    new_tree: str = ""
    # Why it cannot be undone, and what to know before it is.
    problem: str = ""
    cautions: tuple[str, ...] = ()

    @property
    def turn_title(self) -> str:
        return f"the turn “{self.prompt}”" if self.prompt else "a turn with no words"

    @property
    def title(self) -> str:
        return self.turn_title if self.kind == "turn" else f"the {self.kind} of {self.turn_title}"


def new_id() -> int:
    return time.time_ns() // 10**6


@dataclass(frozen=True, slots=True)
class History:
    snapshots: Snapshots
    # Those of other agents in the same folder lie beside it.
    folder: Path

    @classmethod
    def open(cls, git: Git, home: Home, agent: str) -> "History":
        """Raises `NoRepository`. It is opened for each use, since a repository may come or go at any time."""
        top = git.top()
        folder = home.folder("snapshots") / _digest(f"{top}\0{git.folder}") / _digest(agent)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(Snapshots(git, top, folder / "git", home.state), folder)

    def get(self, number: int) -> Changeset:
        if found := self.read(f"{number}.changes", Changeset):
            return found
        raise ThreadlineError(NOT_KEPT)

    def all(self) -> list[Changeset]:
        """The newest first."""
        names = sorted((each.name for each in self.folder.glob("*.changes")), reverse=True)
        return [found for name in names if (found := self.read(name, Changeset))]

    def undone(self) -> dict[int, Changeset]:
        """Each changeset that is taken back as things stand, with the undo that did it."""
        undone: dict[int, Changeset] = {}
        for each in self.all():
            if each.undoes and each.id not in undone:
                undone[each.undoes] = each
        return undone

    def turns(self) -> list[Changeset]:
        return [each for each in self.all() if each.kind == "turn"]

    def with_changes(self, changeset: Changeset, changes: list[Change]) -> Changeset:
        old_tree = self.snapshots.tree_of((each.path, each.old) for each in changes)
        new_tree = self.snapshots.tree_of((each.path, each.new) for each in changes)
        return msgspec.structs.replace(changeset, old_tree=old_tree, new_tree=new_tree)

    def add(self, changeset: Changeset) -> None:
        self.write(f"{changeset.id}.changes", changeset)

    def changes(self, changeset: Changeset) -> list[Change]:
        return self.snapshots.between(changeset.old_tree, changeset.new_tree)

    def patch(self, changeset: Changeset) -> str:
        return self._compare(changeset, *PATCH_OPTIONS).decode(errors="replace")

    def line_counts(self, changeset: Changeset) -> list[tuple[int, int]]:
        """For each file, the lines added and removed. A binary file has none."""
        rows = (line.split(b"\t")[:2] for line in self._compare(changeset, "--numstat", "--find-renames").splitlines())
        return [(int(added), int(removed)) if added.isdigit() else (0, 0) for added, removed in rows]

    def prune(self) -> None:
        """Also what was kept for agents that have not run for as long."""
        oldest = time.time() - _KEPT_SECONDS
        for index, changeset in enumerate(self.all()):
            if index >= MAX_KEPT or changeset.id / 1000 < oldest:
                self.remove(f"{changeset.id}.changes")
        self.snapshots.prune(tree for each in self.all() for tree in (each.old_tree, each.new_tree) if tree)
        for other in self.folder.parents[1].glob("*/*"):
            if other != self.folder and other.stat().st_mtime < oldest:
                shutil.rmtree(other, ignore_errors=True)

    def read(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.convert(json.loads((self.folder / name).read_bytes()), kind)
        except (FileNotFoundError, ValueError):
            return None

    def write(self, name: str, record: Struct) -> None:
        """Unlike msgspec's JSON, this can hold a file's name that is not UTF-8."""
        write_private(self.folder / name, json.dumps(msgspec.to_builtins(record)))

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def _compare(self, changeset: Changeset, *options: str) -> bytes:
        if changeset.old_tree == changeset.new_tree:
            return b""
        try:
            return self.snapshots.git.run("diff-tree", "-r", *options, changeset.old_tree, changeset.new_tree)
        except GitError as error:
            raise GitError(f"The snapshots of {changeset.title} can no longer be read. {error}") from None


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
