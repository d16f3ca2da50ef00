"""Polls, places, copies, renaming, a draft's Stop and local answers, as a program and its guests meet them."""

import pytest

from bridge.leader.diagnostics import DROPPED_NAMES_KEPT, Diagnostics
from bridge.leader.inbound.router import UNCLAIMED_SECONDS, Router
from bridge.leader.messages import ShowStatus
from bridge.sandbox.chats import Chat
from bridge.sandbox.people import Person
from routing.stand_ins import FIRST_ID
from routing.targets import Target
from tests.leader.in_process import OWNER
from tests.leader.stock import Program, Telegram

POLL = {"question": "Lunch?", "options": ["Soup", {"text": "Rice"}], "is_anonymous": False}
POINT = {"latitude": 51.5, "longitude": -0.1}
GROUP = -(10**12) - 5


@pytest.fixture
def telegram(profile):
    return Telegram(profile)


@pytest.fixture
def program(telegram):
    return Program(telegram, "program")


def news(program):
    return [(kind, body) for update in program.updates() for kind, body in update.items() if kind != "update_id"]


@pytest.mark.parametrize("is_busy", [False, True])
def test_votes_reach_the_sender_of_the_poll_under_the_id_that_it_was_given(telegram, program, is_busy):
    neighbour, sent = Program(telegram, "neighbour"), program.call("sendPoll", is_busy=is_busy, **POLL)
    telegram.take_all(program.seat)
    telegram.owner.vote(telegram.chat, program.shown()[0], 1)
    Person(99, "Stranger").vote(telegram.chat, program.shown()[0], 0)
    closed = program.call("stopPoll", message_id=sent["message_id"])

    heard, poll_id = news(program), sent["poll"]["id"]
    assert [(body["poll_id"], body["user"]["id"]) for kind, body in heard if kind == "poll_answer"] == [
        (poll_id, OWNER)
    ]
    assert {body["id"] for kind, body in heard if kind == "poll"} == {poll_id} == {closed["id"]}
    assert (sent["message_id"] > FIRST_ID, closed["total_voter_count"], news(neighbour)) == (is_busy, 2, [])


def test_a_vote_that_overtakes_its_poll_waits_for_it_and_one_for_no_poll_is_dropped(profile, telegram, program):
    for poll_id in ("early", "unknown"):
        telegram.bot.updates.push("poll_answer", {"poll_id": poll_id, "user": telegram.owner.user, "option_ids": [0]})
    profile.store.ownership.add_poll(program.seat, OWNER, {"message_id": 5, "poll": {"id": "early"}})
    profile.wiring.get(Router).retry_unclaimed()
    assert [body["poll_id"] for _, body in news(program)] == ["early"]
    profile.clock.now += UNCLAIMED_SECONDS
    profile.wiring.get(Router).retry_unclaimed()
    assert (news(program), profile.store.value("SELECT count(*) FROM offers")) == ([], 0)


@pytest.mark.parametrize(("room", "heard"), [("group", ["poll_answer"]), ("whole-group", ["poll_answer", "poll"] * 2)])
def test_in_a_group_only_a_whole_group_key_hears_other_members_votes(profile, telegram, room, heard):
    group = Chat({"id": GROUP, "type": "supergroup", "title": "Team", "is_forum": True}, [telegram.bot])
    profile.store.bot.set_group(GROUP, "Team", is_forum=True)
    program = Program(telegram, "program", room=room)
    if room == "group":
        with group.lock:
            profile.store.seats.bind_thread(program.seat, Target(GROUP, group.open_topic(telegram.bot.user, "a")), "a")
    sent = program.call("sendPoll", **POLL)
    for voter in (telegram.owner, Person(99, "Member")):
        voter.vote(group, sent, 0)
    assert [kind for kind, _ in news(program)] == heard
    assert program.attempt("sendPoll", allow_adding_options=True, **POLL)["ok"] == (room == "whole-group")
    assert program.attempt("editForumTopic", name="Mine")["ok"] == (room == "group")
    assert program.call("getChat")["title"] == "Team"


def test_a_guest_reads_no_votes_and_copies_only_what_it_wrote(telegram, program):
    poll, followers = program.call("sendPoll", as_guest=True, **POLL), program.call("sendMessage", text="private")
    owners = telegram.owner.say(telegram.chat, "private", program.thread)
    telegram.owner.vote(telegram.chat, poll, 1)
    assert [kind for kind, _ in news(program)] == ["message"]
    for message in (followers, owners):
        for method in ("forwardMessage", "copyMessage"):
            assert program.attempt(method, as_guest=True, message_id=message["message_id"])["error_code"] == 403
    forwarded = program.call("forwardMessage", as_guest=True, message_id=poll["message_id"])["poll"]
    for shown in (forwarded, program.call("stopPoll", as_guest=True, message_id=poll["message_id"])):
        assert [shown["total_voter_count"], *(each["voter_count"] for each in shown["options"])] == [0, 0, 0]
    assert program.attempt("editForumTopic", as_guest=True, name="Mine")["error_code"] == 403


def test_copies_and_forwards_take_stand_in_ids_and_land_in_its_own_thread(telegram, program):
    received = telegram.owner.say(telegram.chat, "first", program.thread)["message_id"]
    stored = program.call("sendMessage", text="second", is_busy=True)["message_id"]
    copy = program.call("copyMessage", from_chat_id=OWNER, message_id=stored, is_busy=True)["message_id"]
    assert len(program.call("forwardMessages", from_chat_id=OWNER, message_ids=[received, copy])) == 2
    program.call("editMessageText", message_id=copy, text="edited")
    assert program.texts() == ["second", "edited", "first", "second"]


