"""OpenCode's terminal, given the shapes that OpenCode 1.19.5 sends."""

import asyncio

import pytest

from bridge.follower.agents import events
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.terminals.desk_events import AnsweredAtDesk, DeskPrompted
from bridge.follower.terminals.live_terminal import NO_SESSION_YET
from bridge.follower.terminals.opencode import requests
from bridge.follower.terminals.opencode.desk import Desk
from bridge.follower.terminals.opencode.kind import OPENCODE
from bridge.follower.terminals.opencode.terminal import OpenCodeTerminal
from bridge.follower.terminals.plugin_pipe import Rejected

MODEL = {"id": "m1", "providerID": "mock", "variant": "default"}
DONE = events.TurnEnded("end_turn")
ANSWERS = {
    "/command": [{"name": "init", "description": "guided AGENTS.md setup"}],
    "/config/providers": {"providers": [{"id": "mock", "models": {"m1": {"limit": {"context": 100_000}}}}]},
}


class Plugin:
    """Stands in for the pipe. A POST waits until the test answers it."""

    def __init__(self):
        self.heard, self.posts, self._replies, self._tasks, self._events = [], {}, {}, [], asyncio.Queue()
        self.terminal = OpenCodeTerminal(self.heard.append, self, Desk())

    async def events(self):
        while True:
            yield await self._events.get()

    def tell(self, _method, url, body=None):
        self.posts[url] = body

    async def call(self, method, url, body=None):
        if method == "GET":
            return ANSWERS[url]
        self.posts[url], self._replies[url] = body, asyncio.Future()
        return await self._replies[url]

    async def do(self, job):
        self._tasks.append(asyncio.create_task(job))
        await settle()

    async def answer(self, url, refusal=None):
        reply = self._replies.pop(url)
        reply.set_exception(Rejected(refusal)) if refusal else reply.set_result(True)
        await settle()

    async def send(self, event, session="ses_a", **data):
        self._events.put_nowait((event, {"sessionID": session, **data}))
        await settle()

    async def create(self, session, **more):
        await self.send("session.created", session, info={"id": session, "agent": "plan", "model": MODEL, **more})

    async def status(self, status, session="ses_a"):
        await self.send("session.status", session, status={"type": status})

    async def begin(self, text, session="ses_a", at=1_000_000):
        parts = [{"type": "text", "text": text}, {"type": "text", "text": "a file's content", "synthetic": True}]
        await self.send("prompt", session, time={"created": at}, parts=parts)
        await self.send("message.part.updated", session, part={"id": "prt_0", "messageID": "msg_0", **parts[0]})
        await self.status("busy", session)

    async def say(self, text, session="ses_a", **more):
        message = {"id": f"msg_{text}", "role": "assistant", "providerID": "mock", "modelID": "m1", **more}
        part = {"id": f"prt_{text}", "messageID": message["id"], "type": "text"}
        await self.send("message.updated", session, info=message)
        await self.send("message.part.updated", session, part=part | {"text": ""})
        await self.send("message.part.delta", session, partID=part["id"], field="text", delta=text[:2])
        await self.send("message.part.updated", session, part=part | {"text": text})

    async def ask(self, request, session="ses_a"):
        state = {"status": "running", "input": {"command": f"touch {request}"}}
        part = {"type": "tool", "tool": "bash", "callID": f"call_{request}", "state": state}
        await self.send("message.part.updated", session, part=part)
        asked = {"permission": "bash", "patterns": [f"touch {request}"], "always": ["touch *"], "metadata": {}}
        await self.send("permission.asked", session, id=request, tool={"callID": part["callID"]}, **asked)
        return self.all(events.PermissionAsked)[-1]

    def all(self, kind):
        return [each for each in self.heard if isinstance(each, kind)]

    @property
    def said(self):
        return "".join(each.text for each in self.all(events.TextChunk))


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


def in_a_desk_turn(test):
    async def run():
        plugin = Plugin()
        await plugin.do(plugin.terminal.run())
        await plugin.send("ready")
        await plugin.create("ses_a")
        await plugin.begin("Hello")
        await test(plugin)

    def wrapped(monkeypatch):
        monkeypatch.setattr(requests, "SHOW_AFTER_SECONDS", 0)
        asyncio.run(run())

    return wrapped


@in_a_desk_turn
async def test_a_desk_turn_has_only_its_own_words_and_counts_from_its_prompt(plugin):
    await plugin.create("ses_child", parentID="ses_a")
    await plugin.begin("Look around", "ses_child")
    await plugin.say("Nothing here", "ses_child")
    await plugin.status("idle", "ses_child")
    await plugin.say("A summary", summary=True)
    await plugin.say("Done", tokens={"input": 400, "cache": {"read": 600, "write": 0}})
    assert not plugin.all(events.TurnEnded)
    await plugin.status("idle")
    await plugin.status("idle")
    opened = [(each.session_id, each.is_new, each.in_terminal_since) for each in plugin.all(events.Opened)]
    assert opened == [(NO_SESSION_YET, True, None), ("ses_a", True, 1000)]
    assert (plugin.all(DeskPrompted), plugin.said) == ([DeskPrompted("Hello")], "Done")
    assert plugin.all(events.Gauged | events.TurnEnded) == [events.Gauged("ses_a", 1000, 100_000, None), DONE]


