"""What Claude's mod was seen to send, as events, and what keeps that mod from loading."""

import asyncio
import json

import pytest

from bridge.errors import ThreadlineError
from bridge.follower.agents import events
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.terminals.claude import plugin
from bridge.follower.terminals.claude.kind import CLAUDE
from bridge.follower.terminals.claude.terminal import ClaudeTerminal
from bridge.follower.terminals.desk_events import AnsweredAtDesk

AT_DESK = "The user doesn't want to proceed with this tool use."
YES, NO = 0, 1


class Mod:
    """Stands in for the pipe, in a turn that the desk has begun."""

    def __init__(self):
        self.heard, self.told = [], []
        self.has_leader = True
        self.terminal = ClaudeTerminal(
            self.heard.append, self, lambda folder: folder.name == "private", lambda: self.has_leader
        )
        self.send("turn", turnId="t1", text="go", folder="/shop")

    def tell(self, method, **args):
        self.told.append((method, args))

    async def call(self, method, **args):
        self.tell(method, **args)

    def send(self, event, subagent=None, **data):
        self.terminal._take(event, data | ({"agentId": subagent} if subagent else {}))

    def use(self, call_id, tool="Bash", subagent=None, **fields):
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": fields}
        self.send("response", subagent, message={"content": [block]})

    def ask(self, call_id, subagent=None):
        self.use(call_id, subagent=subagent, command="make")
        owner = {"agent_id": subagent} if subagent else {}
        self.send("request", request=call_id, tool_name="Bash", tool_input={"command": "make"}, **owner)
        return self.heard[-1]

    def end(self, call_id, output, subagent=None, *, is_error=False):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": is_error}
        self.send("tool-result", subagent, message={"content": [block]})

    def all(self, kind):
        return [each for each in self.heard if isinstance(each, kind)]


@pytest.mark.parametrize(
    ("tapped", "output", "has_desk_won", "state"),
    [
        (NO, "The user refused this.", False, "refused"),
        (NO, "Exit code 2", True, "allowed"),
        (YES, "Exit code 2", False, "allowed"),
        (YES, f"{AT_DESK} To tell you how to proceed, the user said: wait", True, "refused"),
    ],
)
def test_of_two_opposite_answers_the_one_that_counted_is_shown(tapped, output, has_desk_won, state):
    request = (mod := Mod()).ask("c1")
    asyncio.run(mod.terminal.decide(request.id, request.options[tapped]))
    mod.end("c1", output, is_error=True)
    assert (AnsweredAtDesk(request.id) in mod.heard, mod.all(events.ToolPermission)[-1].state) == (has_desk_won, state)


@pytest.mark.parametrize(("reason", "has_desk_won"), [("answer", True), ("aborted", False)])
def test_an_escape_overrules_the_phones_yes_only_if_it_met_the_dialog(reason, has_desk_won):
    request = (mod := Mod()).ask("c1")
    asyncio.run(mod.terminal.decide(request.id, request.options[YES]))
    mod.end("c1", AT_DESK, is_error=True)
    mod.send("complete", reason=reason, answer="")
    assert (AnsweredAtDesk(request.id) in mod.heard, mod.heard[-1]) == (has_desk_won, events.TurnEnded("cancelled"))


def test_subagents_that_ask_alike_after_the_turn_are_told_apart():
    mod = Mod()
    mod.use("first", subagent="a", command="make")
    second = mod.ask("second", "b")
    mod.send("complete", reason="answer", answer="")
    assert second.outlasts_turn and mod.heard[-1] == events.TurnEnded("end_turn")
    third = mod.ask("third", "c")
    mod.end("first", "", "a")
    mod.end("third", "", "c")
    assert mod.all(AnsweredAtDesk) == [AnsweredAtDesk(third.id)]


def test_with_no_leader_a_subagents_dialog_is_no_longer_kept_back(monkeypatch):
    monkeypatch.setattr("bridge.follower.terminals.claude.terminal.LOOK_SECONDS", 0)
    monkeypatch.setattr("bridge.follower.terminals.claude.plugin.is_in_place", lambda: True)
    mod = Mod()
    mod.ask("own")
    held, mod.has_leader = mod.ask("first", "a"), False

    async def until_withdrawn():
        while not mod.all(events.RequestWithdrawn):
            await asyncio.sleep(0.001)
        return
        yield

    mod.events = until_withdrawn
    asyncio.run(asyncio.wait_for(mod.terminal.run(), 10))

    assert mod.all(events.RequestWithdrawn) == [events.RequestWithdrawn(held.id)]


def test_a_request_finds_its_call_though_claude_has_changed_the_input():
    (mod := Mod()).use("c1", "Write", file_path="a.txt", content="")
    mod.send("request", request=1, tool_name="Write", tool_input={"file_path": "/shop/a.txt", "content": ""})
    assert mod.heard[-1].call.id == "c1"


def test_a_stop_ends_the_command_that_the_abort_moves_to_the_background():
    mod = Mod()
    mod.use("long", command="make")
    mod.use("server", command="serve", run_in_background=True)
    asyncio.run(mod.terminal.cancel())
    for call_id in ("long", "server"):
        mod.end(call_id, [{"type": "text", "text": f"Command running in background with ID: {call_id}."}])
    assert mod.told == [("abort", {"turnId": "t1"}), ("tool", {"tool": "TaskStop", "task_id": "long"})]


def test_a_stop_also_ends_the_turn_that_waiting_words_then_begin():
    async def steer_and_stop():
        mod.call = lambda *_, **__: asyncio.Future()
        waiting = asyncio.create_task(mod.terminal.steer(Prompt("and this")))
        await asyncio.sleep(0)
        await mod.terminal.cancel()
        waiting.cancel()

    mod = Mod()
    asyncio.run(steer_and_stop())
    mod.send("complete", reason="aborted")
    mod.send("turn", turnId="t2", text="and this", folder="/shop")
    mod.send("complete", reason="aborted")
    assert mod.told[-1] == ("abort", {"turnId": "t2"}) and mod.all(events.TurnEnded) == [events.TurnEnded("cancelled")]


def test_a_session_that_moves_to_a_folder_that_is_left_out_is_let_go_unheard():
    (mod := Mod()).heard.clear()
    with pytest.raises(ThreadlineError, match="left out"):
        mod.send("turn", turnId="t2", text="a secret", folder="/private")
    assert not mod.heard


@pytest.mark.parametrize(
    ("file", "settings", "advice"),
    [
        ("settings.json", {"model": "opus"}, ""),
        ("managed/managed-settings.json", {"allowManagedModsOnly": True}, "ask its administrator"),
        ("managed/managed-settings.d/10.json", {"allowManagedHooksOnly": True}, "ask its administrator"),
        ("remote-settings.json", {"disableAllHooks": True}, "ask its administrator"),
        ("settings.json", {"disableAllHooks": True}, "remove it"),
    ],
)
def test_a_policy_that_blocks_mods_is_named(tmp_path, monkeypatch, file, settings, advice):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(json.dumps(settings))
    monkeypatch.setattr(plugin, "MANAGED", tmp_path / "managed")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    assert CLAUDE.find_block().partition("; ")[2] == advice
