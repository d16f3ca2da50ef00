"""Polls, places, copies, reply keyboards and a draft's Stop, as the sandbox has them."""

import pytest

POLL = {"question": "Lunch?", "options": ["Soup", "Rice"]}
POINT = {"latitude": 1, "longitude": 2}


def test_what_telegram_refuses_is_refused_in_its_words(api):
    text, still = api("sendMessage", text="x")["message_id"], api("sendLocation", **POINT)["message_id"]
    closed = api("sendPoll", is_closed=True, **POLL)["message_id"]
    for method, params, words in [
        ("sendPoll", POLL | {"question": "q" * 301}, "poll question length must not exceed 300"),
        ("sendPoll", POLL | {"options": ["a"] * 13}, "poll can't have more than 12 options"),
        ("sendPoll", POLL | {"type": "quiz"}, "correct quiz option list must be non-empty"),
        ("sendPoll", POLL | {"type": "quiz", "correct_option_ids": [2]}, "wrong quiz correct_option_id"),
        ("sendPoll", POLL | {"media": {"type": "sticker"}}, "failed to parse InputPollMedia: invalid type specified"),
        ("stopPoll", {"message_id": text}, "message is not a poll"),
        ("stopPoll", {"message_id": closed}, "poll has already been closed"),
        ("sendLocation", {"longitude": 2}, "latitude is empty"),
        ("sendLocation", POINT | {"live_period": 30}, "wrong live location period specified"),
        ("sendVenue", POINT | {"latitude": 91}, "invalid location specified"),
        ("editMessageLiveLocation", POINT | {"message_id": still}, "message can't be edited"),
        ("sendContact", {"phone_number": "1"}, 'parameter "first_name" is required'),
        ("sendLivePhoto", {"live_photo": "https://example.org/a"}, "there is no photo in the request"),
        ("copyMessage", {"message_id": text}, 'parameter "from_chat_id" is required'),
    ]:
        assert api(method, **params) == f"400 Bad Request: {words}"


def test_an_anonymous_quiz_gives_only_its_tally_and_takes_one_vote(api):
    quiz = api("sendPoll", type="quiz", correct_option_id=0, **POLL)
    api.owner.vote(api.chat, quiz, 1)
    with pytest.raises(ValueError, match="no more votes"):
        api.owner.vote(api.chat, quiz, 0)
    [_, update] = api("getUpdates")
    assert [each["voter_count"] for each in update["poll"]["options"]] == [0, 1]


def test_a_reply_keyboard_sends_its_text_until_it_is_removed(api):
    api("sendMessage", text="Pick", reply_markup={"keyboard": [["**Tea**", {"text": "Coffee"}]]})
    assert api.owner.press(api.chat, "Tea")["text"] == "**Tea**"
    api("sendMessage", text="Done", reply_markup={"remove_keyboard": True})
    assert api.chat.reply_keyboard == []
