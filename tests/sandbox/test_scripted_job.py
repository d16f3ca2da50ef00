"""The job that the demo's agents act out, with no pauses, spoken to directly over ACP."""

import json
import subprocess

import pytest

from bridge.sandbox.demo_script import PROJECT_FILES
from tests.follower.agents.running import AGENT


def updates_of_a_job(decision, folder):
    """Steers it while it waits for the decision on its edit."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*AGENT, "--pace", "0"], **pipes) as agent:

        def send(**message):
            print(json.dumps(message), file=agent.stdin, flush=True)

        send(id=1, method="session/new", params={"cwd": str(folder), "mcpServers": []})
        send(id=2, method="session/prompt", params={"prompt": [{"type": "text", "text": "Add a rate limit"}]})
        for message in map(json.loads, agent.stdout):
            if message.get("method") == "session/request_permission":
                send(id=3, method="_session/steering", params={"prompt": [{"type": "text", "text": "use Redis"}]})
                send(id=message["id"], result={"outcome": {"optionId": decision}})
            elif message.get("method") == "session/update":
                yield message["params"]["update"]
            elif message.get("id") == 2:
                return


@pytest.mark.parametrize(
    ("decision", "test_runs", "result"),
    [("allow_once", ["failed", "completed"], "| 6 and later |"), ("reject_once", ["failed"], "you refused the edit")],
)
def test_its_answer_follows_the_decision_and_says_how_it_changed_course(decision, test_runs, result, tmp_path):
    for name, text in PROJECT_FILES.items():
        (tmp_path / name).write_text(text)
    updates = list(updates_of_a_job(decision, tmp_path))
    assert ("failures.add" in (tmp_path / "login.py").read_text()) == (decision == "allow_once")
    assert "use Redis" in (tmp_path / "settings.py").read_text()
    *_, answer = (each["content"]["text"] for each in updates if each["sessionUpdate"] == "agent_message_chunk")
    assert result in answer and "You said “use Redis”, so I changed course" in answer
    assert [each["status"] for each in updates if "status" in each and "content" in each] == test_runs


def test_it_edits_no_project_but_the_demos(tmp_path):
    for name in PROJECT_FILES:
        (tmp_path / name).write_text("mine")
    assert "All 12 tests pass" in str(list(updates_of_a_job("allow_once", tmp_path)))
    assert {each.read_text() for each in tmp_path.glob("*.*")} == {"mine"}
