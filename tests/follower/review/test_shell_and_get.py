import threading
from types import SimpleNamespace

import psutil
import pytest

from bridge import backoff
from bridge.errors import ThreadlineError
from bridge.follower.agents.incoming.inbox import Backlog, InboxReader
from bridge.follower.review import bounded_run, shell
from bridge.follower.review.shell import as_meant
from tests.follower.review.fake_thread import FakeThread
from tests.follower.review.scratch_repository import Scratch


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("git log —oneline — a—b", "git log --oneline -- a—b"),
        ("echo “it\u2019s — so”", 'echo "it\'s — so"'),
        ("grep '“a” —b' f", "grep '“a” —b' f"),
        ("`echo “a”`", "echo “a”"),
        ("```sh\nls\npwd\n```", "ls\npwd"),
        ("echo `pwd`", "echo `pwd`"),
    ],
)
def test_a_phone_s_typography_is_undone(typed, meant):
    assert as_meant(typed) == meant


def test_a_command_shows_its_output_and_how_it_ended(tmp_path):
    said = FakeThread(tmp_path).send(
        r"/sh cat; pwd; printf '1%%\r\033[1m<9>\n' >&2; echo DB_PASSWORD=$((7*111111)); exit 3"
    )

    assert said.endswith(f"exited with status 3.\n<pre>{tmp_path}\n&lt;9&gt;\nDB_PASSWORD=&lt;redacted&gt;</pre>")


def test_a_command_ends_at_its_limits(tmp_path, monkeypatch):
    thread = FakeThread(tmp_path)
    monkeypatch.setattr(bounded_run, "MAX_OUTPUT_BYTES", 1000)
    assert "was ended after printing" in thread.send("/sh while :; do echo y; done")
    assert thread.files["output.txt"].count(b"y") >= 500

    monkeypatch.setattr(shell, "SECONDS", 0.05)
    assert "was ended after 0.05 s" in thread.send("/sh exec sleep 60")


def test_stop_ends_all_that_a_command_started(tmp_path):
    thread, pids = FakeThread(tmp_path), tmp_path / "pids"
    leaves_group = "perl -e 'setpgrp; print qq($$\\n); close STDOUT; sleep 60' >> pids"
    running = threading.Thread(target=thread.send, args=[f"/sh sleep 60 & echo $! >> pids; {leaves_group}; true"])
    running.start()
    assert backoff.wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 2, 30)

    thread.stops[0]()
    running.join()

    assert "was stopped" in thread.said[0]
    assert backoff.wait_for(lambda: all(is_gone(int(pid)) for pid in pids.read_text().split()), 10)


def test_a_command_is_confirmed_before_it_runs_so_that_a_restart_cannot_repeat_it():
    inbox, waiting_when_heard, stopped = [{"update_id": 7, "message": {"text": "/sh make"}}], [], threading.Event()

    def poll(offset, timeout=None):
        inbox[:] = [each for each in inbox if each["update_id"] >= offset]
        return list(inbox)

    def hear(_):
        waiting_when_heard.append(list(inbox))
        stopped.set()

    InboxReader(SimpleNamespace(poll=poll), ["sh"], hear, Backlog()).read_until(stopped, threading.Lock())

    assert waiting_when_heard == [[]]


def test_get_stays_inside_the_project_and_refuses_secrets(tmp_path):
    files = {"src/my notes.md": "token = read()", "README": "hi", ".env": "A=b", "db.yml": "a: 1\npassword: swordfish"}
    shop = Scratch.create(tmp_path / "shop", files)
    (tmp_path / "outside").write_text("private")
    for name, target in (("out", "../../outside"), ("harmless", "../.env"), ("config", "../.git/config")):
        (shop.folder / "src" / name).symlink_to(target)
    thread = FakeThread(shop.folder / "src")

    refusals = {
        **dict.fromkeys(("out", "../../outside", str(tmp_path / "outside"), "../../missing"), "outside the project"),
        **dict.fromkeys(("config", "../.git"), "Git's own files"),
        **dict.fromkeys(("harmless", "../.env"), "holds secrets"),
        "../db.yml": "Line 2",
        "missing": "There is no",
    }
    for path, reason in refusals.items():
        with pytest.raises(ThreadlineError, match=reason):
            thread.send(f"/get {path}")
    thread.send("/get “my notes.md”")
    thread.send("/get ../README")

    assert thread.files == {"my notes.md": b"token = read()", "README": b"hi"}
    assert "<code>my notes.md</code>" in thread.send("/get")
    assert ".git" not in thread.send("/get ..")
