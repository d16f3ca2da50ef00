"""Snapshots, /diff and /undo on real repositories."""

import os
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.errors import ThreadlineError
from bridge.follower.review import history, recorder, snapshots, undo
from bridge.follower.review.change_line import change_line
from bridge.follower.review.recorder import TurnRecorder
from bridge.follower.review.undo_command import Undo
from tests.follower.review.fake_thread import FakeThread
from tests.follower.review.scratch_repository import Scratch

LINES = "".join(f"line {number}\n" for number in range(20))
NAMES = ["a", "a/b", "a/b/c", "d/e", ":(top)*", '-n \n"é', os.fsdecode(b"not\xffutf8")]
LINK, GONE = "link", None
EDITS = st.lists(
    st.tuples(st.sampled_from(NAMES), st.sampled_from([b"", b"x\r\ny\n", b"\0\1", b"#!run", LINK, GONE])), max_size=4
)


class Thread(FakeThread):
    """`turn` records whatever is done inside it."""

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.recorder = TurnRecorder(self.workspace.open_history)
        self.line = None

    def begin(self, asked_at=None):
        self.recorder.begin(1, "Fix it", asked_at or time.time(), lambda: None)

    @contextmanager
    def turn(self):
        self.begin()
        yield
        changes = self.recorder.end(time.time())
        self.line = changes and change_line(changes).text

    def undo_the_undo(self):
        self._taps = ["Redo"]
        Undo(self.workspace)._undo_tapped(self.workspace.open_history().all()[0].id)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not make a snapshot late."""
    monkeypatch.setattr(recorder, "PROMPT_WAIT_SECONDS", 600)


@pytest.fixture
def shop(tmp_path):
    return Scratch.create(tmp_path / "shop", {"tax.py": LINES, "cart.py": LINES, ".gitignore": ".env\nbuild/\n"})


def contents(folder, *, with_git=False):
    def version(path):
        return str(path.readlink()) if path.is_symlink() else (path.read_bytes(), os.access(path, os.X_OK))

    found = (Path(root, name) for root, folders, files in os.walk(folder) for name in (*folders, *files))
    return {
        str(path.relative_to(folder)): version(path)
        for path in found
        if (path.is_symlink() or path.is_file()) and (with_git or ".git" not in path.parts)
    }


def apply(folder, edits):
    for name, content in edits:
        path = folder / name
        for place in (*reversed(path.parents[: name.count("/")]), path):
            if place.is_symlink() or place.is_file():
                place.unlink()
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content == LINK:
            path.symlink_to(folder.parent / "outside")
        elif content is not GONE:
            path.write_bytes(content)
            path.chmod(0o755 if content.startswith(b"#!") else 0o644)


@settings(max_examples=10)
@given(EDITS, EDITS.filter(bool), EDITS)
def test_undo_takes_back_the_turn_and_nothing_later_and_can_be_undone(first, turns, later):
    with tempfile.TemporaryDirectory() as scratch:
        (outside := Path(scratch, "outside")).mkdir()
        folder = Scratch.create(Path(scratch, "shop"), {}).folder
        thread = Thread(folder)
        apply(folder, first)
        before = contents(folder)
        with thread.turn():
            apply(folder, turns)
        after = contents(folder)
        assert bool(thread.line) == (after != before)
        if not thread.line:
            return
        as_found = {}
        thread.send("/undo", lambda: apply(folder, later) or as_found.update(contents(folder)) or "Undo")
        undone = contents(folder)
        if not later:
            assert undone == before
        if thread.taken_back:
            thread.undo_the_undo()
        edited = contents(folder)
        assert edited == as_found
        assert all(undone.get(name) == edited.get(name) for name in edited if edited[name] != after.get(name))
        assert not any(outside.iterdir())


def test_the_repository_is_left_alone_and_bytes_come_back_exactly(shop):
    shop.git("config", "core.autocrlf", "true")
    shop.git("config", "filter.upper.clean", "tr a-z A-Z")
    shop.commit({".gitattributes": "*.py filter=upper text\n", "tax.py": "mixed\r\nendings\n"})
    shop.write({"cart.py": "staged"})
    shop.git("add", "cart.py")
    (shop.folder / "tax.py").chmod(0o600)
    for hook in ("post-index-change", "reference-transaction", "post-checkout"):
        shop.hook(hook, "touch hook-ran")
    before, thread = contents(shop.folder, with_git=True), Thread(shop.folder)
    with thread.turn():
        shop.write({"tax.py": "mixed\r\nnew\n", "docs/new.md": "a\nb\n"})
    assert thread.line == "2 files +3 −1"
    assert "+ new" in thread.send("/diff")
    said = thread.send("/undo", "Undo")
    assert "Delete <code>docs/new.md</code>\nRevert <code>tax.py</code>" in said
    assert contents(shop.folder, with_git=True) == before and not (shop.folder / "docs").exists()
    assert (shop.folder / "tax.py").stat().st_mode & 0o777 == 0o600
    assert thread.taken_back[0][0] == 1
    with pytest.raises(ThreadlineError, match="nothing to undo"):
        thread.send("/undo")


def test_later_edits_are_merged_around_or_left_and_the_conversation_stays(shop):
    thread = Thread(shop.folder)
    with thread.turn():
        shop.write(dict.fromkeys(("tax.py", "cart.py"), LINES.replace("line 2\n", "agent\n")))
    shop.write(
        {"tax.py": LINES.replace("line 2\n", "agent\n") + "mine\n", "cart.py": LINES.replace("line 2\n", "mine\n")}
    )
    assert "Undo the turn" in thread.send("/undo", "Cancel") and "agent" in (shop.folder / "tax.py").read_text()
    said = thread.send("/undo", "Undo")
    assert "<code>tax.py</code>, keeping later edits" in said and said.endswith("<code>cart.py</code>")
    assert (shop.folder / "tax.py").read_text() == f"{LINES}mine\n" and "mine" in (shop.folder / "cart.py").read_text()
    [(turn_id, words)] = thread.taken_back
    assert turn_id is None and "tax.py" in words


def test_a_file_that_only_comes_into_view_or_leaves_it_is_no_change(shop, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 1000)
    shop.write({".env": "KEY=1", "build/out": "x", "build/kept": "x", "notes": "x", "huge": "x" * 1001, "old": "x"})
    shop.git("add", "-f", "build/kept")
    thread = Thread(shop.folder)
    thread.recorder.recover()
    shop.write({".git/info/exclude": "old\n"})
    with thread.turn():
        shop.write({".gitignore": "notes\n", "huge": "small", "tax.py": "x" * 1001, "build/kept": "y", "old": "y"})
    before = contents(shop.folder)
    thread.send("/undo", "Undo")
    after = contents(shop.folder)
    assert {name for name in before if before[name] != after.get(name)} == {".gitignore", "build/kept"}


def test_a_worktrees_subfolder_with_a_submodule_and_another_repository(shop, tmp_path):
    library = Scratch.create(tmp_path / "library", {"lib.py": "one\n"})
    shop.git("worktree", "add", "-q", "-b", "fix", tmp_path / "fix")
    fix = Scratch(tmp_path / "fix")
    fix.git("-c", "protocol.file.allow=always", "submodule", "add", library.folder, "app/library")
    Scratch.create(fix.folder / "app/other", {})
    thread = Thread(fix.folder / "app")
    with thread.turn():
        fix.write(
            {"app/library/lib.py": "two\n", "app/library/new.py": "", "app/other/x": "x", "tax.py": "not its own"}
        )
    assert thread.line == "2 files +1 −1"
    assert "not its own" in thread.send("/diff uncommitted")
    thread.send("/undo", "Undo")
    assert Scratch(fix.folder / "app/library").git("status", "--porcelain") == ""
    assert (fix.folder / "tax.py").read_text() == "not its own"


def test_commits_stay_and_another_branch_or_a_merge_is_refused(shop):
    shop.git("branch", "old")
    shop.commit({"cart.py": "main\n"})
    thread = Thread(shop.folder)
    with thread.turn():
        shop.git("switch", "-qc", "fix")
        shop.commit({"tax.py": "fixed\n"})
        shop.write({"new.py": "fresh\n"})
    branch, uncommitted = thread.send("/diff branch"), thread.send("/diff uncommitted")
    assert "fix since it left main" in branch and "+ fixed" in branch and "+ fresh" in branch
    assert "+ fresh" in uncommitted and "+ fixed" not in uncommitted and shop.git("status", "-s") == "?? new.py"
    assert "Commits and branches stay" in thread.send("/undo", "Cancel")
    shop.git("switch", "-q", "old")
    with pytest.raises(ThreadlineError, match="began on main, and the folder is now on old"):
        thread.send("/undo")
    shop.commit({"cart.py": "old\n"})
    shop.git("merge", "main", check=False)
    with pytest.raises(ThreadlineError, match="A merge is under way"):
        thread.send("/undo")


def test_a_late_snapshot_is_trusted_only_if_nothing_has_changed_meanwhile(shop, monkeypatch):
    monkeypatch.setattr(recorder, "PROMPT_WAIT_SECONDS", 0)
    thread = Thread(shop.folder)
    with thread.turn():
        shop.write({"tax.py": "one\n"})
    assert "Undid" in thread.send("/undo", "Undo")
    (shop.folder / "cart.py").unlink()
    thread.begin(asked_at=shop.folder.stat().st_ctime)
    shop.write({"tax.py": "two\n"})
    assert change_line(thread.recorder.end(time.time())).text.startswith("At least 1 file")
    with pytest.raises(ThreadlineError, match="before its first snapshot was finished"):
        thread.send("/undo")


def test_an_interrupted_turn_leaves_out_what_changed_afterwards_and_names_another_agent(shop, monkeypatch):
    monkeypatch.setattr(recorder, "OUTLIVES_SECONDS", 0)
    killed = Thread(shop.folder)
    killed.begin(asked_at=time.time() - 1)
    shop.write({"tax.py": "agent\n"})
    with Thread(shop.folder, name="other").turn():
        pass
    killed.recorder.note_alive()
    shop.write({"cart.py": "mine\n"})
    store = killed.workspace.open_history()
    (store.snapshots.git_dir / "index.lock").touch()
    monkeypatch.setattr(recorder, "PROMPT_WAIT_SECONDS", 0)
    thread = Thread(shop.folder)
    assert len(thread.recorder.recover().line_counts) == 1
    said = thread.send("/undo", "Undo")
    assert "interrupted" in said and "Another agent" in said
    assert shop.git("status", "-s") == " M cart.py"


def test_an_undo_that_is_killed_half_way_is_finished_by_the_next_follower(shop, monkeypatch):
    thread = Thread(shop.folder)
    with thread.turn():
        shop.write({"tax.py": "one\n", "cart.py": "two\n"})
    if not (child := os.fork()):
        write = undo._write
        monkeypatch.setattr(
            undo, "_write", lambda *words, like: (write(*words, like=like), like.name == "tax.py" and os._exit(9))
        )
        try:
            thread.send("/undo", "Undo")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert shop.git("status", "-s") == f" M tax.py\n?? {undo.DRAFT_NAME}"
    Undo(thread.workspace).finish_interrupted()
    assert shop.git("status", "-s") == "" and "in 2 files" in thread.said[-1]


def test_old_changes_are_pruned_with_their_content(shop, monkeypatch):
    monkeypatch.setattr(history, "MAX_KEPT", 1)
    thread = Thread(shop.folder)
    for word in ("one", "two", "three"):
        with thread.turn():
            shop.write({"tax.py": word})
    store, abandoned = thread.workspace.open_history(), Thread(shop.folder, name="gone").workspace.open_history()
    oldest = store.all()[-1]
    for path in (abandoned.folder, *store.snapshots.git_dir.glob("objects/??/*")):
        os.utime(path, (0, 0))
    store.prune()
    with pytest.raises(ThreadlineError, match="no longer kept"):
        store.get(oldest.id)
    assert not store.snapshots.git.succeeds("cat-file", "-e", oldest.new_tree) and not abandoned.folder.exists()
    thread.send("/undo", "Undo")
    assert (shop.folder / "tax.py").read_text() == "two"


@pytest.mark.parametrize(
    ("variables", "reason"), [({}, "not in a git repository"), ({"PATH": "/none"}, "not installed")]
)
def test_without_a_repository_or_git_a_turn_has_no_line_and_commands_say_why(tmp_path, variables, reason):
    thread = Thread(tmp_path, **variables)
    with thread.turn():
        (tmp_path / "new").touch()
    assert thread.line is None
    for command in ("/undo", "/diff", "/diff branch"):
        with pytest.raises(ThreadlineError, match=reason):
            thread.send(command)


def test_threadlines_own_state_is_no_part_of_a_turn(shop, monkeypatch):
    monkeypatch.setenv("THREADLINE_HOME", str(shop.folder / "state"))
    thread = Thread(shop.folder)
    with thread.turn():
        shop.write({"state/default.db": "x", "new.py": "x"})
    assert thread.line == "1 file +1"


def test_the_question_says_whose_edits_it_takes_back_and_shows_them(shop):
    thread = Thread(shop.folder)
    with thread.turn():
        shop.write({f"{number}.py": "" for number in range(20)} | {"tax.py": f"{LINES}typed at the desk\n"})

    said = thread.send("/undo", "Show the diff", "Cancel")

    assert "your own edits" in said
    assert b"typed at the desk" in thread.files["diff.html"]


def test_the_question_names_changed_files_that_no_snapshot_holds(shop, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 1000)
    shop.write({".env": "A=b", "gone.bin": "x" * 1001, "same.bin": "x" * 1001})
    thread = Thread(shop.folder)
    with thread.turn():
        time.sleep(0.02)  # A file's time comes from a coarser clock.
        shop.write({".env": "A=c", "tax.py": "", "cart.py": "x" * 1001, "build/out": ""})
        (shop.folder / "gone.bin").unlink()

    assert "cannot be taken back: .env, cart.py, gone.bin." in thread.send("/undo", "Cancel")
