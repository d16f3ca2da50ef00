"""Telegram's own error strings, in Telegram's order, and what each method does to a chat."""

import json

import pytest

from bridge.sandbox.methods.changing import REACTIONS


def keyboard(**button):
    return {"inline_keyboard": [[{"text": "Go", **button}]]}


def emoji(*each):
    return [{"type": "emoji", "emoji": one} for one in each]


def command(name, description="does it"):
    return {"command": name, "description": description}


NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same as a current "
    "content and reply markup of the message"
)
STALE_TAP = "query is too old and response timeout expired or query ID is invalid"
NO_ACTION = "can't parse InlineKeyboardButton: Text buttons are not allowed in the inline keyboard"
LOCAL_BUTTON = "inline keyboard button URL 'http://localhost:8000/' is invalid: Wrong HTTP URL"
# Message 1 is the owner's, 2 the bot's text, 3 its document, 4 has a reply keyboard, and 5 made the topic.
REFUSALS = [
    ("sendMessage", {"text": "x", "chat_id": ""}, "chat_id is empty"),
    ("sendMessage", {"text": "x", "chat_id": "@somebody"}, "chat not found"),
    ("sendMessage", {"text": "x", "reply_to_message_id": 99}, "message to be replied not found"),
    ("sendMessage", {"text": "x", "reply_markup": keyboard(callback_data="é" * 33)}, "BUTTON_DATA_INVALID"),
    ("sendMessage", {"text": "x", "reply_markup": keyboard(callback_data="")}, NO_ACTION),
    ("sendMessage", {"text": "x", "reply_markup": keyboard(style="danger")}, NO_ACTION),
    ("sendMessage", {"text": "x", "reply_markup": keyboard(url="http://localhost:8000/")}, LOCAL_BUTTON),
    ("sendMessage", {"text": "x", "reply_markup": keyboard(copy_text={"text": "x" * 257})}, "BUTTON_COPY_TEXT_INVALID"),
    ("sendMessage", {"text": "x", "reply_markup": keyboard(url="x" * 10_001)}, "reply markup is too long"),
    ("editMessageText", {"message_id": 2, "text": "mine"}, NOT_MODIFIED),
    ("editMessageText", {"message_id": 2, "text": "x" * 4097}, "MESSAGE_TOO_LONG"),
    ("editMessageText", {"message_id": 99, "text": "x"}, "message to edit not found"),
    ("editMessageText", {"message_id": 1, "text": "x"}, "message can't be edited"),
    ("editMessageText", {"message_id": 4, "text": "x"}, "message can't be edited"),
    ("editMessageText", {"message_id": 3, "text": "x"}, "there is no text in the message to edit"),
    ("editMessageCaption", {"message_id": 3, "caption": "x" * 1025}, "message caption is too long"),
    ("deleteMessage", {"message_id": 99}, "message to delete not found"),
    ("deleteMessage", {"message_id": 5}, "message can't be deleted"),
    ("pinChatMessage", {"message_id": 99}, "message to pin not found"),
    ("setMessageReaction", {"message_id": 99}, "message to react not found"),
    ("setMessageReaction", {"message_id": 1, "reaction": emoji("✅")}, "REACTION_INVALID"),
    ("setMessageReaction", {"message_id": 1, "reaction": emoji("👍", "🔥")}, "REACTION_INVALID"),
    ("sendChatAction", {"action": "thinking"}, "wrong parameter action in request"),
    ("answerCallbackQuery", {"callback_query_id": "1"}, STALE_TAP),
    ("editForumTopic", {"message_thread_id": 700_001, "name": "work"}, "TOPIC_NOT_MODIFIED"),
    ("deleteForumTopic", {"message_thread_id": 99}, "TOPIC_ID_INVALID"),
    ("closeForumTopic", {"message_thread_id": 700_001}, "the chat is not a supergroup forum"),
    ("getFile", {"file_id": "nothing"}, "invalid file_id"),
    ("sendPhoto", {"photo": "nothing"}, "wrong file_id or the file is temporarily unavailable"),
    ("sendRichMessage", {"rich_message": {"markdown": "x", "html": "x"}}, "RICH_MESSAGE_CONTENT_REQUIRED"),
    ("sendRichMessage", {"rich_message": {"markdown": "x" * 32_769}}, "RICH_MESSAGE_TEXT_TOO_LONG"),
    ("setMyCommands", {"commands": [command("x" * 33)]}, "command length must not exceed 32"),
    ("setMyCommands", {"commands": [command("x", " ")]}, "command description must be non-empty"),
    ("setMyCommands", {"commands": [command("Stop")]}, "BOT_COMMAND_INVALID"),
    ("setMyCommands", {"commands": [command("x")] * 101}, "BOT_COMMANDS_TOO_MUCH"),
]


