import json
import re
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.console import Console

from bridge.cli.inspect_screen import screen
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from routing.methods import METHODS
from tests.support import StockBot, follower_row, in_background, settled, texts

KEYBOARD = {"inline_keyboard": [[{"text": "Go", "callback_data": "go"}]]}
MAX_WAITING = 50
SHORT_QUEUES = f"""
import runpy, bridge.leader.outbound.outbox
bridge.leader.outbound.outbox.MAX_WAITING = {MAX_WAITING}
runpy.run_module("bridge", run_name="__main__")
"""


@pytest.fixture
def bot(rig):
    return StockBot.add(rig, "bot")


def populate(rig, bot):
    """Gives a follower one of each thing that has an id."""
    sent = bot.call("sendMessage", text="private", reply_markup=KEYBOARD)
    rig.owner.send_file(rig.chat, "private.txt", b"private", bot.thread_id)
    tap = rig.owner.tap(rig.chat, sent, "Go")
    received = bot.receive(2)[0]["message"]
    bot.call("pinChatMessage", message_id=sent["message_id"])
    file_id = received["document"]["file_id"]
    path = bot.call("getFile", file_id=file_id)["file_path"]
    return {"sent": sent["message_id"], "received": received["message_id"], "tap": tap, "file": file_id, "path": path}


def test_query_form_json_and_multipart_all_work_and_the_thread_is_filled_in(rig, bot):
    params = {"chat_id": rig.chat.id, "reply_markup": json.dumps(KEYBOARD)}
    bot.request("sendMessage", params=params | {"text": "query ✓"})
    bot.request("SENDMESSAGE", data=params | {"text": "form ✓"})
    bot.request("sendMessage", json={"text": "json ✓", "reply_markup": KEYBOARD, "parse_mode": None})
    bot.request(
        "sendMessage", files={name: (None, str(value)) for name, value in (params | {"text": "part ✓"}).items()}
    )
    assert texts(rig, bot.thread_id) == ["query ✓", "form ✓", "json ✓", "part ✓"]
    assert all(message["reply_markup"] == KEYBOARD for message in rig.chat.sent_by_bots(bot.thread_id))


def test_a_follower_has_the_run_of_its_own_thread(rig, bot):
    own = populate(rig, bot)
    for kind in ("photo", "document", "video", "animation", "audio", "voice", "video_note", "sticker"):
        sent = bot.request(f"send{kind.replace('_', '')}", files={kind: ("file.bin", kind.encode())}).json()["result"]
        file_id = (sent[kind][0] if kind == "photo" else sent[kind])["file_id"]
        sent = bot.call(f"send{kind.replace('_', '')}", **{kind: file_id})
        assert rig.chat.messages[sent["message_id"]]["message_thread_id"] == bot.thread_id
    media = [{"type": "document", "media": "attach://chat_id"}, {"type": "document", "media": own["file"]}]
    album = bot.request("sendMediaGroup", data={"media": json.dumps(media)}, files={"chat_id": ("a.txt", b"a")})
    first, second = (message["message_id"] for message in album.json()["result"])

    bot.call("editMessageCaption", message_id=first, caption="caption")
    bot.call("editMessageMedia", message_id=first, media={"type": "photo", "media": "https://example.org/a.png"})
    bot.call("editMessageReplyMarkup", message_id=own["sent"])
    bot.call("editMessageText", message_id=own["sent"], rich_message={"markdown": "# rich"})
    bot.call("sendRichMessage", rich_message={"html": "<p>rich</p>"}, reply_to_message_id=own["received"])
    bot.call("sendMessage", text="Name?", reply_markup={"force_reply": True, "selective": True})
    bot.call("sendMessageDraft", draft_id=1, text="thinking")
    bot.call("sendChatAction", action="typing")
    bot.call("setMessageReaction", message_id=own["received"], reaction=[{"type": "emoji", "emoji": "👍"}])
    bot.call("answerCallbackQuery", callback_query_id=own["tap"], text="thanks")
    bot.call("unpinChatMessage", message_id=own["sent"])
    bot.call("deleteMessages", message_ids=[first, second])
    bot.call("deleteMessage", message_id=own["received"])

    assert bot.download(own["path"]).content == b"private"
    assert not {first, second, own["received"]} & rig.chat.messages.keys()
    assert (rig.chat.pinned, rig.bot.taps[own["tap"]]["text"]) == ([], "thanks")
    assert rig.chat.drafts.keys() == rig.chat.actions.keys() == {bot.thread_id}
    assert "message to delete not found" in bot.attempt("deleteMessage", message_id=first)["description"]


