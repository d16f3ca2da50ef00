"""No sequence of proxied calls reaches another thread, whatever is stored, and across changes of leader."""

import copy
import json
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from bridge.leader.assembly import wire_features, wire_outbound
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.store import Store
from bridge.leader.wiring import ProfileSetup
from routing.methods import METHODS
from routing.stand_ins import FIRST_ID, file_id_for
from routing.targets import GroupTopics
from tests.leader.in_process import OWNER, Profile
from tests.leader.stock import Program, Telegram

POINT = {"latitude": 1, "longitude": 1}
URL = "https://example.org/a"
SECRET, FOLLOWERS = "the neighbour's secret", "the follower's words"
FILE_KINDS = ("photo", "document", "video", "animation", "audio", "voice", "video_note", "sticker")
KINDS = ("text", "poll", "location", "photo")
TAKEOVER = "takeover"


def calls_naming(message, file, thread):
    """A call of each queued method. Each is valid if those are the caller's, and of a kind that suits it."""
    here, photo = {"message_thread_id": thread}, {"type": "photo", "media": file}
    one, many = {"message_id": message}, {"message_ids": [message]}
    sends = {
        **{f"send{kind.title().replace('_', '')}": {kind: file if kind == "photo" else URL} for kind in FILE_KINDS},
        "sendMessage": {"text": "x", "reply_to_message_id": message},
        "sendRichMessage": {"rich_message": {"blocks": [{"type": "photo", "photo": photo}]}},
        "sendMediaGroup": {"media": [photo, {"type": "live_photo", "media": URL, "photo": file}]},
        "sendLivePhoto": {"live_photo": URL, "photo": file},
        "sendPoll": {"question": "?", "options": [{"text": "a", "media": photo}], "media": photo},
        "sendLocation": POINT,
        "sendVenue": POINT | {"title": "a", "address": "b"},
        "sendContact": {"phone_number": "1", "first_name": "a"},
        "sendDice": {},
        **dict.fromkeys(("copyMessage", "forwardMessage"), one | {"from_chat_id": OWNER}),
        **dict.fromkeys(("copyMessages", "forwardMessages"), many | {"from_chat_id": OWNER}),
        "editForumTopic": {"name": f"Renamed {message}"},
    }
    changes = {
        "editMessageText": one | {"text": "edited"},
        "editMessageCaption": one | {"caption": "edited"},
        "editMessageMedia": one | {"media": photo},
        "editMessageReplyMarkup": one | {"reply_markup": {"inline_keyboard": [[{"text": "a", "url": URL}]]}},
        "editMessageLiveLocation": one | {"latitude": 2, "longitude": 2},
        "setMessageReaction": one | {"reaction": [{"type": "emoji", "emoji": "👍"}]},
        **dict.fromkeys(("stopMessageLiveLocation", "stopPoll", "pinChatMessage", "unpinChatMessage"), one),
        "deleteMessage": one,
        "deleteMessages": many,
    }
    return {method: params | here for method, params in (sends | changes).items()}


QUEUED = list(calls_naming(1, "", 1))


