"""The official client drives the real command."""

import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

from bridge.errors import ThreadlineError
from bridge.follower.agents.process.mcp_spare import SOCKET_VARIABLE, mcp_command
from bridge.follower.sendable import open_sendable
from bridge.home import Home
from bridge.sandbox.rig import COMMAND, eventually
from tests.pictures import picture_as
from tests.support import error_line, follower_row, leader_thread, said, settled, texts


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def use(self, tool, **arguments):
        result = self.start(tool, **arguments).result(30)
        assert not result.is_error, result.content
        return result.structured_content["result"]

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result(30)
        assert result.is_error
        return result.content[0].text

    def read(self, wait_seconds=0):
        return [message["text"] for message in self.use("read_messages", wait_seconds=wait_seconds)]


@contextmanager
def serve(rig, *options, env=None, command=(*COMMAND, "mcp")):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=command[0], args=[*command[1:], *options], env=env or rig.environment)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


def test_the_first_client_gets_the_spare_server_and_the_next_one_its_own(rig, tmp_path_factory):
    follower, path = rig.attach("agent"), tmp_path_factory.mktemp("mcp") / "spare"
    env = rig.environment | {"THREADLINE_URL": follower.guest_url()}
    spare = rig.spawn(*COMMAND, "mcp", "--spare", str(path), env=env)
    eventually(path.exists)
    relay = mcp_command({SOCKET_VARIABLE: str(path)})

    # Without the key, only the spare could serve it.
    with serve(rig, "--instructions", "Be brief.", command=relay) as agent:
        assert (agent.use("send_message", text="first"), agent.client.instructions) == ("Delivered.", "Be brief.")
    assert spare.wait(15) == 0
    with serve(rig, command=relay, env=env) as agent:
        agent.use("send_message", text="second")

    assert texts(rig, follower.target.thread_id) == ["first", "second"]


def test_a_followers_child_writes_and_asks_in_its_thread_but_cannot_read_or_leak(rig, tmp_path):
    parent = rig.attach("agent")
    thread, elsewhere = parent.target.thread_id, texts(rig, leader_thread(rig))
    (report := tmp_path / "report.csv").write_text("a,b\n")
    with serve(rig, env={"THREADLINE_URL": parent.guest_url(), "HOME": str(tmp_path)}) as agent:
        tools = {tool.name for tool in agent.portal.call(agent.client.list_tools).tools}
        assert tools == {"send_message", "send_file", "set_card", "ask_user", "read_messages"}
        asking = agent.start("ask_user", question="Deploy?", options=["yes", "no"])
        question = said(rig, thread, "Deploy?")

        assert agent.use("send_message", text="**3** failed", name="other", scope="aggregate") == "Delivered."
        assert said(rig, thread, "3 failed")["entities"][0]["type"] == "bold"
        agent.use("send_file", path=str(report), caption="The numbers")
        sent = rig.chat.sent_by_bots(thread)[-1]
        assert (sent["document"]["file_name"], sent["caption"]) == ("report.csv", "The numbers")
        cards = set()
        for step in ("step 1", "step 2"):
            agent.use("set_card", text=step)
            cards.add(said(rig, thread, step)["message_id"])
        assert len(cards) == 1
        assert "own home" in agent.refusal("send_file", path=str(rig.home.state / "leader.json"))
        assert "another follower is running" in agent.refusal("read_messages")
        rig.owner.tap(rig.chat, question, "no")
        assert asking.result(15).structured_content == {"result": "no"}

        assert "expired" in agent.refusal("ask_user", question="Quick?", options=["yes"], timeout_seconds=0.1)
        cancelled = agent.start("ask_user", question="Still there?", options=["yes"])
        shown = said(rig, thread, "Still there?")["message_id"]
        settled(rig)
        cancelled.cancel()
        rig.sandbox.wait_for(lambda: "Withdrawn" in str(rig.chat.messages[shown]["reply_markup"]))

        parent.close()
        assert "detached" in agent.refusal("send_message", text="too late")
    assert texts(rig, leader_thread(rig))[: len(elsewhere)] == elsewhere
    assert "3 failed" not in texts(rig, leader_thread(rig))


def test_messages_are_read_once_and_only_while_no_follower_is_live(rig):
    first = rig.attach("notes")
    thread = first.target.thread_id
    with serve(rig, "--name", "notes") as agent:
        assert "another follower is running" in agent.refusal("read_messages")
        assert first.poll(0, 0) == []
        first.close()
        agent.use("send_message", text="writing attaches nothing")
        rig.attach("notes").close()

        assert agent.read() == []
        abandoned = agent.start("read_messages", wait_seconds=30)
        agent.use("send_message", text="not held up by the read")
        abandoned.cancel()
        agent.use("set_card", text="after the cancellation")
        rig.owner.say(rig.chat, "one", thread)
        assert (agent.read(15), agent.read()) == (["one"], [])

        picture = rig.owner.file_block(rig.chat, "चित्र.png", jpeg := picture_as("JPEG"))
        rig.owner.paste(rig.chat, [{"type": "paragraph", "text": {"type": "italic", "text": "init"}}, picture], thread)
        [pasted] = agent.use("read_messages", wait_seconds=15)
        [file] = pasted["files"]
        assert (pasted["text"], file["mime_type"]) == ("__init__\n\n[document]", "image/jpeg")
        assert file["path"].endswith("/चित्र.png") and Path(file["path"]).read_bytes() == jpeg

        usurper = rig.attach("notes", replace=True)
        assert "took over" in agent.refusal("read_messages")
        assert "another follower is running" in agent.refusal("read_messages")
        usurper.close()
        rig.owner.say(rig.chat, "two", thread)
        assert agent.read(15) == ["two"]
        agent.start("ask_user", question="Left open?", options=["yes"])
        said(rig, thread, "Left open?")
    assert rig.attach("notes").poll(0, 0) == []


def test_a_message_that_a_killed_server_never_confirmed_is_offered_again(rig):
    with serve(rig, "--name", "notes") as agent:
        assert agent.read() == []
        rig.owner.say(rig.chat, "one", eventually(lambda: follower_row(rig, "notes")["thread_id"]))
        assert agent.read(15) == ["one"]
        os.kill(follower_row(rig, "notes")["pid"], signal.SIGKILL)
    assert [update["message"]["text"] for update in rig.attach("notes").poll(0, 0)] == ["one"]


def test_it_is_never_the_operator(rig):
    assert "--name" in error_line(rig.run("mcp"), 2)
    assert "a name needs" in error_line(rig.run("mcp", "--name", ""))


def test_no_path_to_a_credential_can_be_sent(rig, tmp_path):
    (tmp_path / "link").symlink_to(rig.home.config_file)
    (tmp_path / "hard").hardlink_to(rig.home.state / "leader.json")
    shutil.copy(rig.home.config_file, tmp_path / "copy")
    os.mkfifo(tmp_path / "pipe")
    refused = {"link": "own home", "home/../home/leader.log": "own home", "hard": "secret", "copy": "bot token"}
    refused |= {"pipe": "not a regular", "absent": "missing", f"/proc/{rig.leader.pid}/environ": "empty"}
    for path, why in refused.items():
        with pytest.raises(ThreadlineError, match=why):
            open_sendable(tmp_path / path, rig.home)
    with pytest.raises(ThreadlineError, match="own home"):
        open_sendable(rig.home.config_file, Home.at(tmp_path / "another"))
