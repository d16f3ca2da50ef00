import json
import os
import queue

import pytest

from bridge.follower.agents import events
from bridge.follower.agents.acp import connection
from bridge.follower.agents.acp.client import WantedSession
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.program import Program
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT

NEWER = """read line; echo '{"jsonrpc": "2.0", "id": 0, "result": {"protocolVersion": 2}}'; exec sleep 60"""
REQUESTS = {
    "initialize": "InitializeRequest",
    "auth/status": "AuthStatusRequest",
    "session/new": "NewSessionRequest",
    "session/resume": "ResumeSessionRequest",
    "session/list": "ListSessionsRequest",
    "session/prompt": "PromptRequest",
    "session/cancel": "CancelNotification",
    "session/set_config_option": "SetSessionConfigOptionSelectRequest",
}


def start(talk):
    return talk.start(WantedSession())


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (NEWER, "speaks ACP version 2, not 1"),
        ("exec sleep 60", "did not answer initialize"),
        ("exec sleep 60 >&-", "stopped answering"),
        ("exec 3<&0; sleep 60 <&3 & exit 4", "exited with status 4"),
        ("echo 'Error: no config' >&2; echo '  at main' >&2; exit 3", "exited with status 3: Error: no config"),
    ],
    ids=["newer", "silent", "mute", "its child holds the pipes", "dying"],
)
def test_a_program_that_is_no_use_is_ended_and_explained(tmp_path, monkeypatch, script, problem):
    monkeypatch.setattr("bridge.follower.agents.acp.client.START_SECONDS", 0.1 if script == "exec sleep 60" else 10)
    monkeypatch.setattr(connection, "LAST_WORDS_SECONDS", 0.05 if "sleep" in script else 10)
    monkeypatch.setattr("bridge.follower.agents.process.group.GRACE_SECONDS", 0.05)
    reported = queue.SimpleQueue()

    connection.Connection(Program(("sh", "-c", script), tmp_path), os.environ, start, reported.put)

    event = reported.get(timeout=15)
    assert isinstance(event, events.Exited) and problem in event.problem


def test_all_that_is_sent_fits_the_protocols_schema(tmp_path):
    from acp import schema

    reported = queue.SimpleQueue()
    overheard = Program(("sh", "-c", 'tee sent | "$@"', "sh", *AGENT), tmp_path)
    environment = os.environ | {"THREADLINE_URL": "http://127.0.0.1:1/bot1:unused"}
    wanted = WantedSession(None, {"model": "large"})
    link = connection.Connection(overheard, environment, lambda talk: talk.start(wanted), reported.put)

    def until(kind, job=None):
        if job:
            link.submit(job)
        return next(each for each in iter(lambda: reported.get(timeout=15), None) if isinstance(each, kind))

    until(events.Opened)
    until(events.Opened, lambda talk: talk.switch(WantedSession("earlier")))
    request = until(events.PermissionAsked, lambda talk: talk.prompt(Prompt("!permission")))
    link.submit(lambda talk: talk.cancel())
    assert until(events.TurnEnded, lambda talk: talk.decide(request.id, None)).stop_reason == "cancelled"
    until(events.SessionsListed, lambda talk: talk.list_sessions())
    eventually(lambda: "session/list" in (tmp_path / "sent").read_text())
    link.close()

    sent = [json.loads(line) for line in (tmp_path / "sent").read_text().splitlines()]
    assert {each.get("method") for each in sent} == {*REQUESTS, None}
    servers = [(each["args"][-1], each["env"][0]["value"]) for each in sent[1]["params"]["mcpServers"]]
    assert servers == [("mcp", environment["THREADLINE_URL"])]
    for message in sent:
        model = getattr(schema, REQUESTS.get(message.get("method"), "RequestPermissionResponse"))
        body = message["params" if "method" in message else "result"]
        assert model.model_validate(body).model_dump(mode="json", by_alias=True, exclude_unset=True) == body