@pytest.mark.parametrize(("method", "params", "description"), REFUSALS, ids=lambda value: str(value)[:30])
def test_refusals(api, method, params, description):
    api("sendMessage", text="mine")
    api.upload("sendDocument", {"document": ("notes.txt", b"notes")})
    api("sendMessage", text="choose", reply_markup={"keyboard": [["Go"]]})
    api("createForumTopic", name="work")
    before = dict(api.chat.messages)
    assert api(method, **params) == f"400 Bad Request: {description}"
    assert api.chat.messages == before


def test_a_send_is_checked_in_telegrams_order(api):
    params = {"parse_mode": "HTML", "chat_id": 1, "message_thread_id": 9, "reply_parameters": {"message_id": 99}}
    for mended, description in [
        ({}, "message text is empty"),
        ({"text": "<b>" + "x" * 32_768}, "text is too long"),
        ({"text": "<b>"}, "can't parse entities: Can't find end tag corresponding to start tag \"b\""),
        ({"text": "<b> </b>"}, "chat not found"),
        ({"chat_id": api.chat.id}, "message thread not found"),
        ({"message_thread_id": 0}, "message to be replied not found"),
        ({"reply_parameters": {"message_id": 99, "allow_sending_without_reply": True}}, "text must be non-empty"),
        ({"text": "😀" * 4097}, "message is too long"),
    ]:
        params |= mended
        assert api("sendMessage", **params) == f"400 Bad Request: {description}"
    assert api("sendMessage", **params | {"text": f"<b>{'😀' * 4096}</b>"})["entities"][0]["length"] == 8192


def test_chats_that_refuse_the_bot(api, telegram):
    stranger = telegram.add_person("Stranger").chat_with(api.bot)
    left, outgrown = (telegram.add_group(title, [api.bot], kind="group") for title in ("left", "outgrown"))
    api.owner.set_blocked(api.chat, True)
    api.owner.set_blocked(left, True)
    upgraded = api.owner.upgrade_group(outgrown, forum=False)
    assert [api("sendMessage", text="x", chat_id=chat.id) for chat in (stranger, api.chat, left, outgrown)] == [
        "403 Forbidden: bot can't initiate conversation with a user",
        "403 Forbidden: bot was blocked by the user",
        "403 Forbidden: bot was kicked from the group chat",
        "400 Bad Request: group chat was upgraded to a supergroup chat",
    ]
    moved = api.request("sendMessage", json={"chat_id": outgrown.id, "text": "x"}).json()
    assert moved["parameters"] == {"migrate_to_chat_id": upgraded.id}


def test_a_message_id_reaches_any_thread_and_a_bare_reply_follows_it(api):
    ours, theirs = (api("createForumTopic", name=name)["message_thread_id"] for name in ("ours", "theirs"))
    sent = api("sendMessage", text="x", message_thread_id=theirs, reply_markup=keyboard(callback_data="go"))
    edited = api("editMessageText", message_id=sent["message_id"], message_thread_id=ours, text="y")
    assert (edited["message_thread_id"], edited["text"], "reply_markup" in edited) == (theirs, "y", False)
    assert api("sendMessage", text="z", reply_to_message_id=sent["message_id"])["message_thread_id"] == theirs
    assert api("copyMessage", from_chat_id=api.chat.id, message_id=sent["message_id"]).keys() == {"message_id"}


def test_a_reply_to_another_thread_stays_in_its_own_and_is_external(api):
    ours, theirs = (api("createForumTopic", name=name)["message_thread_id"] for name in ("ours", "theirs"))
    asked = api.owner.say(api.chat, "?", theirs)["message_id"]
    reply = api("sendMessage", text="x", message_thread_id=ours, reply_parameters={"message_id": asked})
    assert (reply["message_thread_id"], "reply_to_message" in reply) == (ours, False)
    assert reply["external_reply"]["origin"]["sender_user"] == api.owner.user


def test_a_deleted_topic_takes_its_messages_and_fools_three_probes(api):
    topic = api("createForumTopic", name=" a \n b " + "c" * 200)
    assert topic["name"] == "a b " + "c" * 124
    place = {"message_thread_id": topic["message_thread_id"]}
    assert "reply_to_message" not in api("sendMessage", text="x", **place)
    assert api("deleteForumTopic", **place) is True
    assert list(api.chat.messages) == [1]
    assert api("sendMessage", text="x", **place) == "400 Bad Request: message thread not found"
    assert api("sendChatAction", action="typing", **place) is True
    assert api("sendMessageDraft", draft_id=1, **place) is True
    assert api("editForumTopic", **place) is True


def test_without_threaded_mode(api):
    thread = api("createForumTopic", name="work")["message_thread_id"]
    api.bot.threaded = False
    assert api("getMe")["has_topics_enabled"] is False
    assert api("createForumTopic", name="more") == "400 Bad Request: the chat is not a forum"
    assert api("sendMessage", text="x", message_thread_id=thread) == "400 Bad Request: message thread not found"


