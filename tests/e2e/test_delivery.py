"""The delivery contract, through `bridge.connect` and `bridge.delivery` alone."""

import subprocess
import sys
from dataclasses import replace

import pytest
from msgspec import structs

import bridge
from bridge.delivery import Target, View, delete_view, edit_view, send_chat_action, send_view
from bridge.sandbox import ApiError, Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import (
    StockBot,
    first_words,
    follower_row,
    holding,
    in_background,
    leader_thread,
    long_text,
    sends,
    settled,
    texts,
)

KEYBOARD = {"inline_keyboard": [[{"text": "Go", "callback_data": "go"}]]}
REJECTION = ApiError(400, "Bad Request: SOMETHING_ELSE")


@pytest.fixture
def follower(rig):
    with bridge.connect("ci") as connected:
        yield connected


def test_classic_instance_and_aggregate_both_mean_the_private_chat(classic_rig):
    with bridge.connect("ci"):
        for scope in ("instance", "aggregate", Target(classic_rig.chat.id)):
            assert send_view(View("hello"), scope=scope).value.target == Target(classic_rig.chat.id)
    assert texts(classic_rig, None).count("hello") == 3


def test_a_follower_writes_in_its_own_thread_and_never_in_all(rig, follower):
    own, other = follower.target, rig.attach("other").target
    assert send_view(View("one")).value.target == own
    assert send_view(View("two"), scope=own).ok
    assert send_view(View("no"), scope="aggregate").reason == "target-unavailable"
    assert send_chat_action("typing", scope="aggregate").reason == "target-unavailable"
    for target in (other, Target(own.chat_id), Target(own.chat_id, 999), Target(own.chat_id + 1, own.thread_id)):
        assert send_view(View("no"), scope=target).reason == "target-unauthorized"
        assert send_chat_action("typing", scope=target).reason == "target-unauthorized"
    assert texts(rig, own.thread_id) == ["one", "two"]
    assert sends(rig, "no") == []


def test_the_operator_reaches_its_own_thread_and_those_of_live_followers(rig):
    live, gone = rig.attach("live"), rig.attach("gone")
    stale = gone.target
    gone.close()
    with bridge.connect():
        assert send_view(View("mine")).value.target == Target(rig.chat.id, leader_thread(rig))
        sent = send_view(View("yours"), scope=live.target)
        assert edit_view(sent.value, View("yours, edited")).ok
        for target in (stale, Target(rig.chat.id), Target(rig.chat.id, 999), Target(-5, 1)):
            assert send_view(View("no"), scope=target).reason == "target-unauthorized"
        assert send_view(View("no"), scope="aggregate").reason == "target-unavailable"
    assert texts(rig, live.target.thread_id) == ["yours, edited"]
    with pytest.raises(bridge.ThreadlineError, match="own messages only"):
        live.call("deleteMessage", message_id=sent.value.message_ids[0])


def test_the_active_turn_scope_needs_a_running_turn(rig, follower):
    assert send_view(View("early"), scope="active-turn").reason == "target-unavailable"
    prompt = rig.owner.say(rig.chat, "do it", follower.target.thread_id)
    turn = next(follower.turns())
    assert turn.text == "do it"
    assert send_view(View("working"), scope="active-turn").value.target == follower.target
    for _ in range(2):
        turn.finish(View("done"))
    assert send_view(View("late"), scope="active-turn").reason == "target-unavailable"
    settled(rig)
    working, done = rig.chat.sent_by_bots(follower.target.thread_id)
    assert (working["text"], done["text"]) == ("working", "done")
    assert done["reply_to_message"]["message_id"] == prompt["message_id"]


def test_without_a_runtime_every_operation_says_so(rig):
    with bridge.connect("ci"):
        handle = send_view(View("hello")).value
    results = [send_view(View("x")), edit_view(handle, View("x")), delete_view(handle), send_chat_action("typing")]
    assert {result.reason for result in results} == {"runtime-unavailable"}


def test_an_unpaired_profile_has_no_target(make_rig):
    make_rig().start_leader()
    with bridge.connect("ci"):
        result = send_view(View("hello"))
    assert (result.reason, result.partial) == ("target-unavailable", None)
    assert "threadline pair" in result.message


@pytest.mark.parametrize(
    ("view", "style"),
    [
        (View(long_text("A", "B", "C")), None),
        (View(f"<b>{long_text('A', 'B', 'C')}</b>", "html"), "bold"),
        (View(long_text("**A**", "**B**", "**C**"), "markdown"), "bold"),
    ],
)
def test_a_long_view_has_its_reply_first_and_its_keyboard_last(rig, follower, view, style):
    prompt = rig.owner.say(rig.chat, "question", follower.target.thread_id)
    next(follower.updates())
    handle = send_view(replace(view, reply_markup=KEYBOARD), reply_to_message_id=prompt["message_id"]).value
    messages = rig.chat.sent_by_bots(follower.target.thread_id)
    assert handle.message_ids == tuple(message["message_id"] for message in messages)
    assert first_words(rig, follower.target.thread_id) == ["A", "B", "C"]
    assert ["reply_to_message" in message for message in messages] == [True, False, False]
    assert ["reply_markup" in message for message in messages] == [False, False, True]
    assert {message.get("entities", [{}])[0].get("type") for message in messages} == {style}