@in_a_desk_turn
async def test_steering_that_just_misses_the_work_is_still_that_turn_and_keeps_plan_mode(plugin):
    await plugin.do(plugin.terminal.steer(Prompt("Also this")))
    await plugin.status("idle")
    await plugin.send("prompt", **(sent := plugin.posts["/session/ses_a/message"]))
    for status in ("busy", "idle"):
        await plugin.status(status)
    assert sent["agent"] == "plan" and not plugin.all(events.TurnEnded)
    await plugin.answer("/session/ses_a/message")
    await plugin.do(plugin.terminal.steer(Prompt("Too late")))
    assert plugin.heard[-4:] == [DeskPrompted("Hello"), events.Steered(True), DONE, events.Steered(False)]


@in_a_desk_turn
async def test_another_session_at_work_is_taken_up_after_the_turn(plugin):
    await plugin.create("ses_b")
    await plugin.begin("Meanwhile", "ses_b", at=2_000_000)
    await plugin.say("second", "ses_b")
    await plugin.status("idle", "ses_b")
    await plugin.say("first ")
    await plugin.status("idle")
    assert plugin.said == "first second" and plugin.all(events.TurnEnded) == [DONE, DONE]
    assert plugin.all(events.Opened)[-1].in_terminal_since == 2000


@in_a_desk_turn
async def test_a_tap_that_the_desk_overtakes_answers_no_later_request(plugin):
    first = await plugin.ask("per_1")
    assert first.call.input == {"command": "touch per_1"} and "touch *" in first.options[1].name
    await plugin.do(plugin.terminal.decide("per_1", first.options[0]))
    await plugin.send("permission.replied", requestID="per_1", reply="reject")
    await plugin.ask("per_2")
    await plugin.answer("/permission/per_1/reply", "not found")
    await plugin.do(plugin.terminal.decide("per_1", first.options[0]))
    assert plugin.all(AnsweredAtDesk) == [AnsweredAtDesk("per_1")] and list(plugin.posts) == ["/permission/per_1/reply"]
    assert events.ToolPermission(first.call, "refused") in plugin.heard
    await plugin.status("idle")
    assert plugin.heard[-2:] == [events.RequestWithdrawn("per_2"), events.TurnEnded("cancelled")]


@in_a_desk_turn
async def test_the_phones_no_takes_a_subagents_other_request_along(plugin):
    await plugin.create("ses_child", parentID="ses_a")
    first, _ = await plugin.ask("per_1", "ses_child"), await plugin.ask("per_2", "ses_child")
    await plugin.do(plugin.terminal.decide("per_1", first.options[-1]))
    for request in ("per_1", "per_2"):
        await plugin.send("permission.replied", "ses_child", requestID=request, reply="reject")
    assert plugin.posts == {"/permission/per_1/reply": {"reply": "reject"}} and not plugin.all(AnsweredAtDesk)
    assert plugin.all(events.RequestWithdrawn) == [events.RequestWithdrawn("per_2")]


@in_a_desk_turn
async def test_questions_take_choices_and_words(plugin):
    question = {"question": "Which?", "header": "Part", "options": [{"label": "Tests", "description": "All"}]}
    await plugin.send("question.asked", id="que_1", questions=[question, question | {"multiple": True}, question])
    one, several, _ = plugin.all(events.FormAsked)[0].form.fields
    content = one.with_choices([0]) | several.with_words("Lint", picked=[0])
    await plugin.do(plugin.terminal.answer_form("que_1", "accept", content))
    assert plugin.posts == {"/question/que_1/reply": {"answers": [["Tests"], ["Tests", "Lint"], []]}}


@in_a_desk_turn
async def test_a_stop_that_overtakes_its_prompt_is_repeated(plugin):
    await plugin.status("idle")
    await plugin.do(plugin.terminal.prompt(Prompt("/init briefly")))
    await plugin.do(plugin.terminal.cancel())
    await plugin.answer("/session/ses_a/abort")
    del plugin.posts["/session/ses_a/abort"]
    await plugin.begin("The command's template")
    assert "/session/ses_a/abort" in plugin.posts and plugin.posts["/session/ses_a/command"]["model"] == "mock/m1"
    await plugin.status("idle")
    await plugin.answer("/session/ses_a/command")
    assert plugin.heard[-2:] == [DONE, events.TurnEnded("cancelled")]


@in_a_desk_turn
async def test_an_error_fails_the_turn_unless_the_agent_gets_over_it(plugin):
    await plugin.send("session.error", error={"name": "ContextOverflowError", "data": {"message": "Too long"}})
    await plugin.say("A summary", summary=True)
    await plugin.status("idle")
    await plugin.begin("Again")
    await plugin.send("session.error", error={"name": "APIError", "data": {"message": "Not today"}})
    await plugin.status("idle")
    assert plugin.all(events.TurnEnded | events.TurnFailed) == [DONE, events.TurnFailed("Not today")]


def test_its_options_say_which_session_it_opens():
    assert Desk.of_options(["shop", "-s", "ses_a", "--port", "1"]) == Desk(session_id="ses_a")
    assert Desk.of_options(["-c"]).continues and Desk.of_options(["--session=ses_a", "--fork"]) == Desk()
    choices = Desk.of_options(["--agent", "plan", "-m", "router/maker/m1"]).choices
    assert choices == {"agent": "plan", "model": {"providerID": "router", "id": "maker/m1"}}


@pytest.mark.parametrize(
    ("version", "pure", "advice"),
    [
        ("1.19.5", "", ""),
        ("1.2.27", "", "run `opencode upgrade`"),
        ("", "", "reinstall OpenCode"),
        ("1.19.5", "1", "unset it"),
    ],
)
def test_what_keeps_the_plugin_from_working_is_named(tmp_path, monkeypatch, version, pure, advice):
    (program := tmp_path / "opencode").write_text(f"#!/bin/sh\necho {version}\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENCODE_PURE", pure)
    assert OPENCODE.find_problem().partition("; ")[2] == advice