class World:
    """Two programs have each sent one message of each kind at once, and had one of each kind stored."""

    def __init__(self, folder):
        self.folder, self.profile = folder, Profile(folder)
        self.profile.store.run("PRAGMA synchronous = OFF")
        self.telegram = Telegram(self.profile)
        self.own, self.neighbour = Program(self.telegram, "own"), Program(self.telegram, "neighbour")
        self.sent = {
            self.own: self._populate(self.own, FOLLOWERS),
            self.neighbour: self._populate(self.neighbour, SECRET),
        }
        self.telegram.take_all(self.neighbour.seat)

    def _populate(self, program, words):
        calls = {
            "text": ("sendMessage", {"text": words}),
            "poll": ("sendPoll", {"question": words, "options": ["a"], "is_anonymous": False}),
            "location": ("sendLocation", POINT | {"live_period": 600}),
            "photo": ("sendPhoto", {"photo": URL, "caption": words}),
        }
        return {
            (kind, is_stored): program.call(method, is_busy=is_stored, **params)
            for is_stored in (False, True)
            for kind, (method, params) in calls.items()
        }

    def take_over(self):
        """All that a new leader has is the file."""
        profile, setup = self.profile, self.profile.wiring.get(ProfileSetup)
        profile.store.close()
        profile.store = Store(self.folder / "default.db", profile.clock)
        diagnostics = Diagnostics("default")
        diagnostics.report_poll(None)
        outbound = wire_outbound(profile.store, diagnostics, GroupTopics(), profile.signals.append)
        profile.wiring = wire_features(outbound, setup)
        profile.wiring.get(OperationSender).recover()

    def outside(self):
        chat = self.telegram.chat
        messages = {
            key: each for key, each in chat.messages.items() if each.get("message_thread_id") != self.own.thread
        }
        marks = [key for key in (*chat.pinned, *chat.reactions) if key in messages]
        return copy.deepcopy((messages, marks, chat.topics[self.neighbour.thread]))

    def attempt(self, method, kind, is_stand_in, foreign, is_busy, as_guest):
        """`foreign` says which of the ids in the call is the neighbour's."""

        def owner_of(part):
            return self.neighbour if foreign == part else self.own

        message = self.sent[owner_of("message")][kind, is_stand_in]["message_id"]
        file = self.sent[owner_of("file")]["photo", is_stand_in]["photo"][0]["file_id"]
        params = calls_naming(message, file, owner_of("thread").thread)[method]
        pending = self.own.begin(method, as_guest=as_guest, **params)
        if is_busy and not pending.answers:
            with self.profile.store.transaction():
                pending.reply.on_give_up()
        if not pending.answers:
            self.telegram.take_all(self.own.seat)
        [answer] = pending.answers
        assert SECRET not in json.dumps(answer) and not (as_guest and FOLLOWERS in json.dumps(answer))
        if foreign == "file" and file in json.dumps(params):
            assert answer["error_code"] == 403
        return answer["ok"]


def suited_kind(method):
    kinds = {"Poll": "poll", "Location": "location", "Caption": "photo", "Media": "photo"}
    return next((kind for ending, kind in kinds.items() if method.endswith(ending)), "text")


def each_method(foreign, *, is_stand_in, as_guest=False):
    return [(method, suited_kind(method), is_stand_in, foreign, False, as_guest) for method in QUEUED]


steps = st.just(TAKEOVER) | st.tuples(
    st.sampled_from(QUEUED),
    st.sampled_from(KINDS),
    st.booleans(),
    st.sampled_from([None, "message", "file", "thread"]),
    st.booleans(),
    st.booleans(),
)


@settings(max_examples=6, deadline=None)
@example([TAKEOVER, *(step for part in ("message", "file", "thread") for step in each_method(part, is_stand_in=True))])
@example([*each_method(None, is_stand_in=True, as_guest=True), *each_method("message", is_stand_in=False)])
@given(st.lists(steps, min_size=10, max_size=30))
def test_nothing_outside_the_thread_is_changed_or_shown_and_votes_stay_with_their_poll(sequence):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        before = world.outside()
        for step in sequence:
            world.take_over() if step == TAKEOVER else world.attempt(*step)
        world.telegram.take_all(world.own.seat)
        assert world.outside() == before

        for poll in (each for each in world.neighbour.shown() if "poll" in each):
            world.telegram.owner.vote(world.telegram.chat, poll, 0)
        votes = [update["poll_answer"]["poll_id"] for update in world.neighbour.updates() if "poll_answer" in update]
        assert votes == [world.sent[world.neighbour]["poll", is_stored]["poll"]["id"] for is_stored in (False, True)]
        assert not any("poll_answer" in update or SECRET in json.dumps(update) for update in world.own.updates())
        world.profile.store.close()


def test_those_calls_cover_every_queued_method_and_succeed_on_its_own_stand_ins_after_a_takeover(tmp_path):
    assert set(QUEUED) == {method.name for method in METHODS.values() if method.effect.is_queued}
    world = World(tmp_path)
    photo = world.sent[world.own]["photo", True]
    assert photo["message_id"] > FIRST_ID and photo["photo"][0]["file_id"] == file_id_for(photo["message_id"])
    world.take_over()
    assert [step[0] for step in each_method(None, is_stand_in=True) if not world.attempt(*step)] == []
