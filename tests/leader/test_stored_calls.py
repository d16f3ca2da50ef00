"""Calls that are answered before they are sent: stand-in ids, and edits that merge."""

from contextlib import closing
from types import SimpleNamespace

import aiogram.types
import pytest
import telegram as ptb
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.leader.outbound.operations import OperationSender
from routing.calls import Rejected, Throttled, Unknown
from routing.stand_ins import FIRST_ID
from tests.leader.in_process import Profile
from tests.leader.stock import Program, Telegram

PHOTO = "https://example.invalid/a.png"


def buttons(label):
    return {"inline_keyboard": [[{"text": label, "callback_data": label}]]}


def test_a_stored_send_is_known_by_its_stand_in_in_edits_replies_and_taps(chat, bot):
    stored = bot.call("sendMessage", is_busy=True, text="<b>One</b>", parse_mode="HTML", reply_markup=buttons("Go"))
    stand_in = stored["message_id"]
    assert stand_in >= FIRST_ID and stored["text"] == "One" and not bot.shown()

    reply = bot.call("sendMessage", text="Two", reply_to_message_id=stand_in)
    edited = bot.call("editMessageText", message_id=stand_in, text="One!", reply_markup=buttons("Go"))
    first, _ = bot.shown()
    chat.owner.tap(chat.chat, first, "Go")
    chat.owner.say(chat.chat, "Why?", bot.thread, reply_to=first["message_id"])
    tap, answer = bot.updates()

    seen = [reply["reply_to_message"], edited, tap["callback_query"]["message"], answer["message"]["reply_to_message"]]
    assert [each["message_id"] for each in seen] == [stand_in] * 4 and bot.texts() == ["One!", "Two"]


def test_a_stored_file_can_be_sent_again_by_its_stand_in(chat, bot):
    album = bot.call("sendMediaGroup", is_busy=True, media=[{"type": "photo", "media": PHOTO}] * 2)
    bot.call("sendPhoto", photo=album[1]["photo"][-1]["file_id"])
    _, second, again = bot.shown()
    assert again["photo"] == second["photo"]


@pytest.mark.parametrize("kind", ["photo", "document", "video", "animation", "audio", "voice", "video_note", "sticker"])
def test_libraries_can_read_the_answer_to_a_stored_file(bot, kind):
    message = bot.call(f"send{kind.replace('_', '')}", is_busy=True, **{kind: PHOTO})
    assert getattr(aiogram.types.Message(**message), kind) and getattr(ptb.Message.de_json(message), kind)


@pytest.mark.parametrize("params", [{}, {"text": "x" * 4097}, {"text": "a < b", "parse_mode": "HTML"}])
def test_a_send_that_telegram_would_refuse_is_refused_in_its_words_and_not_stored(chat, bot, params):
    assert bot.attempt("sendMessage", is_busy=True, **params) == bot.attempt("sendMessage", **params) | {
        "reason": "invalid-view"
    }
    assert len(chat.calls) == 1


def test_markdown_that_is_refused_later_goes_as_plain_text(chat, bot):
    bot.call("sendMessage", is_busy=True, text="snake_case", parse_mode="Markdown")
    outcomes = iter([Rejected(400, "Bad Request: can't parse entities: no end")])
    bot.profile.wiring.get(OperationSender).advance(bot.seat, SimpleNamespace(call=lambda _: next(outcomes)))
    chat.take_all(bot.seat)
    assert bot.texts() == ["snake_case"]


@pytest.mark.parametrize("outcome", [Rejected(400, "Bad Request: BUTTON_DATA_INVALID"), Unknown("a reset")])
def test_a_later_failure_is_told_to_the_thread_and_resend_keeps_the_stand_in(chat, bot, outcome):
    stand_in = bot.call("sendMessage", is_busy=True, text="One")["message_id"]
    bot.profile.wiring.get(OperationSender).advance(bot.seat, SimpleNamespace(call=lambda _: outcome))
    assert "reply_to_message" not in bot.call("sendMessage", text="Two", reply_to_message_id=stand_in)
    assert "not found" in bot.attempt("deleteMessage", message_id=stand_in)["description"]

    chat.owner.tap(chat.chat, bot.shown()[0], "Resend")
    bot.call("editMessageText", message_id=stand_in, text="One!")

    assert bot.texts()[1:] == ["Two", "One!"]


