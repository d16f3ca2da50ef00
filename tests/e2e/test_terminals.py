"""A terminal's whole life, with a script in the place of Claude Code and its mod."""

import json
import os
import subprocess
from contextlib import contextmanager

from bridge.follower.own_command import COMMAND
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, labels


class ScriptedTerminal(Running):
    def __init__(self, rig, process):
        self.rig, self.process = rig, process
        self.emit("session", id="s1", turns=0, model="flat")
        self.thread = eventually(lambda: rig.chat.thread_named("shop-claude"), 30)

    def emit(self, event, **data):
        print(json.dumps({"event": event, "data": data}), file=self.process.stdin, flush=True)

    def called(self, method):
        return next(call["args"] for call in map(json.loads, self.process.stdout) if call["method"] == method)

    def answer(self, text):
        self.emit("response", message={"content": [{"type": "text", "text": text}]})
        self.emit("complete", reason="answer", answer=text)
        return self.said(text)

    def request(self, number, command):
        call = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
        self.emit("response", message={"content": [call]})
        self.emit("request", request=number, tool_name="Bash", tool_input={"command": command})
        self.emit("state", status="waiting")
        return self.said(f"$ {command}")


@contextmanager
def serving(folder, environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "terminals", "serve", "claude"], cwd=folder, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_terminal_is_shared_with_the_phone_until_it_closes(rig, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (program := tmp_path / "claude").write_text("#!/bin/sh\necho $VERSION")
    program.chmod(0o700)
    machine = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CLAUDE_CONFIG_DIR": str(tmp_path / "settings")}
    too_old = rig.run("terminals", "install", "claude", env=machine | {"VERSION": "2.1.9"})
    assert too_old.returncode == 1 and "claude update" in too_old.stderr and not (tmp_path / "settings").exists()
    installed = rig.run("terminals", "install", "claude", env=machine | {"VERSION": "2.10.0"})
    assert "copied to Telegram" in installed.stderr and "register.js" in installed.stderr

    with serving(folder, rig.environment | machine) as process:
        terminal = ScriptedTerminal(rig, process)
        terminal.emit("turn", turnId="t1", text="tidy <up>")
        terminal.said("At the desk\ntidy <up>")
        first = terminal.request(1, "rm one")
        terminal.emit("state", status="busy")
        assert terminal.called("decide") == {"request": 1, "decision": None}
        terminal.said("Answered at the desk")
        second = terminal.request(2, "rm two")
        assert labels(second) == ["✅ Yes", "❌ No"]
        terminal.tap(second, "✅")
        assert terminal.called("decide") == {"request": 2, "decision": {"behavior": "allow"}}
        terminal.emit("closed", request=2, isDesks=True)
        terminal.said("Answered at the desk · rm two")
        terminal.said("your tap did nothing")
        terminal.emit("state", status="idle")
        terminal.answer("All tidy.")
        assert first["message_id"] in rig.chat.silent_ids and not terminal.rung

        terminal.send("and now?")
        assert terminal.called("submit") == {"text": "and now?", "asUser": True, "wait": True}
        terminal.emit("turn", turnId="t2", text="and now?")
        answer = terminal.answer("Nothing is left.")
        assert terminal.rung == [answer]

        process.stdin.close()
        terminal.said("The terminal has closed")
        assert process.wait(10) == 0
    [record] = rig.call("awaitAgents", instance="test", timeout=0)["agents"]
    assert (record["agent"], record["project"], record["goal"]) == ("claude", str(folder), "parked")

    rig.config["agents"] = {"stop_seconds": "soon"}
    rig.write_config()
    with serving(folder, rig.environment | machine) as process:
        assert process.wait(10) and "stop_seconds" in (rig.home.state / "logs/terminals.log").read_text()
    rig.run("terminals", "uninstall", "claude")
    assert not (tmp_path / "settings").exists()
