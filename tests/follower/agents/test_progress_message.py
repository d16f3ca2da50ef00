from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents import events
from bridge.follower.agents.acp.acp_json import merged
from bridge.follower.agents.events import TextChunk, ToolCall, ToolChanged, ToolPermission
from bridge.follower.agents.incoming.inbox import CommandTyped
from bridge.follower.agents.outgoing import command_output, progress_message
from bridge.follower.agents.outgoing.answer import Answer, AnswerDraft
from bridge.follower.agents.outgoing.steps import Steps
from bridge.render import render
from tests.follower.agents.test_state import FakeWorld, working_world

FOLDER = Path("/home/ada/shop")


def seen(view):
    [chunk] = render(view.text, view.parse_mode)
    return chunk.visible


def use(steps, title, status, kind="read", **more):
    steps.change_tool(ToolChanged(call := ToolCall(title, title, kind, status, **more), is_new=True))
    return call


def test_each_step_says_how_it_stands():
    steps = Steps()
    steps.plan = (("Find it", "completed"), ("Fix it", "in_progress"), ("Test it", "pending"))
    use(steps, f"Read {FOLDER}/tax.py", "completed")
    use(steps, "make test", "failed", "execute", output="boom")
    refused = use(steps, "git push", "pending", "execute")
    steps.note_permission(ToolPermission(refused, "refused"))
    steps.change_tool(ToolChanged(ToolCall("git push", "git push", "execute", "failed"), is_new=False))
    steps.note_permission(ToolPermission(use(steps, "curl -u ada:hunter2 x", "pending", "execute"), "waiting"))

    view = progress_message.running(7, steps, "waiting for approval", FOLDER)
    first, plan, last = seen(view).split("\n\n")
    assert first.startswith("✋ Waiting for approval · 2 of 3 · started ") and plan == "☑ Find it\n▶ Fix it\n☐ Test it"
    assert last == "✓ Read tax.py\n✗ make test · failed\n🚫 git push · refused\n✋ curl -u … · waiting"
    assert [each["callback_data"] for each in view.reply_markup["inline_keyboard"][0]] == ["stop:7", "output:7"]

    steps.end()
    ended = progress_message.ended(7, steps, Answer("Fixed."), FOLDER)
    assert seen(ended).startswith("✅ Done · 4 steps · 1 failed · 0 s\n") and "<blockquote expandable>" in ended.text
    assert seen(ended).endswith("· stopped")


@given(st.lists(st.tuples(st.text(max_size=300), st.sampled_from(["execute", "read", "search"])), max_size=70))
def test_whatever_an_agent_calls_its_work_the_progress_is_one_valid_message(tools):
    steps = Steps()
    steps.plan = tuple((title, "in_progress") for title, _ in tools)
    for title, kind in tools:
        use(steps, title, "pending", kind, input={"description": title})
    assert seen(progress_message.running(1, steps, "active", FOLDER)).startswith("⚙️")
    assert seen(progress_message.ended(1, steps, Answer(), FOLDER)).startswith("✅")


@pytest.mark.parametrize(
    "updates",
    [
        [{"status": "failed", "content": [{"type": "content", "content": {"type": "text", "text": "```sh\nno\n```"}}]}],
        [{"status": "completed", "rawOutput": {"output": "no", "metadata": {"exit": 1}}}],
        [{"_meta": {"terminal_output_delta": {"data": each}}} for each in "no"]
        + [{"status": "completed", "_meta": {"terminal_exit": {"exit_code": 1}}}],
    ],
)
def test_a_failure_and_its_output_are_read_wherever_the_agent_puts_them(updates):
    call = ToolCall("1", kind="execute")
    for update in updates:
        call = merged(call, update)
    assert (call.status, call.output) == ("failed", "no")


def test_a_command_gets_no_tick_unless_the_agent_gives_its_result():
    steps = Steps()
    for name, result in (("make", {}), ("ls", {"rawOutput": ""})):
        call = merged(ToolCall(name, name, "execute"), {"status": "completed", **result})
        steps.change_tool(ToolChanged(call, is_new=True))
    assert seen(progress_message.running(1, steps, "active", FOLDER)).endswith("• make\n✓ ls")


def test_long_output_shows_its_end_and_comes_whole_as_a_file():
    posted = []
    client = SimpleNamespace(post=lambda view, file, silent: posted.append((seen(view), file)))
    command_output.post_output(client, [("$ ls", "a"), ("$ make", "x\n" * 9000 + "the <cause>")])
    [(text, (_, whole))] = posted
    assert text.endswith("the <cause>") and whole.startswith(b"$ ls\na\n\n$ make\nx\n") and len(whole) > 18_000


@given(st.lists(st.one_of(st.none(), st.text("ab", min_size=1, max_size=3), st.just("c" * 700)), max_size=8))
def test_an_answer_ends_with_its_last_words_and_the_narration_has_all_the_rest(parts):
    draft = AnswerDraft()
    for part in parts:
        draft.note_tool() if part is None else draft.add(TextChunk(part))
    answer, said = draft.answer(), "".join(filter(None, parts))
    assert (answer.narration + answer.markdown).replace("\n", "") == said and bool(answer.markdown) == bool(said)


@pytest.mark.parametrize(
    ("before", "result"), [("I'll read the files.", "Done."), ("x" * 700, "x" * 700 + "\n\nDone.")]
)
def test_the_result_follows_the_last_tool_unless_that_is_only_a_sign_off(before, result):
    world = working_world()
    for message in (TextChunk(before), ToolChanged(ToolCall("1"), is_new=True), TextChunk("Done.")):
        world.tell(message)
    world.end_turn(events.TurnEnded("end_turn"))
    assert world.answers[0].markdown == result and (before in result) != (world.answers[0].narration == before)


def test_a_background_task_rings_once_with_its_result_and_is_not_idle_meanwhile():
    world = FakeWorld()
    world.open()
    for message in (events.Woke(), TextChunk("I'll look."), ToolChanged(ToolCall("1", status="completed"), True)):
        world.tell(message)
    assert world.machine.turns.state == "working in the background" and min(world.delays) > 10
    world.tell(TextChunk("The build FAILED. Shall I fix it?"))
    world.tell(events.Totalled({}))
    world.drain()
    assert world.rung == ["The build FAILED. Shall I fix it?"]


@pytest.mark.parametrize(("ends", "outcome"), [("exit", "held"), ("stop", "held"), ("answer", "queued")])
def test_a_message_that_a_turn_did_not_take_waits_for_the_owner_after_a_stop_or_a_crash(ends, outcome):
    world = working_world()
    world.offer_steering()
    world.offer_steering()
    world.drain()
    if ends == "exit":
        world.die()
    else:
        if ends == "stop":
            world.tell(CommandTyped("stop", update_id=9))
        world.end_turn(events.TurnEnded("end_turn"))
        world.answer_steering(False)
    assert list(world.settled.values()) == [outcome] * 2
    assert world.holds == {"exit": [None], "stop": [9], "answer": []}[ends]
