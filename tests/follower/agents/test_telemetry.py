"""Codex's and Gemini's telemetry: where it is turned on, how it is received, and what it is taken to prove."""

import asyncio
import json
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.follower.metering import Metering
from bridge.follower.agents import events
from bridge.follower.agents.metering.sources import read_usage
from bridge.follower.agents.metering.telemetry import receiver as receiver_module
from bridge.follower.agents.metering.telemetry.exporting import USERS_OWN, prepare_export
from bridge.follower.agents.metering.telemetry.receiver import TelemetryReceiver
from bridge.follower.agents.metering.telemetry.records import read_export
from bridge.follower.agents.program import Program
from bridge.home import Home
from tests.follower.agents.metering import Leader
from tests.follower.agents.otlp import export, record

pytestmark = pytest.mark.usefixtures("agent_home")


def request(at, conversation="one"):
    return record("codex.websocket_request", at, success="true", **{"conversation.id": conversation})


def response(at, output, conversation="one"):
    counts = {"input_token_count": "100", "cached_token_count": "0", "output_token_count": str(output)}
    names = {"event.kind": "response.completed", "conversation.id": conversation, "model": "listed"}
    return record("codex.sse_event", at, **names, **counts)


def hear(meter, *records):
    for news in read_export(json.dumps(export(*records)).encode()):
        meter.hear(news, news.at)


def reply(calls, output):
    usage = {"inputTokens": 100 * calls, "outputTokens": output}
    return read_usage("codex", {"usage": usage, "_meta": {"quota": {"model_usage": [{"model": "listed"}]}}})


def codex_turn(*records, usage=None, **following):
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True, command="codex-acp", **following)
    meter.note_turn(20, is_running=True)
    hear(meter, *records)
    meter.hear(events.TurnEnded("end_turn", usage), 30)
    meter.note_turn(30, is_running=False)
    meter.report(31)
    return leader, meter


def test_a_turn_s_cost_waits_for_telemetry_and_is_then_whole():
    began, calls = time.time(), SimpleNamespace(console=SimpleNamespace(fail=pytest.fail))
    metering = Metering(SimpleNamespace(folder=Path()), calls, print)
    meter = metering._meter = Leader().follow("one", began, is_new=True, command="codex-acp")
    meter.note_turn(began, is_running=True)
    hear(meter, request(began + 0.01), response(began + 0.02, 1))
    meter.note_turn(time.time(), is_running=False)

    assert metering.turn_cost().result(30) == "~$1.00"


def test_the_request_that_warms_a_socket_is_no_call():
    assert read_export(json.dumps(export(response(1, 0))).encode()) == [events.Responded("one", 1, None)]


def test_every_conversation_counts_but_not_the_last_runs_calls():
    calls = [(5, 50, "left"), (11, 0, "one"), (21, 1, "one"), (22, 2, "title"), (23, 4, "subagent")]
    records = [each for at, output, name in calls for each in (request(at, name), response(at, output, name))]
    leader, meter = codex_turn(*records, usage=reply(1, 1))
    assert leader.cost_row.startswith("total ~$7") and not meter.is_busy(31)


def test_the_total_is_whole_only_once_telemetry_has_all_that_the_reply_counted():
    leader, meter = codex_turn(request(21), response(22, 1), usage=reply(2, 3))
    assert leader.cost_row.startswith("total ≥$1")
    hear(meter, request(23), response(24, 2))
    meter.report(32)
    assert leader.cost_row.startswith("total ~$3")


def test_a_request_with_no_response_marks_the_session_for_good():
    leader, meter = codex_turn(request(21), request(22), response(23, 1))
    assert not meter.is_busy(31)
    meter.open(events.Opened("one"), 40)
    assert "partial: a call was cut short" in leader.cost_row


def test_a_subagent_that_outlives_the_turn_is_work_in_the_background():
    leader, meter = codex_turn(request(21, "child"))
    assert meter.is_busy(31)
    hear(meter, response(32, 1, "child"), request(33, "child"), response(34, 2, "child"))
    meter.report(35)
    assert meter.is_busy(35) and not meter.is_busy(70) and leader.dollars == (3, 3)


