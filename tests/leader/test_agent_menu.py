"""Starting an agent from the chat: /agent, a new topic, and what becomes of the messages."""

import pytest

from bridge.leader.features.app_topics import READING_SECONDS
from bridge.leader.inbound.router import Router
from bridge.leader.outbound.threads import Threads
from bridge.leader.restore import prepare_restored
from bridge.protocol import methods
from bridge.protocol.launching import Catalog, Ending, Phase, Project
from routing.commands import is_command
from routing.targets import Room, Target
from routing.words import words_of
from tests.leader.in_process import OWNER, THREAD, Profile
from tests.leader.phone import TOPIC, Phone

PHOTO = {"photo": [{"file_id": "p"}], "media_group_id": "1"}


class Owner(Phone):
    """It plays the launcher too."""

    def offer(self, *projects, agents=("claude", "codex"), key=None, problem=""):
        catalog = Catalog(tuple(Project(name, f"/code/{name}") for name in projects), agents, problem)
        self.profile.send(key, methods.OfferCatalog(catalog))

    def started(self):
        return [(each.name, each.agent, each.project, each.branch) for each in self.profile.store.agents.all()]

    @property
    def record_id(self):
        return self.profile.store.agents.get(self.newest.id).record_id

    @property
    def newest(self):
        return self.profile.store.seats.get(self.profile.store.agents.all()[-1].seat_id)

    def prompts(self, kind="message"):
        return [words_of(each) for each in self.inbox(kind, self.newest.id)]

    def succeed(self):
        self.profile.send(None, methods.ReportAgent(self.record_id, 0, Phase.READY))

    def fail(self):
        self.profile.send(None, methods.EndAgent(self.record_id, 0, Ending.FAILED_TO_START, "It is logged out."))


@pytest.fixture
def owner(profile):
    owner = Owner(profile)
    owner.offer("shop", "blog")
    return owner


def test_a_new_topic_becomes_the_thread_in_two_taps_and_the_next_time_in_one(owner):
    owner.type_in_all("fix the rounding")
    owner.tap("shop")
    question = owner.last()
    owner.tap("🆕 codex")
    assert (owner.newest.thread_id, owner.prompts()) == (TOPIC, ["fix the rounding"])
    owner.tap("🆕 claude", question)
    assert owner.started() == [("shop-codex", "codex", "/code/shop", "")]

    owner.succeed()
    owner.write(text="and the tax", message_thread_id=TOPIC + 1)
    owner.tap("codex in shop")
    assert owner.newest.name == "shop-codex-2" and "shop-codex works in the same folder" in owner.last()["text"]
    owner.wait(2 * READING_SECONDS)
    assert owner.made("editForumTopic") == [{"chat_id": OWNER, "message_thread_id": TOPIC, "name": "shop-codex"}]
    assert {call.method for call, _ in owner.calls} == {"sendMessage", "editMessageText", "editForumTopic"}


@pytest.mark.parametrize("thread", [THREAD, 1, None], ids=["an agent's", "the leader's", "All"])
def test_one_line_in_a_thread_makes_another_and_its_prompt_waits_for_no_call(owner, thread):
    marks = [{"type": "mention", "offset": 18, "length": 8}, {"type": "italic", "offset": 32, "length": 4}]
    typed = owner.write(text="/agent shop codex @fix-tax /new init.py", entities=marks, message_thread_id=thread)
    assert owner.started() == [("shop-fix-tax", "codex", "/code/shop", "fix-tax")]
    assert (owner.prompts(), owner.inbox(), owner.calls) == (["[Message]\n/new __init__.py"], [], [])
    [copy] = owner.made("forwardMessage")
    assert (copy["message_id"], copy["message_thread_id"]) == (typed["message_id"], owner.newest.thread_id)
    assert owner.last()["message_thread_id"] == (thread or 1) and "Its thread is shop-fix-tax" in owner.last()["text"]

    owner.write("edited_message", **typed | {"text": "/agent shop codex @fix-tax Round once", "entities": []})
    assert owner.prompts("edited_message") == ["Round once"] and len(owner.started()) == 1