def test_every_known_way_out_of_a_thread_is_closed(rig, bot):
    victim = StockBot.add(rig, "victim")
    theirs, own, chat = populate(rig, victim), populate(rig, bot), rig.chat.id
    text = {"chat_id": chat, "text": "x"}
    attempts = [
        *(
            (method, {"chat_id": chat, "message_id": theirs[which]} | extra)
            for which in ("sent", "received")
            for method, extra in [
                ("editMessageText", {"text": "x"}),
                ("editMessageCaption", {"caption": "x"}),
                ("editMessageMedia", {"media": {"type": "document", "media": own["file"]}}),
                ("editMessageReplyMarkup", {}),
                ("deleteMessage", {}),
                ("deleteMessage", {"message_thread_id": bot.thread_id}),
                ("setMessageReaction", {}),
                ("pinChatMessage", {}),
                ("unpinChatMessage", {}),
                ("stopPoll", {}),
                ("editMessageLiveLocation", {"latitude": 1, "longitude": 1}),
                ("stopMessageLiveLocation", {}),
                ("forwardMessage", {"from_chat_id": chat}),
                ("copyMessage", {"from_chat_id": chat}),
            ]
        ),
        ("deleteMessages", {"message_ids": [own["sent"], theirs["sent"]]}),
        ("deleteMessage", {"message_id": theirs["sent"] + 2**32}),
        ("unpinChatMessage", {"chat_id": chat}),
        ("editMessageText", {"inline_message_id": "x", "text": "x"}),
        ("sendMessage", text | {"message_thread_id": victim.thread_id}),
        ("sendMessage", text | {"message_thread_id": bot.thread_id + 2**32}),
        ("sendChatAction", {"action": "typing", "message_thread_id": victim.thread_id}),
        ("sendMessage", text | {"chat_id": chat + 1}),
        ("sendMessage", text | {"chat_id": "@channel"}),
        ("sendMessage", text | {"reply_to_message_id": theirs["sent"]}),
        ("sendMessage", text | {"reply_parameters": {"message_id": theirs["sent"]}}),
        ("sendMessage", text | {"reply_parameters": {"message_id": own["sent"], "chat_id": chat + 1}}),
        *(
            ("sendMessage", text | {name: 1})
            for name in [
                "business_connection_id",
                "direct_messages_topic_id",
                "allow_paid_broadcast",
                "ephemeral_message_parameters",
                "receiver_user_id",
            ]
        ),
        ("answerCallbackQuery", {"callback_query_id": theirs["tap"]}),
        ("getFile", {"file_id": theirs["file"]}),
        ("sendDocument", {"document": theirs["file"]}),
        ("sendDocument", {"document": own["file"], "thumbnail": theirs["file"]}),
        ("sendDocument", {"document": "file:///etc/passwd"}),
        ("sendMediaGroup", {"media": [{"type": "document", "media": " FILE:/etc/passwd"}] * 2}),
        ("sendRichMessage", {"rich_message": {"blocks": [{"type": "photo", "photo": {"media": theirs["file"]}}]}}),
        ("sendLivePhoto", {"live_photo": theirs["file"], "photo": own["file"]}),
        ("sendPoll", {"options": [{"text": "x", "media": {"type": "photo", "media": theirs["file"]}}]}),
        ("copyMessages", {"message_ids": [own["sent"], theirs["sent"]]}),
        ("forwardMessage", {"from_chat_id": chat + 1, "message_id": own["sent"]}),
        ("editForumTopic", {"message_thread_id": victim.thread_id, "name": "x"}),
        ("getChat", {"chat_id": chat + 1}),
        ("setWebhook", {"url": "https://example.org"}),
        *((method, {}) for method in ("logOut", "close", "deleteForumTopic")),
    ]
    settled(rig)
    reached_telegram = len(rig.bot.calls)
    for method, params in attempts:
        answer = bot.attempt(method, **params)
        assert (answer["ok"], answer["error_code"]) == (False, 403), (method, params)
        assert answer["description"].startswith("Forbidden: ") and len(answer["description"]) > 25
    assert bot.attempt("test/getMe")["error_code"] == bot.attempt("", method="getMe")["error_code"] == 404
    for sly in (f"{victim.thread_id}abc", f"{victim.thread_id}.9", f"+{victim.thread_id}", True, [1]):
        assert bot.attempt("sendMessage", text="x", message_thread_id=sly)["error_code"] == 400
    doubled = bot.request(
        "sendMessage", params={"message_thread_id": victim.thread_id}, json=text | {"message_thread_id": 0}
    )
    assert doubled.status_code == 403
    for path in (theirs["path"], rig.bot.files[theirs["file"]].path, f"{own['path']}/../../x"):
        assert bot.download(path).status_code == 403
    assert [call.method for call in rig.bot.calls[reached_telegram:] if call.method != "getupdates"] == []