@pytest.mark.parametrize(("problem", "reason"), [(USERS_OWN, USERS_OWN), ("", "sends no telemetry")])
def test_without_telemetry_the_reply_is_a_floor_at_the_rates_of_a_short_context(problem, reason):
    leader, meter = codex_turn(usage=reply(50, 3), telemetry_problem=problem)
    meter.report(40)
    assert leader.dollars == (3, 3) and leader.cost_row.startswith("total ≥") and reason in leader.cost_row


@settings(max_examples=60)
@given(st.sampled_from(["input_token_count", "output_token_count", "model"]), st.text() | st.integers() | st.floats())
def test_any_value_is_read_or_refused(key, value):
    try:
        [news] = read_export(json.dumps(export(record("gemini_cli.api_response", 1, **{key: value}))).encode())
    except ValueError:
        return
    assert 0 <= (news.call.input or 0) <= 10**9 and len(news.call.model or "") <= 200


def test_the_receiver_takes_only_its_own_path_and_says_when_it_has_lost_anything(monkeypatch):
    monkeypatch.setattr(receiver_module, "MAX_EXPORT_BYTES", 2000)
    receiver, heard = TelemetryReceiver(), []
    secret = record("codex.tool_result", 1, output="the user's secret")
    posts = [
        (f"{receiver.url}x/v1/logs", json.dumps(export(request(1)))),
        (f"{receiver.url}/v1/logs", iter([json.dumps(export(secret, request(2))).encode()])),
        (f"{receiver.url}/v1/traces", "anything"),
        (f"{receiver.url}/v1/logs", "{broken"),
        (f"{receiver.url}/v1/logs", " " * 3000),
    ]

    async def post_all():
        async with receiver.serving(heard.append):
            with requests.Session() as session:
                session.trust_env = False
                return [(await asyncio.to_thread(session.post, url, body)).status_code for url, body in posts]

    assert asyncio.run(post_all()) == [404, 200, 200, 400, 400]
    assert heard == [events.Requested("one", 2), events.TelemetryLost(), events.TelemetryLost()]


def prepared(agent, **variables):
    home = Path.home()
    environment = {"HOME": str(home), "CODEX_PATH": "/bin/echo"} | variables
    found = prepare_export(Program((agent,), home / "code/shop", agent), environment, Home.at(home / "state"))
    if found.receiver:
        found.receiver.close()
    return found


@pytest.mark.parametrize(
    ("agent", "name", "content"),
    [
        ("codex", ".codex/config.toml", '[otel]\nexporter = "none"'),
        ("codex", ".codex/work.config.toml", "otel.exporter.otlp-grpc.endpoint = 'x'"),
        ("codex", "code/.codex/config.toml", "[otel.exporter.otlp-http]"),
        ("codex", ".codex/config.toml", "[not toml"),
        ("codex", "CODEX_CONFIG", '{"otel.exporter": "none"}'),
        ("codex", "OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector"),
        ("gemini", ".gemini/settings.json", '// Ours\n{"telemetry": {"outfile": "x"}}'),
        ("gemini", "code/shop/.gemini/settings.json", '{"telemetry" : {"enabled": false}}'),
        ("gemini", "code/.env", "GEMINI_TELEMETRY_ENABLED=1"),
        ("gemini", "GEMINI_TELEMETRY_ENABLED", "false"),
    ],
)
def test_a_users_own_telemetry_is_never_displaced(agent, name, content):
    assert prepared(agent).variables
    if not name.isupper():
        (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / name).write_text(content)
    found = prepared(agent, **{name: content} if name.isupper() else {})
    assert (found.variables, found.receiver, found.problem) == ({}, None, USERS_OWN)


def test_the_users_own_codex_is_the_one_that_is_run_and_its_events_pass_no_proxy():
    found = prepared("codex", HTTP_PROXY="http://proxy", NO_PROXY="intranet")
    printed = subprocess.check_output([found.variables["CODEX_PATH"], "app-server"], env=found.variables, text=True)
    exporter = f'{{otlp-http={{endpoint="{found.receiver.url}/v1/logs",protocol="json"}}}}'
    assert printed == f"-c otel.exporter={exporter} app-server\n"
    assert found.variables["no_proxy"] == "intranet,127.0.0.1"
