"""Makes a changeset of each turn, from a snapshot before it and one after. One worker runs all of it, in order.

A snapshot takes time, and neither the agent nor the user waits for a slow one. So a late snapshot is checked against
the times at which the files last changed, and what it cannot vouch for is never undone.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.review.git import GitError, NoRepository
from bridge.follower.review.history import Changeset, Checkout, History, new_id
from bridge.follower.review.patches import shown_path
from bridge.follower.review.snapshots import Snapshot
from bridge.text import one_line, plural

log = logging.getLogger(__name__)

# The longest that a prompt waits for its snapshot.
PROMPT_WAIT_SECONDS = 0.45
HEARTBEAT_SECONDS = 2.0
# An agent whose follower is killed may work on until its guard has ended it.
OUTLIVES_SECONDS = 2 * HEARTBEAT_SECONDS + 1
PRUNE_SECONDS = 3600.0
MAX_TITLE = 60
MAX_NAMED = 200
RUNNING = "running"
# Whether or not it changed anything. This file is touched for as long as the turn runs.
LAST_TURN = "last-turn"
TOO_LATE = "Files changed before its first snapshot was finished, so not all that it changed is known."
SHARED = "Another agent worked in this folder at the same time, so some of these changes may be that agent's."
UNKEPT = "These changed too, but are ignored or too large, and cannot be taken back: {}."
INTERRUPTED = "The turn was interrupted, so this has what changed up to a few seconds after that."


class BegunTurn(Struct, frozen=True):
    changeset: Changeset
    began_at: float
    before: Snapshot | None = None


class TurnChanges(Struct, frozen=True):
    changeset: Changeset
    line_counts: list[tuple[int, int]]


class TurnRecorder:
    def __init__(self, open_history: Callable[[], History]) -> None:
        self._open_history = open_history
        self._running: tuple[History, BegunTurn] | None = None
        self._prune_at = 0.0

    def recover(self) -> TurnChanges | None:
        """Ends the turn that the last follower left running."""
        with suppress(GitError, OSError):
            history = self._open_history()
            if begun := history.read(RUNNING, BegunTurn):
                self._running = history, replace(begun, changeset=_cautioned(begun.changeset, INTERRUPTED))
                return self.end((history.folder / LAST_TURN).stat().st_mtime + OUTLIVES_SECONDS)
        return None

    def warm_up(self) -> None:
        """Spares the first turn a slow snapshot."""
        with suppress(GitError, OSError):
            snapshots = self._open_history().snapshots
            if not snapshots.git_dir.exists():
                snapshots.take(drops_ignored=True)

    def begin(self, turn_id: int, words: str, asked_at: float, on_taken: Callable[[], object]) -> None:
        """The prompt goes at `on_taken`, or else `PROMPT_WAIT_SECONDS` after `asked_at`."""
        self._running = None
        changeset = Changeset(id=new_id(), turn_id=turn_id, prompt=one_line(words, MAX_TITLE))
        try:
            history = self._open_history()
            begun = _begin(history, BegunTurn(changeset, asked_at))
            self._running = history, begun
            history.write(LAST_TURN, changeset)
            history.write(RUNNING, begun)
        except NoRepository:
            pass
        except (GitError, OSError) as error:
            log.warning("No snapshot was kept: %s", error)
        finally:
            on_taken()

    def note_alive(self) -> None:
        if self._running:
            with suppress(OSError):
                (self._running[0].folder / LAST_TURN).touch()

    def discard(self) -> None:
        running, self._running = self._running, None
        if running:
            with suppress(OSError):
                running[0].remove(RUNNING)

    def end(self, ended_at: float) -> TurnChanges | None:
        """None unless it is known to have changed something."""
        self.note_alive()
        running, self._running = self._running, None
        if not running:
            return None
        history, begun = running
        try:
            changeset = _end(history, begun, ended_at)
            if changeset.new_tree or changeset.problem:
                history.add(changeset)
            history.remove(RUNNING)
            counts = history.line_counts(changeset)
        except (GitError, OSError) as error:
            log.warning("A turn's changes were not kept: %s", error)
            return None
        return TurnChanges(changeset, counts) if counts else None

    def prune_if_due(self) -> None:
        if not self._running and time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + PRUNE_SECONDS
            with suppress(GitError, OSError):
                self._open_history().prune()


def _begin(history: History, begun: BegunTurn) -> BegunTurn:
    snapshots, changeset = history.snapshots, begun.changeset
    try:
        changeset = replace(changeset, checkout=Checkout.of(snapshots.repository))
        before = snapshots.take(drops_ignored=True)
        if _is_late(begun.began_at) and snapshots.has_anything_changed_since(begun.began_at):
            changeset = replace(changeset, problem=TOO_LATE)
    except GitError as error:
        return replace(begun, changeset=_failed(changeset, error))
    return replace(begun, changeset=changeset, before=before)


def _end(history: History, begun: BegunTurn, ended_at: float) -> Changeset:
    snapshots, changeset = history.snapshots, begun.changeset
    if not begun.before:
        return changeset
    try:
        after = snapshots.take(drops_ignored=False)
        changes = snapshots.changes(begun.before, after)
    except GitError as error:
        return _failed(changeset, error)
    skipped_files = sorted(path for path in begun.before.skipped | after.skipped if not path.endswith("/"))
    if unkept := [shown_path(path) for path in skipped_files if snapshots.has_changed_since(path, begun.began_at)]:
        changeset = _cautioned(changeset, UNKEPT.format(one_line(", ".join(unkept), MAX_NAMED)))
    if _is_late(ended_at):
        certain = [each for each in changes if not snapshots.has_changed_since(each.path, ended_at)]
        if later := len(changes) - len(certain):
            changeset = _cautioned(changeset, f"Left out, for having changed after it ended: {plural(later, 'file')}.")
        changes = certain
    others = (each for each in history.folder.parent.glob(f"*/{LAST_TURN}") if each.parent != history.folder)
    if any(each.stat().st_mtime >= begun.began_at for each in others):
        changeset = _cautioned(changeset, SHARED)
    return history.with_changes(changeset, changes) if changes else changeset


def _is_late(asked_at: float) -> bool:
    return not 0 <= time.time() - asked_at < PROMPT_WAIT_SECONDS


def _failed(changeset: Changeset, error: GitError) -> Changeset:
    return replace(changeset, problem=f"No snapshot of the folder could be taken. {error}")


def _cautioned(changeset: Changeset, caution: str) -> Changeset:
    return replace(changeset, cautions=(*changeset.cautions, caution))
