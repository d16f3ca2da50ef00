"""What becomes of a call that has been answered already, when Telegram or the thread is not as was predicted."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from bridge.config import ProfileConfig
from bridge.leader.outbound.operations import OperationSender
from bridge.protocol import methods
from bridge.sandbox.chats import Chat
from routing.calls import Rejected, Throttled, Upload
from routing.methods import build_call
from routing.targets import Target
from tests.leader.in_process import OWNER
from tests.leader.stock import Program
from tests.leader.test_stored_calls import PHOTO, buttons

GROUP = -1_000_000_000_001


def answer_next(bot, outcome):
    return bot.profile.wiring.get(OperationSender).advance(bot.seat, SimpleNamespace(call=lambda _: outcome))


def streamed(bot, *texts, **params):
    """A message whose last edit has been answered, and has yet to be sent."""
    message_id = bot.call("sendMessage", text="0")["message_id"]
    for text in ("1", *texts):
        bot.call("editMessageText", message_id=message_id, text=text, **params)
    return message_id


def test_a_call_is_answered_well_before_apprise_gives_up_at_four_seconds():
    assert ProfileConfig().raw_call_wait <= 3


@pytest.mark.parametrize("method", ["sendMediaGroup", "editMessageMedia"])
def test_a_call_without_its_media_is_refused_and_not_stored(bot, method):
    message_id = bot.call("sendPhoto", photo=PHOTO)["message_id"]
    assert bot.attempt(method, is_busy=True, message_id=message_id).get("error_code") == 400


def test_a_method_that_the_server_lacks_does_not_block_the_thread(profile, bot):
    bot.call("sendLivePhoto", is_busy=True, live_photo=PHOTO, photo=PHOTO)
    assert not answer_next(bot, Rejected(404, "Not Found")).bars_the_chat
    assert profile.has_said("was not delivered")


def test_a_closed_topic_does_not_block_a_whole_group_keys_other_topics(profile, chat):
    Chat({"id": GROUP, "type": "supergroup", "title": "Team", "is_forum": True}, [chat.bot])
    profile.store.bot.set_group(GROUP, "Team", is_forum=True)
    bot = Program(chat, "bot", room="whole-group")
    bot.call("sendMessage", is_busy=True, message_thread_id=500, text="One")
    assert not answer_next(bot, Rejected(400, "Bad Request: TOPIC_CLOSED")).bars_the_chat
    assert profile.has_said("was not delivered") and not profile.has_said("One")


def test_a_change_in_a_group_that_has_since_moved_does_not_block_the_thread(profile, bot):
    bot.call("deleteMessage", is_busy=True, message_id=bot.call("sendMessage", text="One")["message_id"])
    answer_next(bot, Rejected(400, "Bad Request: group chat was upgraded to a supergroup chat", GROUP))
    assert [op.kind for op in profile.store.operations.at_seat(bot.seat)] == ["post"]


def test_a_stored_send_waits_while_the_bot_is_blocked(chat, bot):
    bot.call("sendMessage", is_busy=True, text="One")
    assert answer_next(bot, Rejected(403, "Forbidden: bot was blocked by the user")).bars_the_chat
    chat.take_all(bot.seat)
    assert bot.texts() == ["One"]


def test_a_stored_forward_of_a_message_that_has_gone_is_told_of(profile, bot):
    bot.call("forwardMessage", is_busy=True, message_id=bot.call("sendMessage", text="One")["message_id"])
    answer_next(bot, Rejected(400, "Bad Request: MESSAGE_ID_INVALID"))
    assert profile.has_said("was not delivered")


def test_a_stored_reply_outlives_the_message_that_it_answers(chat, bot):
    anchor = bot.call("sendMessage", text="One")["message_id"]
    bot.call("deleteMessage", is_busy=True, message_id=anchor)
    bot.call("sendMessage", is_busy=True, text="Two", reply_to_message_id=anchor)
    chat.take_all(bot.seat)
    assert bot.texts() == ["Two"]


def test_an_albums_markdown_that_is_refused_later_goes_as_plain_text(chat, bot):
    photo = {"type": "photo", "media": PHOTO, "caption": "snake_case", "parse_mode": "Markdown"}
    bot.call("sendMediaGroup", is_busy=True, media=[photo] * 2)
    answer_next(bot, Rejected(400, "Bad Request: can't parse entities: no end"))
    chat.take_all(bot.seat)
    assert [each.get("caption") for each in bot.shown()] == ["snake_case"] * 2


@pytest.mark.parametrize("is_sent", [False, True])
@pytest.mark.parametrize("had_thread", [False, True])
def test_a_send_that_was_stored_before_its_thread_opened_can_be_edited_and_answered(profile, chat, had_thread, is_sent):
    bot = Program(chat, "bot")
    if not had_thread:
        profile.store.seats.forget_threads()
    stand_in = bot.call("sendMessage", is_busy=True, text="One")["message_id"]
    with chat.bot.lock:
        bot.thread = chat.chat.open_topic(chat.bot.user, "bot")
    profile.store.seats.forget_threads()
    profile.store.seats.bind_thread(bot.seat, Target(OWNER, bot.thread), "bot")
    if is_sent:
        chat.take_all(bot.seat)
    bot.call("editMessageText", message_id=stand_in, text="One!", is_busy=not is_sent)
    reply = bot.call("sendMessage", text="Two", reply_to_message_id=stand_in)
    assert reply["reply_to_message"]["text"] == "One!"


def test_a_guest_cannot_guess_its_way_to_a_file_that_another_key_stored(profile, chat, bot):
    file_id = bot.call("sendPhoto", is_busy=True, as_guest=True, photo=PHOTO)["photo"][0]["file_id"]
    assert bot.attempt("sendPhoto", as_guest=True, photo=file_id)["ok"]
    bot.key = profile.send(None, methods.Attach("bot"))[0]["result"]["key"]
    assert bot.attempt("sendPhoto", as_guest=True, photo=file_id).get("error_code") == 403
    assert bot.attempt("sendPhoto", photo=file_id)["ok"]


@pytest.mark.parametrize("is_busy", [False, True])
def test_the_file_of_a_stored_edit_is_the_new_one(chat, bot, is_busy):
    message_id = bot.call("sendPhoto", is_busy=is_busy, photo=PHOTO)["message_id"]
    media = {"type": "photo", "media": "https://example.invalid/b.png"}
    edited = bot.call("editMessageMedia", is_busy=True, message_id=message_id, media=media)
    reply = bot.call("sendPhoto", photo=edited["photo"][-1]["file_id"], reply_to_message_id=message_id)
    assert reply["photo"] == bot.shown()[0]["photo"]
    assert edited["message_id"] == reply["reply_to_message"]["message_id"] == message_id


@pytest.mark.parametrize("method", ["copyMessage", "forwardMessage"])
def test_a_copy_has_the_words_of_the_last_edit(chat, bot, method):
    bot.call(method, message_id=streamed(bot, "2"))
    chat.take_all(bot.seat)
    assert bot.texts() == ["2", "2"]


@pytest.mark.parametrize("method", ["editMessageCaption", "editMessageReplyMarkup"])
def test_a_change_that_is_refused_does_not_take_the_last_edit_with_it(profile, chat, bot, method):
    message_id = streamed(bot, "2")
    profile.store.ownership.add_tap(bot.seat, "tap")
    assert not bot.attempt(method, message_id=message_id, reply_markup=buttons("x" * 65))["ok"]
    chat.take_all(bot.seat)
    assert bot.texts() == ["2"]


def test_an_edit_in_flight_that_comes_back_unsent_still_goes_before_a_copy(profile, chat, bot):
    message_id = streamed(bot, "2")

    def overtaken(_):
        bot.begin("copyMessage", message_id=message_id)
        return Throttled(1)

    profile.wiring.get(OperationSender).advance(bot.seat, SimpleNamespace(call=overtaken), is_background=True)
    chat.take_all(bot.seat)
    assert bot.texts() == ["2", "2"]


def test_a_program_that_streams_markdown_hears_when_it_has_grown_too_long(chat, bot):
    message_id = streamed(bot, "2", parse_mode="Markdown")
    answer = bot.attempt("editMessageText", message_id=message_id, text="x" * 4097, parse_mode="Markdown")
    chat.take_all(bot.seat)
    assert not answer["ok"] and bot.texts() == ["2"]


def test_a_program_that_tries_the_text_and_then_the_caption_hears_of_each_refusal(chat, bot):
    message_id = bot.call("sendPhoto", photo=PHOTO)["message_id"]
    for words in "123":
        if not bot.attempt("editMessageText", message_id=message_id, text=words)["ok"]:
            bot.call("editMessageCaption", message_id=message_id, caption=words)
    chat.take_all(bot.seat)
    assert [each.get("caption") for each in bot.shown()] == ["3"]


def test_an_edit_in_a_series_keeps_its_upload(profile, bot):
    (file := profile.spool / "upload").write_bytes(b"x")
    rich = {
        "markdown": "![](tg://photo?id=a)",
        "media": [{"id": "a", "media": {"type": "photo", "media": "attach://a"}}],
    }
    params = {"message_id": streamed(bot, "2"), "rich_message": rich}
    profile.request(bot.key, build_call("editMessageText", params, {"a": Upload(str(file), "a.png", 1)}))
    file.unlink(missing_ok=True)  # As the HTTP server does when the request ends.
    assert [Path(each).exists() for each in profile.store.operations.upload_paths()] == [True]