def test_no_sequence_of_calls_changes_or_reveals_anything_outside_the_target(rig, bot):
    victim = StockBot.add(rig, "victim")
    theirs, own = populate(rig, victim), populate(rig, bot)
    in_background(victim.attempt, "holdAttachment", timeout=100)  # Or its thread would be told that it is away.
    rig.owner.say(rig.chat, "private and unread", victim.thread_id)
    other_bot = rig.sandbox.add_bot("other_bot")
    rig.configure("other", other_bot)
    settled(rig)

    def outside():
        with rig.sandbox.changed:
            elsewhere = {k: m for k, m in rig.chat.messages.items() if m.get("message_thread_id") != bot.thread_id}
            marks = [key for key in (*rig.chat.pinned, *rig.chat.reactions) if key in elsewhere]
            shown = (rig.chat.actions.keys() | rig.chat.drafts.keys()) - {bot.thread_id}
            calls = {call.method for call in other_bot.calls} - {"getme", "getupdates"}
            return (
                elsewhere,
                marks,
                shown,
                repr(rig.chat.topics),
                rig.bot.taps[theirs["tap"]],
                dict(rig.bot.commands),
                calls,
            )

    ids = st.sampled_from([theirs["sent"], theirs["received"], own["sent"], 0, -1, theirs["sent"] + 2**32])
    files = st.sampled_from([theirs["file"], own["file"], "attach://x", "file:/x"])
    chats = st.sampled_from([rig.chat.id, rig.chat.id, str(rig.chat.id), rig.chat.id + 1])
    threads = st.sampled_from([victim.thread_id, bot.thread_id, 0, -1, "", str(victim.thread_id)])
    media = st.fixed_dictionaries({"type": st.just("document"), "media": files})
    target = st.fixed_dictionaries({"chat_id": chats, "thread_id": threads | st.none()})
    values = {
        "chat_id": chats,
        "from_chat_id": chats,
        "message_thread_id": threads,
        "message_id": ids,
        "reply_to_message_id": ids,
        "message_ids": st.lists(ids, max_size=2),
        "reply_parameters": st.fixed_dictionaries({"message_id": ids}, optional={"chat_id": chats}),
        "media": media | st.lists(media, min_size=2, max_size=2),
        "callback_query_id": st.sampled_from([theirs["tap"], own["tap"]]),
        "text": st.text("abc", min_size=1, max_size=3),
        "action": st.just("typing"),
        "draft_id": st.just(1),
        "offset": st.integers(-2, 5),
        "commands": st.just([{"command": "x", "description": "x"}]),
        "reaction": st.just([{"type": "emoji", "emoji": "👍"}]),
        "drop_pending_updates": st.just(True),
        "scope": target | st.sampled_from(["instance", "aggregate"]),
        "handle": st.fixed_dictionaries(
            {
                "target": target,
                "message_ids": st.lists(ids, min_size=1, max_size=2),
                "generation": st.just(follower_row(rig, "bot")["generation"]),
            }
        ),
    } | dict.fromkeys(("file_id", "document", "thumbnail"), files)
    parameters = {method.name: method.params for method in METHODS.values()} | {
        "sendView": ("text", "scope", "reply_to_message_id"),
        "editView": ("text", "handle"),
        "deleteView": ("handle",),
        "sendViewAction": ("action", "scope"),
    }
    required = {"text", "document", "action", "draft_id", "handle", "file_id", "media", "message_id"}
    calls = st.one_of(
        st.tuples(
            st.just(method),
            st.fixed_dictionaries(
                {name: values[name] for name in names if name in required},
                optional={name: values[name] for name in names if name in values.keys() - required},
            ),
        )
        for method, names in parameters.items()
    )
    before, accepted = outside(), set()

    @settings(max_examples=250)
    @example([("sendDocument", {"document": own["file"]}), ("sendDocument", {"document": theirs["file"]})])
    @given(st.lists(calls, min_size=1, max_size=6))
    def run(sequence):
        for method, params in sequence:
            answer = bot.attempt(method, **params)
            accepted.update([method] * answer["ok"])
            assert not any(secret in json.dumps(answer) for secret in (theirs["file"], theirs["tap"], "and unread"))
            assert str(victim.thread_id) not in json.dumps(answer.get("result"))
        assert outside() == before

    run()
    assert {"sendMessage", "sendDocument", "sendView", "getFile"} <= accepted
    assert victim.heard(1) == ["private and unread"]


