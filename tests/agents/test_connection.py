import os
import queue

import pytest

from bridge.agents import connection, events
from bridge.agents.program import Program

NEWER = """read line; echo '{"jsonrpc": "2.0", "id": 0, "result": {"protocolVersion": 2}}'; exec sleep 60"""


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (NEWER, "speaks ACP version 2, not 1"),
        ("exec sleep 60", "opened no ACP session"),
        ("exec sleep 60 >&-", "stopped answering"),
        ("exec 3<&0; sleep 60 <&3 & exit 4", "exited with status 4"),
    ],
    ids=["newer", "silent", "mute", "its child holds the pipes"],
)
def test_a_program_that_is_no_use_is_ended_and_explained(tmp_path, monkeypatch, script, problem):
    monkeypatch.setattr(connection, "START_SECONDS", 0.1 if script == "exec sleep 60" else 10)
    monkeypatch.setattr(connection, "LAST_WORDS_SECONDS", 0.05)
    monkeypatch.setattr("bridge.agents.process.GRACE_SECONDS", 0.05)
    reported = queue.SimpleQueue()

    connection.Connection(Program(("sh", "-c", script), tmp_path), os.environ, reported.put)

    event = reported.get(timeout=15)
    assert isinstance(event, events.Exited) and event.problem.startswith(problem)