def test_an_edit_grows_and_shrinks_a_view_and_a_delete_removes_it(rig, follower):
    thread = follower.target.thread_id
    handle = send_view(View(long_text("A"), reply_markup=KEYBOARD)).value
    start = len(rig.bot.calls)

    grown = edit_view(handle, View(long_text("A", "B", "C"), reply_markup=KEYBOARD)).value
    assert grown.message_ids[0] == handle.message_ids[0] and first_words(rig, thread) == ["A", "B", "C"]
    assert ["reply_markup" in message for message in rig.chat.sent_by_bots(thread)] == [False, False, True]
    shrunk = edit_view(grown, View(long_text("A", "D"))).value
    assert shrunk.message_ids == grown.message_ids[:2] and first_words(rig, thread) == ["A", "D"]
    assert delete_view(shrunk).ok and texts(rig, thread) == []
    assert delete_view(shrunk).ok

    methods = [call.method for call in rig.bot.calls[start:] if call.method != "getupdates"]
    edit, send, delete = "editmessagetext", "sendmessage", "deletemessage"
    assert methods == [edit, send, send, edit, delete, delete, delete, delete, delete]


@pytest.mark.parametrize(
    "view",
    [
        View(""),
        View(" \n\u200b"),
        View(long_text("A", "B") + "<br>", "html"),
        View("x" * (256 * 1024 + 1)),
        View("x" * 5_000_000),
        View("x", "rtf"),
        View("\ud83d"),
        View(long_text("A", "B"), reply_markup={"inline_keyboard": [[{"text": "Go", "callback_data": "é" * 33}]]}),
        View(long_text("A", "C"), reply_markup={"inline_keyboard": [[{"text": "Go", "url": "http://localhost:80"}]]}),
        View("x", reply_markup={"keyboard": [["Go"]]}),
    ],
    ids=lambda view: ascii(view.text[-8:]),
)
def test_an_invalid_view_is_refused_before_anything_is_sent(rig, follower, view):
    result = send_view(view)
    assert (result.ok, result.reason, result.partial) == (False, "invalid-view", None)
    assert texts(rig, follower.target.thread_id) == []


def test_a_partial_handle_is_enough_to_retry_or_to_clean_up(rig, follower):
    thread, view = follower.target.thread_id, View(long_text("A", "B", "C"))
    rig.bot.inject(Fault("sendMessage", REJECTION, when=holding("A ")))
    nothing = send_view(view)
    assert (nothing.reason, nothing.partial) == ("transport-failed", None)

    rig.bot.inject(Fault("sendMessage", REJECTION, when=holding("C ")))
    failed = send_view(view)
    assert failed.reason == "transport-failed" and len(failed.partial.message_ids) == 2
    whole = edit_view(failed.partial, view).value
    assert first_words(rig, thread) == ["A", "B", "C"]

    rig.bot.inject(Fault("deleteMessage", REJECTION, when=lambda p: p.integer("message_id") == whole.message_ids[2]))
    shrinking = edit_view(whole, View("short"))
    assert shrinking.partial.message_ids == (whole.message_ids[0], whole.message_ids[2])
    assert delete_view(shrinking.partial).ok and texts(rig, thread) == []


def test_an_edit_of_a_message_that_the_user_deleted_leaves_a_handle_that_mends_the_view(rig, follower):
    handle = send_view(View(long_text("A", "B"))).value
    rig.owner.delete(rig.chat, handle.message_ids[0])
    failed = edit_view(handle, View(long_text("C", "D")))
    assert failed.partial.message_ids == handle.message_ids[1:]
    assert edit_view(failed.partial, View(long_text("C", "D"))).ok
    assert first_words(rig, follower.target.thread_id) == ["C", "D"]


def test_a_lost_answer_is_commit_unknown_and_is_not_repeated(rig, follower):
    rig.bot.inject(Fault("sendMessage", Ending.RESET, lands=True, when=holding("B ")))
    result = send_view(View(long_text("A", "B", "C")))
    assert result.reason == "commit-unknown" and len(result.partial.message_ids) == 1
    assert first_words(rig, follower.target.thread_id) == ["A", "B"]


