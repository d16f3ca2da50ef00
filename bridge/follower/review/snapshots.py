"""Snapshots of an agent's folder, as trees in a git directory of our own.

That directory has its own index and none of the repository's config, hooks or filters, so a snapshot changes nothing of
the user's and holds each file's exact bytes. It borrows the repository's objects, so it stores only what is not there.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct

from bridge.follower.review.git import Git, GitError, nul_separated

MAX_FILE_BYTES = 10 * 2**20
MAX_UNTRACKED_BYTES = 2**30
FIRST_SNAPSHOT_SECONDS = 600.0
PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
_NO_CONVERSION = "* -text -eol -crlf -filter -ident -working-tree-encoding\n"
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames")
# Our directory has no commit, so its status lists every file in the index as added.
_MODIFIED, _DELETED, _NEW, _IGNORED = "AM", "AD", "??", "!!"


class Snapshot(Struct, frozen=True):
    tree: str
    # What was there and is not in the tree: ignored and huge files, and other repositories. A folder ends in a slash.
    skipped: frozenset[str]

    def may_have_skipped(self, path: str) -> bool:
        return not self.skipped.isdisjoint([path, *(f"{folder}/" for folder in PurePosixPath(path).parents)])


class Version(Struct, frozen=True):
    mode: str
    blob: str


class Change(Struct, frozen=True):
    """The path is from the repository's top. A version is None where there is no file."""

    path: str
    old: Version | None
    new: Version | None