def test_a_live_location_shows_its_newest_position_before_it_stops(telegram, program):
    sent = program.call("sendLocation", live_period=600, **POINT)["message_id"]
    for latitude in range(5):
        program.call("editMessageLiveLocation", message_id=sent, latitude=latitude, longitude=0)
    assert program.call("stopMessageLiveLocation", message_id=sent)["location"] == {"latitude": 4, "longitude": 0}
    assert [call.params["latitude"] for call in telegram.calls if call.method.startswith("edit")] == [0, 4]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("sendPoll", POLL),
        ("sendPoll", POLL | {"type": "quiz", "correct_option_id": 1, "explanation": "It is warm"}),
        ("sendLocation", POINT | {"live_period": 600, "heading": 90}),
        ("sendVenue", POINT | {"title": "Café", "address": "1 High St", "foursquare_id": "4"}),
        ("sendContact", {"phone_number": "+1", "first_name": "Ann", "vcard": "card"}),
        ("sendLivePhoto", {"live_photo": "https://example.org/a.mp4", "photo": "https://example.org/a.jpg"}),
    ],
)
def test_what_is_predicted_for_a_stored_send_is_what_libraries_and_telegram_have(program, method, params):
    predicted, real = program.call(method, is_busy=True, **params), program.call(method, **params)
    for message in (predicted, real):
        pytest.importorskip("aiogram.types").Message.model_validate(message)
        pytest.importorskip("telegram").Message.de_json(message, None)
        message.get("poll", {}).pop("id", None)
    for kind in ("poll", "location", "venue", "contact"):
        assert predicted.get(kind) == real.get(kind)
    if method == "sendLivePhoto":
        assert program.call(method, **params | {"live_photo": predicted["live_photo"]["file_id"]})


def test_it_renames_its_own_topic_but_not_to_another_threads_name(profile, telegram, program):
    neighbour = Program(telegram, "neighbour")
    assert program.call("editForumTopic", name="One") is True
    assert program.call("editForumTopic", message_thread_id=program.thread, name="Two", is_busy=True) is True
    telegram.take_all(program.seat)
    assert (
        telegram.chat.topics[program.thread].name == profile.store.seats.thread_titles(OWNER)[program.thread] == "Two"
    )
    for params in (
        {"name": " Neighbour"},
        {"name": "Threadline"},
        {"name": "x", "message_thread_id": neighbour.thread},
    ):
        assert program.attempt("editForumTopic", **params)["error_code"] == 403


def test_a_drafts_stop_reaches_its_follower_and_wakes_no_agent(profile, telegram, program):
    def show_draft(**role):
        program.begin("sendMessageDraft", draft_id=3, text="…", can_stop=True, **role)
        shown = [signal for signal in profile.signals if isinstance(signal, ShowStatus)][-1]
        telegram.call(shown.status.call.with_params(chat_id=OWNER, message_thread_id=program.thread))

    show_draft(as_guest=True)
    assert telegram.chat.stoppable_drafts == {}
    show_draft()
    telegram.owner.stop_draft(telegram.chat, program.thread)
    assert news(program) == [("stopped_message_generation", {"chat": telegram.chat.info, "draft_id": 3})]

    poll = program.call("sendPoll", **POLL)
    show_draft()
    profile.store.agents.add(program.seat, "", "claude", "shop", "", has_started=True)
    telegram.owner.stop_draft(telegram.chat, program.thread)
    telegram.owner.vote(telegram.chat, poll, 0)
    assert profile.store.inbox.depth(program.seat) == 0


def test_getters_give_back_what_that_follower_set_and_telegram_hears_nothing(telegram, program):
    neighbour, types = Program(telegram, "neighbour"), pytest.importorskip("aiogram.types")
    button = {"type": "web_app", "text": "Open", "web_app": {"url": "https://example.org"}}
    program.call("setMyDescription", description="Mine")
    program.call("setMyDescription", description="Meins", language_code="de")
    program.call("setMyDescription", description="A guest's", as_guest=True)
    program.call("setChatMenuButton", menu_button=button)
    program.call("setMyDefaultAdministratorRights", rights={"can_pin_messages": True})

    described = [program.call("getMyDescription", language_code=each)["description"] for each in ("", "de", "fr")]
    assert described == ["Mine", "Meins", "Mine"]
    assert neighbour.call("getMyDescription") == program.call("getMyDescription", as_guest=True) == {"description": ""}
    assert (program.call("getChatMenuButton", chat_id=OWNER), program.call("getMyName")) == (button, {"name": "Test"})
    assert types.ChatAdministratorRights(**program.call("getMyDefaultAdministratorRights")).can_pin_messages
    assert types.ChatFullInfo(**program.call("getChat", chat_id=OWNER)).first_name == "Owner"
    assert pytest.importorskip("telegram").ChatFullInfo.de_json(program.call("getChat"), None).id == OWNER
    for user_id in (OWNER, telegram.bot.id):
        assert types.ChatMemberMember(**program.call("getChatMember", user_id=user_id)).user.id == user_id
    assert program.attempt("getChatMember", user_id=99)["error_code"] == 403
    assert program.call("setWebhook", url="") is True and telegram.calls == []


def test_dropped_parameters_are_counted_within_a_bound(profile, program):
    for _ in range(2):
        program.call("sendMessage", text="x", stray=1, **{"123:a secret": 1})
    diagnostics = profile.wiring.get(Diagnostics)
    counted = {each["parameter"]: each["calls"] for each in diagnostics.snapshot()["dropped_parameters"]}
    assert counted == {"stray": 2, "(other)": 2}
    program.call("getMe", **{f"{name}{number}": 1 for name in "abc" for number in range(100)})
    assert (len(diagnostics.dropped), diagnostics.dropped.total()) == (DROPPED_NAMES_KEPT + 1, 304)
