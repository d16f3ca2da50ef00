"""A Codex terminal's whole life, with a scripted daemon and the real launcher."""

import os
import time

from bridge.follower.launcher.background import launcher_pid_file
from bridge.sandbox.rig import COMMAND, eventually
from tests.follower.agents.running import Running
from tests.follower.terminals.codex_daemon import (
    agent_message,
    approval,
    command,
    notice,
    scripted_daemon,
    terminal_process,
    user_message,
)


class Phone(Running):
    def __init__(self, rig):
        self.rig, self.thread = rig, eventually(lambda: rig.chat.thread_named("shop-codex"), 30)


def test_a_codex_terminal_is_shared_with_the_phone_until_it_is_killed(rig, tmp_path):
    for name in ("shop", "private"):
        (tmp_path / name).mkdir()
    (program := tmp_path / "codex").write_text(
        '#!/bin/sh\necho "codex-cli $VERSION"; echo daemon_auto_start stable $ON'
    )
    program.chmod(0o700)
    machine = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CODEX_HOME": str(tmp_path / "home")}

    def install(version, is_on):
        variables = machine | {"VERSION": version, "ON": is_on}
        return rig.run("terminals", "install", "codex", "--leave-out", str(tmp_path / "private"), env=variables)

    assert "older than" in install("0.99.0", "true").stderr
    assert "features enable daemon_auto_start" in install("0.177.4", "false").stderr
    rig.spawn(*COMMAND, "launcher")
    eventually(lambda: launcher_pid_file(rig.home).pid)
    assert install("1.0.0", "true").returncode == 0

    with (
        scripted_daemon(tmp_path / "home") as daemon,
        terminal_process(tmp_path) as (desk, port),
        terminal_process(tmp_path) as (_, other_port),
    ):
        daemon.start_thread("hidden", tmp_path / "private", other_port)
        daemon.start_thread("editors", tmp_path, 1)
        daemon.start_thread("t1", tmp_path / "shop", port)
        phone = Phone(rig)
        daemon.start_thread("title", tmp_path / "shop", port, ephemeral=True)

        # The first turn can only be read afterwards.
        daemon.called("thread/resume", threadId="t1")
        items = [user_message("tidy") | {"completedAtMs": 1}, agent_message("Tidy.")]
        daemon.history["t1"] = [{"id": "first", "status": "completed", "completedAt": time.time(), "items": items}]
        daemon.send(notice("thread/status/changed", status={"type": "active"}))
        phone.said("At the desk\ntidy")
        phone.said("Tidy.")

        daemon.send(approval(0, "rm one"))
        phone.said("rm one")
        daemon.restart()
        phone.said("withdrew")
        daemon.called("thread/resume", threadId="t1")
        phone.send("go on")
        assert daemon.called("turn/start")["input"] == [{"type": "text", "text": "go on"}]
        daemon.send(notice("item/started", turnId="phones", item=command("sleep 9")), approval(0, "sleep 9"))
        phone.tap(phone.said("Allow this?"), "✅")
        assert eventually(lambda: daemon.replies) == [{"id": 0, "result": {"decision": "accept"}}]
        daemon.commands += [{"itemId": "a server", "processId": "1"}, {"itemId": "sleep 9", "processId": "2"}]
        phone.send("/stop")
        daemon.called("thread/backgroundTerminals/terminate", processId="2")
        daemon.send(notice("turn/completed", turn={"id": "phones", "status": "interrupted"}))
        phone.said("⏹ Stopped.")
        assert len(daemon.calls("thread/backgroundTerminals/terminate")) == 1

        daemon.start_thread("t2", tmp_path / "shop", port)
        phone.said("begun a new session")
        daemon.called("thread/unsubscribe", threadId="t1")
        assert [each["name"] for each in rig.run_json("terminals", "list")["open"]] == ["shop-codex"]
        desk.kill()
        phone.said("The terminal has closed")
        eventually(lambda: not rig.run_json("terminals", "list")["open"])
    assert {each["threadId"] for each in daemon.calls("thread/resume")} <= {"t1", "t2"}
    assert sum("Tidy." in each.get("text", "") and "/taskcard" not in each["text"] for each in phone.sent) == 1
