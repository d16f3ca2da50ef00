"""What Codex's daemon says, as events, and the phone's answers as its replies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents import events
from bridge.follower.terminals.codex.asking import read_request
from bridge.follower.terminals.codex.items import bare_command, read_tool
from bridge.follower.terminals.codex.turns import OWN_MARK, TurnReader
from bridge.follower.terminals.desk_events import AnsweredAtDesk, DeskPrompted
from tests.follower.terminals.codex_daemon import agent_message, approval, command, notice, user_message

ENDED = events.TurnEnded("end_turn")


def turn(turn_id, *items, status="completed"):
    return [
        notice("turn/started", turn={"id": turn_id}),
        *(notice("item/completed", turnId=turn_id, item=each) for each in items),
        notice("turn/completed", turn={"id": turn_id, "status": status}),
    ]


def reader_after(*messages, phones_turn=""):
    reader = TurnReader((told := []).append, "t1")
    if phones_turn:
        reader.begin_phones_turn(phones_turn)
    for message in messages:
        reader.take(message)
    return reader, told


@given(st.data())
def test_a_turn_is_told_once_however_its_history_and_its_news_overlap(data):
    items = [user_message("hi"), command("ls", "completed"), agent_message("one"), agent_message("two")]
    news = turn("a", *items)
    read = data.draw(st.integers(0, len(items) + 1))
    first_heard = data.draw(st.integers(0, read + 1))
    status = "completed" if read > len(items) else "inProgress"
    past = [each | {"completedAtMs": 1} for each in items[:read]]
    old = {"id": "old", "status": "completed", "completedAt": 4, "items": [user_message("long ago")]}
    reader, told = reader_after()
    reader.catch_up([old, {"id": "a", "status": status, "completedAt": 6, "items": past}], since=5)
    for message in news[first_heard:]:
        reader.take(message)
    assert told == reader_after(*news)[1] and (told[0], told[-1]) == (DeskPrompted("hi"), ENDED)


def test_a_desk_turn_that_came_just_before_the_phones_shares_its_ending():
    own = user_message("mine", f"{OWN_MARK}1")
    _, told = reader_after(*turn("a", user_message("hi")), *turn("b", own, agent_message("ok")), phones_turn="b")
    assert told == [DeskPrompted("hi"), events.TextChunk("ok", begins_message=True), ENDED]


def test_a_request_that_has_lapsed_never_lends_its_id_to_a_later_one():
    reader, told = reader_after(approval(0, "ls"), approval(0, "ls"))
    [first] = reader.requests
    reader.take(notice("serverRequest/resolved", requestId=0))
    reader.take(approval(0, "rm -r ."))
    assert AnsweredAtDesk(first) in told and len(reader.requests) == 1 and first not in reader.requests


def test_a_plan_keeps_the_turn_open_until_the_desk_goes_on():
    reader, told = reader_after(*turn("a", user_message("plan"), {"type": "plan", "id": "p", "text": "# Steps"}))
    assert (asked := told[-1]).call.input == {"plan": "# Steps"} and ENDED not in told
    for message in turn("b", user_message("Implement the plan.")):
        reader.take(message)
    assert told[-3:] == [AnsweredAtDesk(asked.id), DeskPrompted("Implement the plan."), ENDED]


@pytest.mark.parametrize(
    ("is_allowed", "ending", "has_desk_won"),
    [
        (True, {"status": "declined"}, True),
        (False, {"status": "failed", "exitCode": 1}, True),
        (False, {"status": "declined"}, False),
        (False, {"status": "failed"}, False),
        (True, {"status": "completed"}, False),
    ],
)
def test_a_command_that_ends_against_the_phones_answer_shows_that_the_desk_won(is_allowed, ending, has_desk_won):
    reader, told = reader_after(approval(0, "ls"))
    request_id, request = reader.requests.popitem()
    reader.note_answer(request, is_allowed=is_allowed)
    reader.take(notice("item/completed", item=command("ls") | ending))
    assert (AnsweredAtDesk(request_id) in told) == has_desk_won


def test_a_subagent_is_heard_only_when_it_asks():
    _, told = reader_after(notice("item/completed", "sub", item=agent_message("x")), approval(3, "ls", "sub"))
    assert [type(each) for each in told] == [events.ToolPermission, events.PermissionAsked] and told[-1].outlasts_turn


def test_an_edit_shows_all_that_it_does():
    changes = [
        {"path": "/a", "kind": {"type": "update", "move_path": "/b"}, "diff": "@@ -1,2 +1,2 @@\n k\n-x\n+@@ y\n"},
        {"path": "/c", "kind": {"type": "add"}, "diff": "new\n"},
        {"path": "/d", "kind": {"type": "delete"}, "diff": "old\n"},
    ]
    call = read_tool({"type": "fileChange", "id": "e", "changes": changes}, is_over=False)
    message = {"id": 1, "method": "item/fileChange/requestApproval", "params": {"itemId": "e", "grantRoot": "/"}}
    assert read_request(message, {"e": call}).asked.call.content == (
        events.Diff("/a", "k\nx\n", "k\n@@ y\n"),
        "Moves /a to /b",
        events.Diff("/c", None, "new\n"),
        "Deletes /d",
        "Allows all writing under /",
    )
    assert read_request(message, {}) is None  # An edit that cannot be shown is left to the desk.


@pytest.mark.parametrize("line", ["./bash -lc ls", "/bin/bash -lc ls more", "/bin/bash -lc 'open"])
def test_a_command_keeps_a_shell_that_is_not_plainly_the_systems(line):
    assert bare_command(line) == line and bare_command("/bin/bash -lc 'ls -a'") == "ls -a"


def test_words_in_place_of_a_choice_go_as_codexs_own_dialog_sends_them():
    questions = [{"id": key, "isOther": True, "options": [{"label": "Red"}]} for key in ("a", "b", "skipped")]
    request = read_request({"id": 1, "method": "item/tool/requestUserInput", "params": {"questions": questions}}, {})
    first, second, _ = request.asked.form.fields
    assert request.reply_to_form("accept", first.with_choices([0]) | second.with_words("teal")) == {
        "answers": {"a": {"answers": ["Red"]}, "b": {"answers": ["None of the above", "user_note: teal"]}}
    }