def test_a_call_that_comes_back_unsent_after_its_time_is_stored(profile, chat, bot):
    pending = bot.begin("sendMessage", text="One")

    def throttled_late(_):
        with profile.store.transaction():
            pending.reply.on_give_up()
        return Throttled(60)

    profile.wiring.get(OperationSender).advance(bot.seat, SimpleNamespace(call=throttled_late))
    profile.wait(1)

    assert pending.answers[0]["result"]["message_id"] >= FIRST_ID


def test_a_series_of_edits_merges_and_holds_up_no_send_but_its_last_is_not_kept_waiting(profile, chat, bot):
    message_id = bot.call("sendMessage", text="0")["message_id"]
    for step in range(1, 9):
        assert bot.call("editMessageText", message_id=message_id, text=str(step))["text"] == str(step)
    bot.call("editMessageReplyMarkup", message_id=message_id, reply_markup=buttons("Done"))
    bot.call("sendMessage", text="The answer")
    assert bot.texts() == ["1", "The answer"]

    profile.wait(11)
    chat.take_all(bot.seat, background=False)

    assert bot.texts() == ["8", "The answer"] and bot.shown()[0]["reply_markup"] == buttons("Done")
    assert len(chat.calls) == 4


def test_an_edit_that_answers_a_tap_goes_at_once(profile, chat, bot):
    message_id = bot.call("sendMessage", text="Menu", reply_markup=buttons("Next"))["message_id"]
    for page in "123":
        profile.clock.now += 1
        chat.owner.tap(chat.chat, bot.shown()[0], "Next")
        profile.clock.now += 0.1
        bot.call("editMessageText", message_id=message_id, text=page, reply_markup=buttons("Next"))
        assert bot.texts() == [page]


def test_an_edit_in_flight_that_was_overtaken_is_not_tried_again(profile, chat, bot):
    message_id = bot.call("sendMessage", text="0")["message_id"]
    for text in "12":
        bot.call("editMessageText", message_id=message_id, text=text)

    def overtaken(_):
        bot.call("editMessageText", message_id=message_id, text="3")
        assert profile.store.operations.is_sending_superseded_edit(bot.seat)
        return Throttled(1)

    profile.wiring.get(OperationSender).advance(bot.seat, SimpleNamespace(call=overtaken), is_background=True)
    chat.take_all(bot.seat)

    assert [each.params["text"] for each in chat.calls] == ["0", "1", "3"]


ACTS = st.sampled_from(["send", "edit", "edit", "buttons", "delete", "telegram", "answers only", "wait"])


@settings(max_examples=20)
@given(st.lists(st.tuples(ACTS, st.integers(0, 5), st.booleans()), max_size=25))
def test_however_busy_the_chat_it_ends_as_if_every_call_had_gone_at_once(tmp_path_factory, steps):
    profile = Profile(tmp_path_factory.mktemp("profile"))
    bot, wanted = Program(chat := Telegram(profile), "bot"), {}
    with closing(profile.store):
        for number, (act, which, is_busy) in enumerate(steps):
            text, chosen = str(number), [*wanted][which % len(wanted)] if wanted else None
            if act == "send":
                wanted[bot.call("sendMessage", is_busy=is_busy, text=text)["message_id"]] = (text, None)
            elif act == "edit" and chosen:
                bot.call("editMessageText", is_busy=is_busy, message_id=chosen, text=text)
                wanted[chosen] = (text, None)
            elif act == "buttons" and chosen:
                bot.call("editMessageReplyMarkup", is_busy=is_busy, message_id=chosen, reply_markup=buttons(text))
                wanted[chosen] = (wanted[chosen][0], buttons(text))
            elif act == "delete" and chosen:
                bot.call("deleteMessage", is_busy=is_busy, message_id=chosen)
                del wanted[chosen]
            elif act == "wait":
                profile.wait(11)
            else:
                chat.take_all(bot.seat, background=act == "telegram")
        chat.take_all(bot.seat)
    assert [(each["text"], each.get("reply_markup")) for each in bot.shown()] == list(wanted.values())
