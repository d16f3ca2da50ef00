"""Messages typed in All: their copy in the follower's thread, and which of the app's topics are cleared away."""

from itertools import count

import msgspec
import pytest

from bridge.leader.features.app_topics import READING_SECONDS, ROUTED_SECONDS
from bridge.leader.features.forwarding import PATIENCE_SECONDS
from bridge.leader.hooks import ProfileStarted, RestoringBackup
from bridge.leader.inbound.router import Router
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.registry import Registry
from bridge.leader.store.bot import PairingCode
from bridge.leader.store.credentials import digest
from bridge.protocol import methods
from bridge.protocol.views import Handle
from routing.calls import Accepted, Rejected, Unknown
from routing.targets import LEADER_SEAT, Target
from tests.leader.in_process import OWNER, THREAD

TOPIC = 900


class Phone:
    """Plays the owner's app and Telegram. `answers` holds the outcomes of the methods that are not to succeed."""

    def __init__(self, profile):
        self.profile, self.calls, self.answers, self._ids = profile, [], {}, count(100)
        profile.store.seats.bind_thread(LEADER_SEAT, Target(OWNER, 1), "Threadline")

    def poll(self, *updates):
        updates = [each | {"update_id": next(self._ids)} for each in updates]
        self.profile.wiring.get(Router).store_batch(self.profile.store.bot.poll_position()[0], updates)

    def write(self, kind="message", **content):
        message = {"message_id": next(self._ids), "date": int(self.profile.clock.now), "message_thread_id": TOPIC}
        message |= {"chat": {"id": OWNER}, "from": {"id": OWNER}} | content
        self.poll({kind: message})
        return message

    def type_in_all(self, text, *, is_name_implicit=True):
        self.write(forum_topic_created={"name": text, "is_name_implicit": is_name_implicit})
        return self.write(text=text)

    def tap(self, label):
        self.send()
        call, message = next(each for each in reversed(self.calls) if each[0].method == "sendMessage")
        [button] = (
            each for row in call.params["reply_markup"]["inline_keyboard"] for each in row if label in each["text"]
        )
        self.poll(
            {"callback_query": {"id": "1", "from": {"id": OWNER}, "message": message, "data": button["callback_data"]}}
        )

    def call(self, call):
        message = {"message_id": next(self._ids), "chat": {"id": OWNER}}
        self.calls.append((call, message | {"message_thread_id": call.params.get("message_thread_id")}))
        return self.answers.get(call.method, Accepted(self.calls[-1][1]))

    def send(self):
        sender = self.profile.wiring.get(OperationSender)
        for seat_id in (LEADER_SEAT, self.profile.seat):
            while sender.advance(seat_id, self) or sender.advance(seat_id, self, is_background=True):
                pass

    def wait(self, seconds, *, is_sending=True, is_polling=True):
        for step in (0, seconds, 5):
            self.profile.clock.now += step
            if is_polling:
                self.poll()
            if is_sending:
                self.send()
            self.profile.wait(0)

    def made(self, method):
        self.send()
        return [call.params for call, _ in self.calls if call.method == method]

    def inbox(self, kind="message"):
        return [each[kind] for each in self.profile.store.inbox.oldest(self.profile.seat, 100) if kind in each]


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
