"""Takes a changeset back, file by file. A file is replaced in one step, and only if it is as the plan found it."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from bridge.follower.review.snapshots import EXECUTABLE, LINK, MAX_FILE_BYTES, PLAIN, Change, Snapshots, Version

# Always the same, so that the undo which follows a killed one clears it away.
DRAFT_NAME = ".threadline-undo"
# Equal to no stored version, so such a file is always left alone.
_UNREADABLE = Version("", "")


class Plan(Struct, frozen=True):
    """Each edit goes from the file as it is now to the file as it will be."""

    edits: list[Change]
    # The paths among them whose later edits are kept.
    merged: set[str]
    # The paths whose later edits cannot be told from the changeset's.
    left: list[str]


def plan_undo(snapshots: Snapshots, changes: list[Change]) -> Plan:
    plan = Plan([], set(), [])
    for change in changes:
        path, now = change.path, _current(snapshots, change.path)
        if now == change.new:
            plan.edits.append(Change(path, now, change.old))
        elif now == change.old:
            continue
        elif not (merged := _merged(snapshots, change, now)):
            plan.left.append(path)
        elif merged != now:
            plan.edits.append(Change(path, now, merged))
            plan.merged.add(path)
    return plan


def as_still_possible(snapshots: Snapshots, plan: Plan) -> Plan:
    """Files that have changed since the plan was made are left too."""
    changed = {edit.path for edit in plan.edits if _current(snapshots, edit.path) != edit.old}
    edits = [edit for edit in plan.edits if edit.path not in changed]
    return Plan(edits, plan.merged - changed, [*plan.left, *changed])


def apply_edits(snapshots: Snapshots, edits: list[Change]) -> list[Change]:
    """Returns those that are now in place. It may be run again after a kill."""
    done = []
    # Deletions come first, since a file may be where a folder is to be, or the other way round.
    for edit in sorted(edits, key=lambda edit: edit.new is not None):
        with suppress(OSError):
            if _apply(snapshots, edit):
                done.append(edit)
    return done


def _apply(snapshots: Snapshots, edit: Change) -> bool:
    place = snapshots.top / edit.path
    if edit.new is None:
        if _current(snapshots, edit.path) == edit.old:
            place.unlink()
            _remove_empty_folders(place, snapshots.repository.folder.resolve())
        return _current(snapshots, edit.path) is None
    if not snapshots.is_direct(edit.path):
        return False
    draft = place.with_name(DRAFT_NAME)
    draft.unlink(missing_ok=True)
    seen = _signature(place)
    if (now := _current(snapshots, edit.path)) != edit.old:
        return now == edit.new
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        _write(draft, edit.new.mode, snapshots.read(edit.new), like=place)
        if _signature(place) != seen:
            return False
        if place.is_dir() and not place.is_symlink():
            place.rmdir()
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
    return True


def _current(snapshots: Snapshots, path: str) -> Version | None:
    """It is stored too, so that whatever an undo replaces can be brought back."""
    place = snapshots.top / path
    if not (snapshots.is_direct(path) and os.path.lexists(place)):
        return None
    found = place.lstat()
    if stat.S_ISDIR(found.st_mode):
        return None
    if stat.S_ISLNK(found.st_mode):
        return snapshots.store(LINK, os.readlink(bytes(place)))  # noqa: PTH115 (a Path would tidy the target)
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_FILE_BYTES or not os.access(place, os.R_OK):
        return _UNREADABLE
    return snapshots.store(EXECUTABLE if found.st_mode & stat.S_IXUSR else PLAIN, place.read_bytes())


def _merged(snapshots: Snapshots, change: Change, now: Version | None) -> Version | None:
    """The file without the change and with its later edits. None unless they are clearly apart."""
    old, new = change.old, change.new
    if not (old and new and now) or not {old.mode, new.mode, now.mode} <= {PLAIN, EXECUTABLE}:
        return None
    mode = old.mode if now.mode == new.mode else now.mode
    if new.blob in (now.blob, old.blob):
        return Version(mode, old.blob if now.blob == new.blob else now.blob)
    with tempfile.TemporaryDirectory(dir=snapshots.git_dir) as scratch:
        files = {Path(scratch, name): version for name, version in (("now", now), ("base", new), ("undone", old))}
        for file, version in files.items():
            file.write_bytes(snapshots.read(version))
        merge = snapshots.git.attempt("merge-file", "--stdout", *files)
    is_clean = merge.returncode == 0 and len(merge.stdout) <= MAX_FILE_BYTES
    return snapshots.store(mode, merge.stdout) if is_clean else None


def _write(draft: Path, mode: str, content: bytes, *, like: Path) -> None:
    """Git keeps only whether a file is executable, so its other permissions stay as they are."""
    if mode == LINK:
        draft.symlink_to(os.fsdecode(content))
        return
    with draft.open("xb") as file:
        permissions = stat.S_IMODE((like if like.is_file() and not like.is_symlink() else draft).stat().st_mode)
        if mode == PLAIN:
            permissions &= ~0o111
        elif not permissions & stat.S_IXUSR:
            permissions |= (permissions & 0o444) >> 2  # Whoever may read it may run it.
        draft.chmod(permissions)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _signature(place: Path) -> tuple[int, int, int] | None:
    if not os.path.lexists(place):
        return None
    found = place.lstat()
    return found.st_ino, found.st_size, found.st_ctime_ns


def _remove_empty_folders(place: Path, below: Path) -> None:
    with suppress(OSError):
        for folder in place.parents:
            if below in folder.parents:
                folder.rmdir()
