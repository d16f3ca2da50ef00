"""Turns that end with files, with no words, or while the thread takes no posts."""

import base64
import json
import os

import pytest

from bridge.sandbox.errors import bad_request
from bridge.sandbox.faults import Fault
from tests.follower.agents.running import Running
from tests.support import in_background


def media(kind, content, mime_type):
    return {"type": kind, "data": base64.b64encode(content).decode(), "mimeType": mime_type}


def chunk(block):
    return {"sessionUpdate": "agent_message_chunk", "content": block}


def tool(kind, status, *blocks):
    content = [{"type": "content", "content": block} for block in blocks]
    return {"sessionUpdate": "tool_call", "toolCallId": kind, "kind": kind, "status": status, "content": content}


@pytest.fixture
def sending(tmp_path):
    def prompt_for(*updates):
        (path := tmp_path / "updates.json").write_text(json.dumps(updates))
        return f"!updates {path}"

    return prompt_for


def files_in(agent):
    found = [(kind, each[kind]) for each in agent.sent for kind in ("photo", "audio", "document") if kind in each]
    return [
        (kind, agent.rig.bot.files[(file[-1] if kind == "photo" else file)["file_id"]].content) for kind, file in found
    ]


def test_pictures_recordings_links_and_resources_arrive(rig, sending):
    agent, huge = Running(rig), b"x" * (10 * 2**20 + 1)
    made, looked_at = media("image", b"made", "image/png"), media("image", b"looked at", "image/png")

    assert (
        agent.ask(sending(tool("read", "failed", looked_at), tool("other", "failed", made), chunk(made))) == "✅ Done."
    )
    assert files_in(agent) == [("photo", b"made")]

    rig.bot.inject(Fault("sendPhoto", bad_request("PHOTO_INVALID_DIMENSIONS")))
    blocks = [
        media("image", b"too long and thin", "image/png"),
        media("image", huge, "image/png"),
        media("audio", b"tune", "audio/mpeg"),
        {
            "type": "resource",
            "resource": {"uri": "file:///a.bin", "blob": base64.b64encode(rig.bot.token.encode()).decode()},
        },
        {"type": "resource_link", "uri": "https://example.com/a_(b)", "name": "The [report]"},
        {"type": "resource", "resource": {"uri": "file:///notes_1_.md", "text": "```\n*as is*"}},
    ]
    reply = agent.reply_to(agent.send(sending(*map(chunk, blocks))))
    assert files_in(agent)[1:] == [
        ("document", b"too long and thin"),
        ("document", huge),
        ("audio", b"tune"),
        ("document", b"<redacted>"),
    ]
    assert reply["text"] == "The [report]\n\nfile:///notes_1_.md\n\n```\n*as is*"
    assert reply["entities"][0]["url"] == "https://example.com/a_%28b%29"


def test_silence_is_done_after_a_command_or_finished_work_and_a_warning_otherwise(rig, sending):
    agent = Running(rig)
    assert agent.ask("/compact") == agent.ask(sending(tool("think", "completed"))) == "✅ Done."
    assert "without an answer" in agent.ask("!empty")
    assert "without an answer" in agent.ask(sending(tool("read", "completed"), tool("execute", "failed")))


def test_turns_that_fail_while_another_follower_has_the_chat_lose_nothing(classic_rig, tmp_path):
    agent, go = Running(classic_rig), tmp_path / "go"
    classic_rig.attach("other")
    agent.start(f"!wait {go}")
    agent.send("!error out of *credit*|Half an answer")
    agent.send("!permission")
    os.mkfifo(pipe := tmp_path / "pipe")
    agent.send(f"!cat {pipe}")
    agent.said("3. !cat")
    agent.command("/use other", "other")
    go.touch()
    in_background(pipe.write_text, "The last turn ran.").result(15)

    agent.send("/use coder")
    assert agent.said("reported an error")["text"] == "⚠️ The agent reported an error: out of *credit*\n\nHalf an answer"
    agent.said("A question could not be shown")
    agent.said("The last turn ran.")
