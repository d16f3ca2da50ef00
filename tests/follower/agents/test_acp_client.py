"""Corners of ACP that the scripted agent does not reach."""

import asyncio
import json
import socket
from pathlib import Path

from bridge.follower.agents import events
from bridge.follower.agents.acp import acp_json
from bridge.follower.agents.acp.client import AcpClient, WantedSession
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.program import Program

OFFER = {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"list": {}}}}


def overhear(job, answer, updates=()):
    """The events of an exchange with an agent that sends these updates before it answers the job's request."""
    reported = []

    async def serve(reader, writer):
        opening = {"initialize": OFFER, "session/new": {"sessionId": "s"}}
        async for line in reader:
            request = json.loads(line)
            result = opening.get(request["method"])
            news = [{"method": "session/update", "params": {"sessionId": "s", "update": each}} for each in updates]
            reply = {"id": request["id"], "result": result or answer(request["params"])}
            for message in [reply] if result else [*news, reply]:
                writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def talk():
        (reader, writer), theirs = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
        agent = asyncio.create_task(serve(*theirs))
        acp = AcpClient(writer, reader, Program(("agent",), Path("/shop")), [], reported.append)
        await acp.start(WantedSession())
        await job(acp)
        await acp.close()
        agent.cancel()
        for each in (writer, theirs[1]):
            each.close()

    asyncio.run(asyncio.wait_for(talk(), 15))
    return reported


def config(config_id, category):
    return {"id": config_id, "category": category, "currentValue": "a", "options": [{"value": "a", "name": "A"}]}


def test_sessions_are_listed_from_every_page():
    pages = {
        None: {"sessions": [{"sessionId": "old", "updatedAt": "2026-01-01"}], "nextCursor": "2"},
        "2": {"sessions": [], "nextCursor": "3"},
        "3": {"sessions": [{"sessionId": "new", "updatedAt": "2026-02-01"}]},
    }
    *_, listed = overhear(AcpClient.list_sessions, lambda params: pages[params.get("cursor")])
    assert [each.id for each in listed.sessions] == ["new", "old"]
    assert overhear(AcpClient.list_sessions, lambda _: pages["2"])[-1] == events.SessionsListed(())


def test_a_change_of_id_begins_a_message():
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "words"}}
    chunks = [chunk | {"messageId": each} for each in (None, "1", "1", None, "1", "2")]
    reported = overhear(lambda acp: acp.prompt(Prompt("go")), lambda _: {"stopReason": "end_turn"}, chunks)
    begins = [each.begins_message for each in reported if isinstance(each, events.TextChunk)]
    assert begins == [False, True, False, False, False, True]


def test_the_first_option_of_a_category_is_the_one_offered():
    selectors = acp_json.read_selectors({"configOptions": [config("main", "model"), config("helper", "model")]})
    assert selectors["model"].config_id == "main"


def test_an_option_that_an_update_leaves_out_is_gone():
    models = {"configOptions": [config("model", "model")]}
    both = acp_json.read_selectors({"configOptions": [config("model", "model"), config("mode", "mode")]})
    older = acp_json.read_selectors({"modes": {"currentModeId": "a", "availableModes": [{"id": "a"}]}})
    assert acp_json.updated_selectors(both, {}) == both
    assert acp_json.updated_selectors(both, models).keys() == {"model"}
    assert acp_json.updated_selectors(older, models).keys() == {"model", "mode"}


def test_a_tools_content_is_replaced_even_by_none():
    call = events.ToolCall("1", content=("stale",))
    assert acp_json.merged(call, {"content": None}) == call
    assert acp_json.merged(call, {"content": []}).content == ()


def test_a_subagents_words_are_no_part_of_the_answer():
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "found it"}}
    updates = [chunk | {"_meta": {"parentToolCallId": "task"}}, chunk]
    reported = overhear(lambda acp: acp.prompt(Prompt("go")), lambda _: {"stopReason": "end_turn"}, updates)
    assert [each.text for each in reported if isinstance(each, events.TextChunk)] == ["found it"]