def test_start_up_calls_succeed_for_one_follower_and_change_nothing_for_the_bot(rig, bot):
    neighbour = StockBot.add(rig, "neighbour")
    for thread in (bot.thread_id, neighbour.thread_id):
        rig.owner.say(rig.chat, "waiting", thread)
    settled(rig)
    commands = [{"command": "go", "description": "Go"}]
    assert bot.call("getWebhookInfo") == {"url": "", "has_custom_certificate": False, "pending_update_count": 1}
    assert bot.call("deleteWebhook", drop_pending_updates=True) and bot.call("setMyCommands", commands=commands)
    assert bot.call("setMyName", name="Mine") and bot.call("setChatMenuButton", menu_button={"type": "commands"})
    assert bot.call("getMe")["username"] == rig.bot.username
    assert (bot.call("getMyCommands"), neighbour.call("getMyCommands")) == (commands, [])
    assert (bot.pending(), neighbour.heard(1)) == ([], ["waiting"])
    assert rig.bot.calls_to("deleteWebhook", "setMyName", "setChatMenuButton") == []
    assert commands not in rig.bot.commands.values()
    bot.call("getMe", stray=1)
    [dropped] = (report := rig.inspect())["profiles"][0]["dropped_parameters"]
    assert dropped == {"follower": "bot", "method": "getMe", "parameter": "stray", "calls": 1}
    (console := Console(record=True, width=120)).print(screen(report))
    assert re.search(r"stray +getMe +bot +1", console.export_text())