@pytest.mark.parametrize(("thread", "captioned"), [(THREAD, 0), (TOPIC, 0), (TOPIC, 1)])
def test_an_album_goes_whole_to_the_agent_that_its_caption_starts(owner, thread, captioned):
    for part in range(3):
        caption = {"caption": "/agent blog claude why?"} if part == captioned else {}
        owner.write(message_thread_id=thread, **PHOTO, **caption)
        owner.send()
    assert [each.get("caption") for each in owner.inbox(seat_id=owner.newest.id) if each["photo"]] == [
        "why?" if part == captioned else None for part in range(3)
    ]
    assert owner.inbox() == [] and not any(map(owner.buttons, owner.shown.values()))


def test_all_that_waits_in_the_topic_goes_in_order_as_last_edited(owner):
    first = owner.type_in_all("use MySQL")
    owner.tap("shop")
    stale = owner.last()
    owner.write("edited_message", **first | {"text": "use SQLite"})
    owner.write(text="and be quick")
    owner.tap("🆕 claude", stale)
    assert owner.started() == []
    owner.write(text="/agent blog claude")
    assert owner.prompts() == ["use SQLite", "and be quick"]
    owner.send()
    assert not any(map(owner.buttons, owner.shown.values()))


def test_a_worktree_is_one_of_the_buttons_and_is_named_after_the_prompt(owner):
    owner.write(text="/agent shop Fix the café's rounding, please")
    owner.tap("🌿 claude")
    [(name, _, _, branch)] = owner.started()
    assert name == "shop-fix-the-cafe-s" and branch.startswith("fix-the-cafe-s-")
    owner.write(text="/agent")
    owner.tap("🌿 claude in a worktree of shop")
    assert owner.started()[1][3].startswith("claude-") and "same folder" not in owner.last()["text"]


def test_buttons_keep_their_meaning_among_hundreds_of_projects_that_change(owner):
    names = [f"project-{number}" for number in range(500)]
    owner.offer(*names)
    owner.write(text="/agent claude")
    owner.tap("All 500")
    owner.tap("More")
    assert all(len(data) <= 64 for data in owner.buttons().values()) and "17 to 32" in owner.last()["text"]
    owner.offer(*reversed(names[17:]))
    page = owner.last()
    owner.tap("project-16")
    assert owner.started() == []
    owner.tap("project-20", page)
    assert owner.started() == [("project-20-claude", "claude", "/code/project-20", "")]


def test_a_name_on_two_machines_is_asked_about_and_only_installed_agents_are_offered(owner):
    owner.offer("shop", agents=("pi",), key=owner.profile.send(None, methods.AddLauncherKey("nas"))[0]["result"])
    owner.write(text="/agent shop claude @x go")
    owner.tap("nas:shop")
    assert owner.last()["text"].startswith("claude is not installed on nas.")
    assert list(owner.buttons()) == ["🆕 pi", "Another project", "Discard"]
    owner.tap("pi")
    assert (owner.profile.store.agents.all()[0].launcher, owner.prompts()) == ("nas", ["go"])


def test_with_nothing_to_offer_it_says_what_to_run_and_keeps_the_prompt(profile):
    owner = Owner(profile)
    owner.write(text="/agent shop claude fix it")
    assert "threadline projects add" in owner.last()["text"]
    owner.offer("shop", agents=(), problem="Run npm install.")
    owner.tap("Refresh")
    assert owner.last()["text"] == "Run npm install."
    owner.offer("shop")
    owner.tap("Refresh")
    ready = owner.last()
    profile.clock.now += 60
    owner.tap("🆕 claude")
    assert "threadline launcher" in owner.last()["text"] and owner.started() == []
    profile.send(None, methods.AwaitAgents(instance="one", unless=""))
    owner.tap("🆕 claude", ready)
    assert owner.prompts() == ["fix it"]


