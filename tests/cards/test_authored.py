import os

import pytest

from bridge.cards.authored import AuthoredSlot
from bridge.cards.events import Note


def write(folder, status, body):
    for name, content in (("status", status), ("taskcard.md", body)):
        (folder / name).unlink(missing_ok=True)
        if content is not None:
            (folder / name).write_bytes(content)


@pytest.fixture
def slot(tmp_path):
    slot = AuthoredSlot(tmp_path)
    write(tmp_path, b"active", b"\xef\xbb\xbf# Plan\r\nfirst\r\n")
    assert slot.poll() == Note("# Plan\nfirst")
    return slot


@pytest.mark.parametrize(
    ("status", "body"),
    [
        *((status, b"new") for status in (None, b"", b"active\n", b"inactive\n", b"ACTIVE", b"paused")),
        *((b"active", body) for body in (None, b" \n", b"# Plan\nfirst")),
    ],
)
def test_anything_else_leaves_the_slot_as_it_is(slot, tmp_path, status, body):
    write(tmp_path, status, body)
    assert slot.poll() is None


def test_inactive_removes_it_once_and_touches_no_file(slot, tmp_path):
    write(tmp_path, b"inactive", b"kept")
    assert [slot.poll(), slot.poll()] == [Note(), None]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "status": b"inactive",
        "taskcard.md": b"kept",
    }
    (tmp_path / "status").write_text("active")
    assert slot.poll() == Note("kept")


def test_a_pipe_in_place_of_the_body_does_not_block(slot, tmp_path):
    write(tmp_path, b"active", None)
    os.mkfifo(tmp_path / "taskcard.md")
    assert slot.poll() is None