def test_get_updates_has_telegrams_semantics(rig, bot):
    for text in "abcde":
        rig.owner.say(rig.chat, text, bot.thread_id)
    settled(rig)

    def ids(**params):
        return [update["update_id"] for update in bot.call("getUpdates", **params)]

    assert ids() == ids() == [1, 2, 3, 4, 5], "receiving confirms nothing"
    assert ids(limit=0) == [1] and ids(offset=2, limit=2) == [2, 3]
    assert ids(offset=900_000_000) == [2, 3, 4, 5], "an offset saved from Telegram confirms nothing"
    assert ids(offset=-2) == ids() == [4, 5]
    assert ids(offset=6, timeout=1) == []

    older = in_background(bot.attempt, "getUpdates", timeout=30)
    newer = in_background(bot.attempt, "getUpdates", timeout=30)
    evicted, held = eventually(lambda: (older.done() and (older, newer)) or (newer.done() and (newer, older)))
    assert evicted.result()["description"].startswith("Conflict: terminated by other getUpdates request")
    message = rig.owner.say(rig.chat, "f", bot.thread_id)
    assert held.result(5)["result"][0]["update_id"] == 6

    assert ids(offset=7, allowed_updates=["edited_message"]) == []
    rig.owner.say(rig.chat, "filtered", bot.thread_id)
    rig.owner.edit(rig.chat, message["message_id"], "g")
    assert [*bot.call("getUpdates", timeout=15)[0]] == ["update_id", "edited_message"]


def test_malformed_and_oversized_requests_get_a_quick_telegram_shaped_refusal(rig, bot):
    def status(method="sendMessage", content_type=None, **options):
        response = bot.request(method, headers={"Content-Type": content_type} if content_type else None, **options)
        assert response.json()["error_code"] == response.status_code
        return response.status_code

    for body in (b"{", b"[]", b'{"text": "\xff"}', b'{"text": "\\ud83d"}', b"[" * 100_000):
        assert status(content_type="application/json", data=body) == 400
    assert status(content_type="application/x-www-form-urlencoded", data=b"text=%ff") == 400
    assert status(content_type="multipart/form-data", data=b"junk") == 400
    assert status(content_type="multipart/form-data; boundary=b", data=b"--b\r\n\r\njunk") == 400
    assert status(data={"text": "x", "entities": "[" * 100 + "]" * 100}) == 400
    assert status(json={"text": "x" * 3 * 2**20}) == 413
    assert status("sendDocument", files={"document": ("big", bytes(50 * 2**20 + 1))}) == 413
    assert status("sendPhoto", files={"photo": ("big", bytes(10 * 2**20 + 1))}) == 400
    assert status("sendDocument", data={"document": "attach://absent"}) == 400
    stranger = StockBot(bot.base_url, f"{rig.bot.id}:guess", None)
    assert {stranger.attempt(method)["error_code"] for method in ("getMe", "nonsense", "listFollowers")} == {401}
    assert list(rig.home.state.glob("uploads/default/*")) == []
    assert all(actor["restarts"] == 0 for actor in rig.inspect()["actors"])


def test_a_followers_queue_is_bounded_and_its_neighbour_is_not_affected(make_rig):
    rig = make_rig()
    rig.spawn(sys.executable, "-c", SHORT_QUEUES, "leader")
    eventually(lambda: rig.leader)
    rig.pair()
    bot, neighbour = StockBot.add(rig, "bot"), StockBot.add(rig, "neighbour")
    stuck = rig.bot.inject(Fault("sendMessage", Ending.ANSWER))
    guest = rig.session().as_guest("bot")
    for number in range(MAX_WAITING):
        guest.call("sendPost", {"text": str(number), "timeout": 0})
    refused = bot.attempt("sendMessage", text="one too many")
    assert (refused["error_code"], "queue is full" in refused["description"]) == (429, True)
    neighbour.call("sendMessage", text="fine")
    stuck.clear()
    eventually(lambda: not follower_row(rig, "bot")["outbox"], timeout=60)
    assert texts(rig, bot.thread_id) == [str(number) for number in range(MAX_WAITING)]