@pytest.mark.parametrize("thread", [TOPIC, THREAD])
def test_a_failed_start_gives_every_message_back_where_it_was_asked_for(owner, thread):
    owner.write(text="/agent shop claude @x fix it", message_thread_id=thread)
    owner.send()
    made = owner.newest.thread_id
    if thread == TOPIC:
        owner.write(text="and test it")
    owner.fail()
    assert "It is logged out." in owner.last()["text"] and owner.last()["message_thread_id"] == thread
    assert [each["message_thread_id"] for each in owner.made("deleteForumTopic")] == ([] if thread == TOPIC else [made])
    assert owner.made("editForumTopic") == owner.started() == [] and "same folder" not in owner.last()["text"]
    owner.tap("Try again")
    assert owner.started() == [("shop-x", "claude", "/code/shop", "x")]
    assert owner.prompts() == (["fix it", "and test it"] if thread == TOPIC else ["fix it"])


def test_a_thread_that_is_made_just_after_its_start_has_failed_goes_too(owner):
    owner.write(text="/agent shop claude", message_thread_id=1)

    class SlowTelegram:
        def call(self, call):
            owner.fail()
            return owner.call(call)

    owner.profile.wiring.get(Threads).open(owner.newest.id, SlowTelegram())
    assert len(owner.made("deleteForumTopic")) == 1


def test_a_start_that_is_under_way_outlives_a_restore(owner, tmp_path):
    owner.type_in_all("fix it")
    owner.tap("shop")
    question, live, backup = owner.last(), tmp_path / "default.db", tmp_path / "restored" / "default.db"
    backup.parent.mkdir()
    owner.profile.store.run("VACUUM INTO ?", str(backup))
    owner.tap("🆕 claude")
    owner.profile.store.run("VACUUM INTO ?", str(replaced := live.with_name("replaced.db")))
    prepare_restored(backup, replaced)
    owner.profile = Profile(backup.parent)
    owner.tap("🆕 claude", question)
    assert len(owner.started()) == 1 and owner.prompts() == ["fix it"]
    owner.fail()
    owner.tap("Try again")
    assert (owner.newest.thread_id, owner.prompts()) == (TOPIC, ["fix it"])


def test_in_classic_mode_the_new_agent_has_the_chat_unless_it_fails(owner):
    store = owner.profile.store
    owner.profile.wiring.get(Router).identify({"id": 1, "username": "test_bot", "has_topics_enabled": False})
    owner.write(text="/agent shop claude go", message_thread_id=None)
    assert (store.bot.chats().classic_seat, owner.prompts(), owner.inbox()) == (owner.newest.id, ["go"], [])
    owner.fail()
    assert store.bot.chats().classic_seat == owner.profile.seat and "🔁 Try again" in owner.buttons()


def test_nothing_is_started_from_the_group_or_by_a_forward(tmp_path):
    owner = Owner(profile := Profile(tmp_path, group_users=[8]))
    owner.offer("shop")
    profile.store.bot.set_group(-5, "Team", is_forum=True)
    profile.store.seats.bind_thread(profile.store.seats.add("shared", Room.GROUP).id, Target(-5, TOPIC), "shared")
    in_group, order = {"chat": {"id": -5, "is_forum": True}, "is_topic_message": True}, "/agent shop claude go"
    owner.write(text=order, **in_group)
    assert "private chat" in owner.last()["text"]
    owner.write(caption=order, **PHOTO, **in_group, **{"from": {"id": 8}})
    owner.write(text=order, forward_origin={"type": "hidden_user"})
    assert owner.started() == []


def test_resuming_asks_for_the_sessions_ahead_of_the_prompt_and_again_after_a_failure(owner):
    owner.write(caption="/agent shop go on", **PHOTO)
    owner.tap("↩️ claude")
    owner.fail()
    owner.tap("Try again")
    assert owner.prompts() == ["/sessions", "go on"] and is_command(owner.inbox(seat_id=owner.newest.id)[0])
