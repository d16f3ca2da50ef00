"""Messages typed in All: their copy in the follower's thread, and which of the app's topics are cleared away."""

import msgspec
import pytest

from bridge.leader.features.app_topics import READING_SECONDS, ROUTED_SECONDS
from bridge.leader.features.forwarding import PATIENCE_SECONDS
from bridge.leader.hooks import ProfileStarted, RestoringBackup
from bridge.leader.registry import Registry
from bridge.leader.store.bot import PairingCode
from bridge.leader.store.credentials import digest
from bridge.protocol import methods
from bridge.protocol.views import Handle
from routing.calls import Rejected, Unknown
from tests.leader.in_process import OWNER, THREAD
from tests.leader.phone import TOPIC, Phone


@pytest.fixture
def phone(profile):
    return Phone(profile)


@pytest.mark.parametrize("choice", ["agent", "Discard"])
def test_a_topic_goes_once_its_message_has_been_dealt_with_and_not_before(phone, choice):
    phone.type_in_all("fix it")
    phone.wait(2 * READING_SECONDS)
    assert phone.made("deleteForumTopic") == []
    phone.tap(choice)
    phone.wait(ROUTED_SECONDS)
    phone.wait(READING_SECONDS)
    assert phone.made("deleteForumTopic") == [{"chat_id": OWNER, "message_thread_id": TOPIC}]
    assert phone.profile.store.app_topics.all() == []


def test_a_commands_answer_stays_for_its_reading_time_from_when_it_was_sent(phone):
    phone.type_in_all("/status")
    phone.wait(2 * READING_SECONDS, is_sending=False)
    phone.wait(READING_SECONDS - 30)
    assert phone.made("deleteForumTopic") == []
    phone.wait(30)
    assert len(phone.made("deleteForumTopic")) == 1


@pytest.mark.parametrize("is_deletion_queued", [False, True])
@pytest.mark.parametrize(
    "use",
    [
        lambda phone: phone.write(text="/help"),
        lambda phone: phone.write(forum_topic_edited={"name": "Mine"}),
        lambda phone: phone.write("edited_message", text="/help"),
        lambda phone: phone.profile.wiring.get(Registry).emit(RestoringBackup(())),
        lambda phone: phone.wait(25 * 3600, is_polling=False, is_sending=False),
    ],
    ids=["more", "renamed", "edited", "restored", "a day away"],
)
def test_a_topic_that_the_owner_may_have_used_is_kept(phone, use, is_deletion_queued):
    phone.type_in_all("/status")
    phone.send()
    if is_deletion_queued:
        phone.wait(READING_SECONDS, is_sending=False)
        assert phone.profile.outgoing() == [{"chat_id": OWNER, "message_thread_id": TOPIC}]
    use(phone)
    phone.wait(2 * READING_SECONDS)
    assert phone.made("deleteForumTopic") == []


def test_so_is_one_that_they_named(phone):
    phone.type_in_all("/status", is_name_implicit=False)
    phone.wait(2 * READING_SECONDS)
    assert phone.made("deleteForumTopic") == []


@pytest.mark.parametrize(("code", "deletions"), [("RIGHT", 1), ("WRONG", 0)])
def test_the_topic_of_the_command_that_paired_the_chat_goes_too(phone, code, deletions):
    bot = phone.profile.store.bot
    bot.set_owner(None, None)
    bot.set_pairing(PairingCode(digest("RIGHT"), "private", phone.profile.clock.now + 600, []))
    phone.type_in_all(f"/start {code}")
    bot.set_owner(OWNER, "Owner")
    phone.wait(2 * READING_SECONDS)
    assert len(phone.made("deleteForumTopic")) == deletions


def test_after_a_restart_a_deletion_waits_until_telegram_has_been_heard(phone):
    phone.type_in_all("/status")
    phone.send()
    phone.wait(READING_SECONDS, is_sending=False)
    phone.profile.clock.now += 3600
    phone.profile.wiring.get(Registry).emit(ProfileStarted())
    phone.wait(60, is_polling=False)
    assert phone.made("deleteForumTopic") == []
    phone.wait(0)
    assert len(phone.made("deleteForumTopic")) == 1


def test_the_follower_knows_a_message_and_its_edits_by_the_copy(phone):
    typed = phone.type_in_all("use MySQL")
    phone.tap("agent")
    phone.write("edited_message", message_id=typed["message_id"], text="use SQLite")
    phone.wait(0)
    phone.write("edited_message", message_id=typed["message_id"], text="use Postgres")
    [copy_id] = (message["message_id"] for call, message in phone.calls if call.method == "forwardMessage")
    heard = [*phone.inbox(), *phone.inbox("edited_message")]
    assert [(each["text"], each["message_id"], each["message_thread_id"]) for each in heard] == [
        ("use SQLite", copy_id, THREAD),
        ("use Postgres", copy_id, THREAD),
    ]


@pytest.mark.parametrize(
    "outcome", [Rejected(400, "Bad Request: message to forward not found"), Unknown("reset"), None]
)
def test_with_no_copy_the_prompt_still_arrives_once_and_its_topic_stays(phone, outcome):
    phone.answers["forwardMessage"] = outcome
    typed = phone.type_in_all("fix it")
    phone.tap("agent")
    phone.wait(PATIENCE_SECONDS, is_sending=outcome is not None)
    phone.answers.clear()
    phone.wait(2 * READING_SECONDS)
    assert [each["message_id"] for each in phone.inbox()] == [typed["message_id"]]
    assert (len(phone.made("forwardMessage")), phone.made("deleteForumTopic")) == (1, [])


def test_a_bot_whose_only_follower_is_in_the_group_says_so_once_for_an_album(phone):
    store = phone.profile.store
    store.bot.set_group(-5, "Lounge", is_forum=False)
    store.run("UPDATE seats SET room = 'whole-group' WHERE id = ?", phone.profile.seat)
    for _ in range(2):
        phone.write(document={"file_id": "f"}, media_group_id="1")
    assert [each["text"] for each in phone.made("sendMessage")] == [
        "Nobody reads this chat: agent works only in the group “Lounge”. Write there instead."
    ]


def test_a_topic_whose_message_was_turned_away_is_kept(phone):
    phone.profile.store.run("UPDATE seats SET room = 'whole-group' WHERE id = ?", phone.profile.seat)
    phone.type_in_all("a long brief")
    phone.wait(2 * READING_SECONDS)
    assert phone.made("deleteForumTopic") == []


def test_so_is_one_whose_message_had_not_been_routed_when_the_chat_was_unpaired(phone):
    phone.type_in_all("a long brief")
    phone.profile.send(None, methods.Unpair())
    phone.profile.store.bot.set_owner(OWNER, "Owner")
    phone.wait(2 * READING_SECONDS)
    assert phone.made("deleteForumTopic") == []


def test_a_view_that_waits_to_be_deleted_does_not_upset_the_clearing(phone):
    profile = phone.profile
    sent = profile.send(None, methods.SendView(text="Building"))
    phone.type_in_all("/status")
    phone.send()
    profile.send(None, methods.DeleteView(handle=msgspec.convert(msgspec.to_builtins(sent[0]["result"]), Handle)))
    phone.wait(READING_SECONDS, is_sending=False)
    assert len(phone.made("deleteForumTopic")) == 1