@dataclass(frozen=True)
class Snapshots:
    """One worker at a time may `take` them. The rest is safe beside that."""

    # At the agent's folder.
    repository: Git
    top: Path
    git_dir: Path
    # Threadline's own state, which is no part of anybody's work even if it lies in the folder.
    state: Path

    def take(self, *, drops_ignored: bool) -> Snapshot:
        """Unless it `drops_ignored`, a file that the last one had is kept though it is now ignored."""
        try:
            return self._take(drops_ignored)
        except GitError:
            # The index is only a cache, and a crash may have left it locked or damaged.
            for name in ("index", "index.lock"):
                (self.git_dir / name).unlink(missing_ok=True)
            return self._take(drops_ignored)

    def changes(self, before: Snapshot, after: Snapshot) -> list[Change]:
        """A file that only came into view or left it, as when .gitignore is edited, was neither added nor deleted."""
        return [
            change
            for change in self.between(before.tree, after.tree)
            if (change.old or not before.may_have_skipped(change.path)) and change.path not in after.skipped
        ]

    def between(self, old_tree: str, new_tree: str) -> list[Change]:
        fields = self.git.fields("diff-tree", "-r", "-z", old_tree, new_tree) if old_tree != new_tree else []
        changes = []
        for versions, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _ = versions.removeprefix(":").split()
            changes.append(Change(path, _version(old_mode, old_blob), _version(new_mode, new_blob)))
        return changes

    def tree_of(self, files: Iterable[tuple[str, Version | None]]) -> str:
        entries = (f"{version.mode} {version.blob}\t{path}" for path, version in files if version)
        with tempfile.TemporaryDirectory(dir=self.git_dir) as scratch:
            git = self.git.with_variables(GIT_INDEX_FILE=f"{scratch}/index")
            git.run("update-index", "-z", "--index-info", stdin=nul_separated(entries))
            return git.text("write-tree", "--missing-ok")

    def read(self, version: Version) -> bytes:
        return self.git.run("cat-file", "blob", version.blob)

    def store(self, mode: str, content: bytes) -> Version:
        return Version(mode, self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content))

    def has_changed_since(self, path: str, moment: float) -> bool:
        """For a file that is gone, whether its folder has."""
        place = f"{self.top}/{path}"
        while not (found := _lstat(place)):
            place = _parent(place) or "/"
        return found.st_ctime >= moment

    def has_anything_changed_since(self, moment: float) -> bool:
        paths = level = {*self.git.fields("ls-files", "-z"), *self._tracked(), self._prefix}
        while level := {_parent(path) for path in level if path != self._prefix} - paths:
            paths = paths | level
        return any(self.has_changed_since(path, moment) for path in paths)

    def prune(self, kept_trees: Iterable[str]) -> None:
        """A command may be about to use what it has just stored, so new objects stay."""
        self.git.attempt("prune", "--expire=1.hour.ago", "--", *kept_trees)

    @cached_property
    def git(self) -> Git:
        """Runs in our own directory, on the user's files."""
        git = self.repository.at(self.top).with_variables(
            GIT_DIR=str(self.git_dir),
            GIT_WORK_TREE=str(self.top),
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_CONFIG_COUNT="0",
            GIT_OPTIONAL_LOCKS="1",
        )
        if not (self.git_dir / "HEAD").exists():
            self._create(git)
        if not (excludes := self.repository.text("config", "--path", "core.excludesFile", ok=(0, 1))):
            return git
        return git.with_variables(
            GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.excludesFile", GIT_CONFIG_VALUE_0=excludes
        )

    def _create(self, git: Git) -> None:
        """Beside its place and then moved there, so that a kill leaves no half of one."""
        hash_name = self.repository.text("rev-parse", "--show-object-format")
        common = self.repository.folder / self.repository.text("rev-parse", "--git-common-dir")
        draft = self.git_dir.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        (draft / "info").mkdir(parents=True)
        git.with_variables(GIT_DIR=str(draft)).run("init", "--template=", f"--object-format={hash_name}")
        (draft / "info/attributes").write_text(_NO_CONVERSION)
        (draft / "info/exclude").symlink_to(common / "info/exclude")
        (draft / "objects/info/alternates").write_bytes(bytes(common / "objects"))
        draft.rename(self.git_dir)

    def _take(self, drops_ignored: bool) -> Snapshot:
        tracked, (unchanged, status) = self._tracked(), self._status()
        # Our git passes over a submodule or an ignored folder until its index has a file there.
        unlisted = tracked.difference(unchanged, status)
        if hidden := [path for path in unlisted if self._is_storable(path) and self.is_direct(path)]:
            self._add(hidden)
            unchanged, status = self._status()
        untracked = (unchanged - tracked) | (status.keys() - tracked)
        skipped = {path for path in untracked if status.get(path) == _IGNORED or path.endswith("/")}
        if drops_ignored:
            skipped |= self._ignored(path for path in untracked if status.get(path, _MODIFIED) == _MODIFIED)
        deleted = {path for path, code in status.items() if code == _DELETED}
        changed = status.keys() - deleted - skipped
        skipped |= {path for path in changed if not self._is_storable(path)}
        self._check_size((changed - skipped) & untracked)
        if removed := deleted | {path for path in skipped if status.get(path) not in (_IGNORED, _NEW)}:
            self.git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(removed))
        self._add(sorted(changed - skipped))
        return Snapshot(self.git.text("write-tree", "--missing-ok"), frozenset(skipped))

    def is_direct(self, path: str) -> bool:
        """Whether it is reached through no link."""
        folder = (self.top / path).parent
        return os.path.realpath(folder) == str(folder)

    @cached_property
    def _prefix(self) -> str:
        return str(self.repository.folder.resolve().relative_to(self.top))

    def _scope(self) -> list[str]:
        folder, state = self.top / self._prefix, self.state.resolve()
        excluded = [f":(exclude,literal){state.relative_to(self.top)}"] if folder in state.parents else []
        return ["--", f":(literal){self._prefix}", *excluded]

    def _tracked(self) -> set[str]:
        return set(self.repository.at(self.top).fields("ls-files", "-z", "--recurse-submodules", *self._scope()))

    def _status(self) -> tuple[set[str], dict[str, str]]:
        """The files that are as the index has them, and the codes of the rest."""
        entries = self.git.fields(*_STATUS, *self._scope())
        unchanged = {entry[3:] for entry in entries if entry[1] == " "}
        return unchanged, {entry[3:]: entry[:2] for entry in entries if entry[1] != " "}

    def _ignored(self, paths: Iterable[str]) -> set[str]:
        # The dot keeps a name that starts with a colon from being read as a pattern.
        listed = nul_separated(f"./{path}" for path in paths)
        found = (
            self.git.fields("check-ignore", "--no-index", "-z", "--stdin", stdin=listed, ok=(0, 1)) if listed else []
        )
        return {path.removeprefix("./") for path in found}

    def _add(self, paths: list[str]) -> None:
        if paths:
            words = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self.git.run(*words, stdin=nul_separated(paths), seconds=FIRST_SNAPSHOT_SECONDS)

    def _is_storable(self, path: str) -> bool:
        place = f"{self.top}/{path}"
        if not (found := _lstat(place)):
            return False
        is_small_file = stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES
        return stat.S_ISLNK(found.st_mode) or (is_small_file and os.access(place, os.R_OK))

    def _check_size(self, untracked: set[str]) -> None:
        if sum(found.st_size for path in untracked if (found := _lstat(f"{self.top}/{path}"))) > MAX_UNTRACKED_BYTES:
            raise GitError(f"Over {MAX_UNTRACKED_BYTES // 2**30} GiB of its files are neither tracked nor ignored.")


def _version(mode: str, blob: str) -> Version | None:
    return Version(mode, blob) if int(mode) else None


def _parent(path: str) -> str:
    """A `Path` is too slow for every file of a repository."""
    return path.rpartition("/")[0]


def _lstat(place: str) -> os.stat_result | None:
    try:
        return os.lstat(place)
    except OSError:
        return None
