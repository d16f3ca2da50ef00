"""The job that the demo's agents act out, with no pauses, spoken to directly over ACP."""

import json
import subprocess

import pytest

from tests.follower.agents.running import AGENT


def updates_of_a_job(decision):
    """Steers it while it waits for the decision on its edit."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*AGENT, "--pace", "0"], **pipes) as agent:

        def send(**message):
            print(json.dumps(message), file=agent.stdin, flush=True)

        send(id=1, method="session/new", params={"mcpServers": []})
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
def test_its_answer_follows_the_decision_and_says_how_it_changed_course(decision, test_runs, result):
    updates = list(updates_of_a_job(decision))
    *_, answer = (each["content"]["text"] for each in updates if each["sessionUpdate"] == "agent_message_chunk")
    assert result in answer and "You said “use Redis”, so I changed course" in answer
    assert [each["status"] for each in updates if "status" in each and "content" in each] == test_runs