def test_topics_in_groups(api, telegram):
    forum, plain = telegram.add_group("forum", [api.bot]), telegram.add_group("plain", [api.bot], kind="supergroup")
    thread = api("createForumTopic", chat_id=forum.id, name="work")["message_thread_id"]

    def send(chat, thread_id):
        return api("sendMessage", chat_id=chat.id, text="x", message_thread_id=thread_id)

    assert send(forum, thread)["reply_to_message"]["forum_topic_created"]["name"] == "work"
    assert send(forum, 1) == "400 Bad Request: message thread not found"
    assert "message_thread_id" not in send(plain, thread)
    api("closeForumTopic", chat_id=forum.id, message_thread_id=thread)
    assert send(forum, thread) == "400 Bad Request: TOPIC_CLOSED"
    assert api("sendMessageDraft", chat_id=forum.id, draft_id=1) == "400 Bad Request: TEXTDRAFT_PEER_INVALID"


def test_a_file_comes_back_only_to_its_bot_and_as_its_kind(api, make_api):
    file_id = api.upload("sendDocument", {"part": ("a.txt", b"abc")}, document="attach://part")["document"]["file_id"]
    path, other = api("getFile", file_id=file_id)["file_path"], make_api()
    assert api.request(f"/file/bot{api.bot.token}/{path}", "GET").content == b"abc"
    assert api.request(f"/file/bot{other.bot.token}/{path}", "GET").status_code == 404
    assert api("sendDocument", document=file_id)["document"]["file_name"] == "a.txt"
    wrong = "400 Bad Request: wrong file_id or the file is temporarily unavailable"
    assert api("sendPhoto", photo=file_id) == other("sendDocument", document=file_id) == wrong


def test_an_animation_is_also_a_document(api):
    sent = api.owner.send_file(api.chat, "cat.mp4", b"frames", kind="animation")
    assert sent["document"]["file_id"] == sent["animation"]["file_id"]
    assert sent["document"]["mime_type"] == "video/mp4"


def test_file_sizes(api):
    assert api.upload("sendDocument", {"document": ("a", b"")}) == "400 Bad Request: file must be non-empty"
    assert api.upload("sendPhoto", {"photo": ("a", bytes(10 * 2**20 + 1))}) == (
        "400 Bad Request: file of size 10485761 bytes is too big for a photo; the maximum size is 10485760 bytes"
    )
    big = api.owner.send_file(api.chat, "big", bytes(20 * 2**20 + 1))["document"]
    assert api("getFile", file_id=big["file_id"]) == "400 Bad Request: file is too big"
    declared = {"Content-Length": str(51 * 2**20)}
    assert api.outcome("sendDocument", headers=declared) == "413 Request Entity Too Large"


def test_an_album_has_no_keyboard_and_its_first_item_takes_the_reaction(api):
    def album(*kinds):
        media = json.dumps([{"type": kind, "media": "attach://part"} for kind in kinds])
        markup = json.dumps(keyboard(callback_data="go"))
        return api.upload("sendMediaGroup", {"part": ("a", b"a")}, media=media, reply_markup=markup)

    assert [album(*kinds)[:3] for kinds in (["photo"], ["photo"] * 11, ["photo", "document"])] == ["400"] * 3
    first, second, third = album("photo", "video", "photo")
    assert first["media_group_id"] == third["media_group_id"] and "reply_markup" not in first
    api("deleteMessages", message_ids=[first["message_id"], 99])
    api("setMessageReaction", message_id=third["message_id"], reaction=emoji("👀"))
    assert api.chat.reactions == {second["message_id"]: "👀"}
    assert len(REACTIONS) == 73


def test_an_old_message_can_be_edited_but_not_deleted(api):
    old = api("sendMessage", text="x")["message_id"]
    api.chat.messages[old]["date"] -= 48 * 3600
    assert api("editMessageText", message_id=old, text="y")["text"] == "y"
    assert api("deleteMessage", message_id=old) == "400 Bad Request: message can't be deleted"


def test_unpinning_without_an_id_takes_the_newest_pin(api):
    ids = [api("sendMessage", text=text)["message_id"] for text in "abc"]
    for message_id in ids:
        api("pinChatMessage", message_id=message_id)
    api("deleteMessage", message_id=ids[2])
    assert api("unpinChatMessage") is True
    assert ids[0] in api.chat.pinned and ids[1] not in api.chat.pinned


def test_a_tap_is_answered_once(api):
    tap = api.owner.tap(api.chat, api("sendMessage", text="x", reply_markup=keyboard(callback_data="go")), "Go")
    answers = [api("answerCallbackQuery", callback_query_id=tap, text=text) for text in ("first", "second")]
    assert (answers, api.bot.taps[tap]["text"]) == ([True, f"400 Bad Request: {STALE_TAP}"], "first")


def test_rich_source_is_cut_in_silence(api):
    sent = api("sendRichMessage", rich_message={"markdown": "я" * 20_000})
    assert sent["rich_message"]["blocks"][0]["text"] == "я" * 17_500