def test_a_target_keeps_its_order_while_others_go_on(rig, follower):
    neighbour, thread = rig.attach("neighbour"), follower.target.thread_id
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("A ")))
    first = in_background(send_view, View(long_text("A", "B")))
    rig.sandbox.wait_for(lambda: slow.struck)
    raw = in_background(follower.call, "sendMessage", text="C raw")
    eventually(lambda: follower_row(rig, "ci")["outbox"] == 2)
    last = in_background(send_view, View("D view"))

    neighbour.call("sendView", text="not held up")
    assert texts(rig, thread) == []
    slow.clear()
    assert first.result().ok and raw.result() and last.result().ok
    assert first_words(rig, thread) == ["A", "B", "C", "D"]


def test_a_view_is_withdrawn_at_its_timeout(rig, follower):
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("A ")))
    first = in_background(send_view, View(long_text("A", "B")), timeout=0.3)
    rig.sandbox.wait_for(lambda: slow.struck)
    queued = send_view(View("C"), timeout=0.4)
    assert (queued.reason, queued.partial) == ("transport-failed", None)
    slow.clear()
    assert first.result().reason == "transport-failed" and len(first.result().partial.message_ids) == 1
    assert send_view(View("D")).ok
    assert first_words(rig, follower.target.thread_id) == ["A", "D"]


def test_chat_actions_go_to_the_thread_and_are_a_closed_list(rig, follower):
    thread = follower.target.thread_id
    assert send_chat_action("upload_document").ok
    assert rig.chat.actions[thread][1] == "upload_document"
    assert send_chat_action("find_location").reason == "invalid-view"


@pytest.mark.parametrize("name", ["ci", "another", None])
def test_a_new_binding_makes_old_handles_stale(rig, follower, name):
    handle = send_view(View("old")).value
    with bridge.connect(name, replace=True):
        assert edit_view(handle, View("x")).reason == "stale-handle"
        assert delete_view(handle).reason == "stale-handle"
        assert send_view(View("new")).value.generation != handle.generation
    assert texts(rig, handle.target.thread_id)[0] == "old"


def test_replacing_the_binding_stops_queued_work_and_the_view_in_flight(rig, follower):
    thread = follower.target.thread_id
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("A ")))
    in_flight = in_background(send_view, View(long_text("A", "B")))
    rig.sandbox.wait_for(lambda: slow.struck)
    queued = in_background(send_view, View("C"))
    eventually(lambda: follower_row(rig, "ci")["outbox"] == 2)
    with bridge.connect("next"):
        assert queued.result().reason == "runtime-unavailable"
        slow.clear()
        assert in_flight.result().reason == "runtime-unavailable"
        settled(rig)
    assert first_words(rig, thread) == ["A"]


def test_a_forged_handle_reaches_nothing(rig, follower):
    other = rig.attach("other")
    theirs, mine = other.call("sendView", text="theirs"), send_view(View("mine")).value
    for forged in (
        structs.replace(mine, message_ids=tuple(theirs["message_ids"])),
        structs.replace(mine, message_ids=(*mine.message_ids, *theirs["message_ids"])),
        structs.replace(mine, target=other.target, message_ids=tuple(theirs["message_ids"])),
    ):
        assert edit_view(forged, View("x")).reason == delete_view(forged).reason == "target-unauthorized"
    assert send_view(View("x"), reply_to_message_id=theirs["message_ids"][0]).reason == "target-unauthorized"
    assert texts(rig, other.target.thread_id) == ["theirs"]


def test_failures_are_recorded_without_what_was_said(rig, follower):
    rig.bot.inject(Fault("sendMessage", REJECTION))
    send_view(View("secret words", reply_markup={"inline_keyboard": [[{"text": "x", "callback_data": "secret"}]]}))
    send_view(View("secret words"), scope="aggregate")
    failures = rig.inspect()["profiles"][0]["failures"]
    assert [(f["category"], f["profile"], f["operation"], f["scope"], f["reason"]) for f in failures] == [
        ("delivery", "default", "sendView", "instance", "transport-failed"),
        ("delivery", "default", "sendView", "aggregate", "target-unavailable"),
    ]
    assert "secret" not in str(failures) + rig.home.log_file.read_text().replace(str(rig.home.state), "")


def test_the_same_operations_work_over_plain_http(rig):
    bot = StockBot.add(rig, "curl")
    handle = bot.request("sendView", data={"text": "<b>hi</b>", "parse_mode": "HTML"}).json()["result"]
    assert bot.call("editView", handle=handle, text="edited") == handle
    assert texts(rig, bot.thread_id) == ["edited"]
    refused = bot.request("sendView", data={"text": "x", "scope": '{"chat_id": 1}'})
    assert (refused.status_code, refused.json()["reason"]) == (403, "target-unauthorized")
    assert "txet" in bot.attempt("sendView", txet="x")["description"]
    assert bot.call("deleteView", handle=handle) is None


def test_the_public_api_loads_none_of_the_leader():
    program = "import sys, bridge, bridge.delivery; bridge.connect; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "bridge.client.follower" in loaded
    assert not {"actors", "aiohttp", "sqlite3", "markdown", "bridge.telegram", "bridge.leader.store"} & set(loaded)
