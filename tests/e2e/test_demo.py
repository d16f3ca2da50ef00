import re
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect

from bridge.sandbox.rig import COMMAND, eventually
from tools.screenshot import NO_CHROMIUM, find_chromium, new_page, say


class Demo:
    """The real command, run by a user whose own home and THREADLINE_URL it must leave alone."""

    def __init__(self, folder):
        self.folder = folder
        self.process = subprocess.Popen(
            [*COMMAND, "demo"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    def address(self):
        return re.search(r"http://127\.0\.0\.1:\d+/\S*", self.process.stdout.readline())[0]

    def processes(self):
        """Found by the scratch folder in their environment, so that an orphan is found too."""
        found = psutil.process_iter(["environ"])
        return [each for each in found if (each.info["environ"] or {}).get("TMPDIR") == str(self.folder)]

    def end(self, *signals):
        for number in signals:
            self.process.send_signal(number)
        _, errors = self.process.communicate(timeout=30)
        assert (self.process.returncode, errors.splitlines()[1:]) == (0, [])
        assert (self.processes(), list(self.folder.iterdir())) == ([], [])


@pytest.fixture
def demo(tmp_path, monkeypatch, telegram):
    (scratch := tmp_path / "scratch").mkdir()
    users_bot = telegram.add_bot()
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(scratch))
        patch.setenv("THREADLINE_URL", f"{telegram.url}/bot{users_bot.token}")
        demo = Demo(scratch)
    yield demo
    for process in demo.processes():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert (users_bot.calls, (tmp_path / "home").exists()) == ([], False)


@pytest.mark.skipif(not find_chromium(), reason=NO_CHROMIUM)
def test_a_message_typed_in_a_thread_is_answered_there_and_a_tap_on_allow_lets_a_turn_finish(demo):
    with new_page() as page:
        page.goto(demo.address())
        page.get_by_role("tab", name="docs").click()
        page.get_by_role("button", name="Start a turn").click()
        page.get_by_role("textbox").press("Enter")
        page.get_by_role("button", name="Stop it").click()
        page.get_by_role("textbox").press("Enter")
        expect(page.get_by_role("log")).to_contain_text("⏹ Stopped", timeout=30_000)
        page.get_by_role("tab", name="backend").click()
        expect(page.get_by_role("log")).to_contain_text(re.compile(r"Session · ≥\$0\.0[1-9]"), timeout=30_000)
        expect(page.get_by_role("log")).not_to_contain_text("rate limit")
        say(page, "!permission make deploy")
        page.get_by_role("button", name="✅ Allow", exact=True).click(timeout=30_000)
        expect(page.get_by_role("log")).to_contain_text("The decision was allow_once", timeout=30_000)
        page.get_by_role("button", name="Start an agent").click()
        page.get_by_role("textbox").press("Enter")
        page.get_by_role("button", name="📁 shop").click(timeout=30_000)
        expect(page.get_by_role("button", name="🌿")).to_have_text(["🌿 scripted", "🌿 spare"], timeout=30_000)
        page.get_by_role("button", name="🌿 spare").click()
        page.get_by_role("tab", name="shop-spare").click(timeout=30_000)
        expect(page.get_by_role("log")).to_contain_text("shop.worktrees/spare-", timeout=30_000)
        demo.end(signal.SIGTERM)
        expect(page.locator("#status")).to_have_text("connecting…")


def test_ctrl_c_leaves_no_process_and_no_file_however_often_it_is_pressed(demo):
    demo.address()
    assert len(demo.processes()) >= 7  # The demo, the leader, the personas, and two followers with an agent each.
    demo.end(signal.SIGINT, signal.SIGINT, signal.SIGTERM)


@pytest.mark.parametrize(("started", "number"), [(2, signal.SIGTERM), (4, signal.SIGINT), (5, signal.SIGHUP)])
def test_nor_does_a_signal_during_the_start(demo, started, number):
    eventually(lambda: len(demo.processes()) >= started, 60)
    demo.end(number)


def test_a_taken_port_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = subprocess.run([*COMMAND, "demo", "--port", str(port)], capture_output=True, text=True, check=False)
    problem = f"threadline: cannot listen on 127.0.0.1:{port} (address already in use); choose another --port\n"
    assert (done.returncode, done.stderr) == (1, problem)
