"""A session that is also used at a terminal. The scripted agent stands in for Claude, and the test writes its files."""

import json
import os
import time

import pytest

from tests.follower.agents.running import AGENT, Running


class Desk:
    def __init__(self, rig, folder):
        self.rig, self.folder = rig, folder
        for name in ("projects/shop", "sessions"):
            (folder / name).mkdir(parents=True)

    def start_follower(self):
        settings, variables = {"commands": {"claude": AGENT}}, {"CLAUDE_CONFIG_DIR": str(self.folder)}
        return Running(self.rig, agent=("claude",), settings=settings, env=variables)

    def log_call(self, session_id):
        usage = {"input_tokens": 0, "output_tokens": 1_000_000}
        message = {"id": f"call-{time.time()}", "model": "m", "stop_reason": "end_turn", "usage": usage}
        with (self.folder / f"projects/shop/{session_id}.jsonl").open("a") as log:
            print(json.dumps({"type": "assistant", "timestamp": time.time(), "message": message}), file=log)

    def open_terminal(self, session_id, started_at=None):
        record = {"pid": os.getpid(), "sessionId": session_id, "startedAt": int(1000 * (started_at or time.time()))}
        (self.folder / "sessions/1.json").write_text(json.dumps(record))

    def close_terminal(self):
        (self.folder / "sessions/1.json").unlink()


@pytest.fixture
def desk(make_rig, tmp_path):
    rig = make_rig()
    rig.config["prices"]["models"] = {"m": {"input": 1, "output": 1}}
    rig.write_config()
    rig.start_leader()
    rig.pair()
    return Desk(rig, tmp_path / "claude")


def test_a_session_that_has_grown_elsewhere_is_opened_again_and_those_calls_are_not_charged(desk, tmp_path):
    agent = desk.start_follower()
    session_id = agent.session()["id"]
    ours = agent.start(f"!wait {tmp_path / 'go'}")
    desk.log_call(session_id)
    (tmp_path / "go").touch()
    agent.reply_to(ours)
    assert agent.session()["by"] == "session/new"

    agent.card("calls 1")
    time.sleep(0.3)  # A call that is stamped within a moment of a turn counts as that turn's.
    desk.log_call(session_id)

    assert agent.session().items() >= {"id": session_id, "by": "session/resume"}.items()
    agent.session()
    assert sum("was used elsewhere" in each["text"] for each in agent.sent) == 1
    assert "$2.0" in agent.card("calls 2")["text"]
    assert desk.rig.run_json("budget", "--daily", "100")["caps"][0]["spent_usd"] == 1


def test_a_session_that_a_terminal_has_open_is_never_opened_and_prompts_wait_for_it(desk):
    agent = desk.start_follower()
    agent.ask("first")
    session_id = agent.session()["id"]
    desk.open_terminal(session_id)
    prompt = agent.send("!session")
    agent.says("open in another program", after=prompt)
    agent.command("/status", "waiting for its session")
    assert not agent.replies_to(prompt)
    desk.close_terminal()
    assert session_id in agent.reply_to(prompt)["text"]

    agent.process.terminate()
    agent.process.wait()
    desk.open_terminal(session_id)
    prompt, agent = agent.send("!session"), desk.start_follower()
    agent.says("open in another program", after=prompt)
    agent.send("/new")
    assert "session/new" in agent.reply_to(prompt)["text"]

    menu = agent.command("/sessions", "Which session?")
    agent.tap(menu, "first")
    agent.says("could not be opened: it is open in another program", after=menu)
    assert agent.session()["id"] != session_id


def test_the_record_of_a_process_that_has_died_holds_nothing(desk):
    agent = desk.start_follower()
    desk.open_terminal(agent.session()["id"], started_at=1)
    assert agent.session()["by"] == "session/new"
