import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.follower.personas.grammar import event_line
from bridge.follower.personas.intake import Addressed
from bridge.follower.personas.messages import Media, Member, Parent, Said
from bridge.follower.personas.models import ModelError
from bridge.follower.personas.packing import Limits, find_unread, pack
from bridge.follower.personas.store import DAY, PersonaStore
from bridge.follower.personas.store.claims import ClaimKind
from bridge.follower.personas.store.history import Kind
from bridge.follower.personas.text import clipped, estimate, framed
from bridge.home import Home
from bridge.sandbox.scripted_model import ScriptedReply, small_talk

SLY = (
    st.text(
        st.sampled_from(
            [
                *'\n\r\x0b\x0c\x1c\x85\u2028\u2029[]():#"| é漢🙂a',
            ]
        )
    )
    | st.text()
)
SMALL = {"compaction_threshold": 3000, "keep_recent": 600, "summary_model": "cheap"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    opened = PersonaStore(Home.at(tmp_path_factory.mktemp("context")))
    opened.db.run("PRAGMA synchronous = OFF")
    return opened


@given(SLY, SLY, SLY, st.integers(1, 80), st.sampled_from([Kind.MESSAGE, Kind.EDIT]))
def test_no_member_can_forge_a_line(store, text, name, quote, tokens, kind):
    author = Member(5, name)
    said = Said(
        7, 0, author, text * 5, parent=Parent(3, author, quote), quote=quote, media=Media("sticker", emoji=name)
    )
    first, *rest = event_line(store, kind, said, (), tokens).splitlines()
    assert re.match(r"\[message_edit #7\] |\[\d\d:\d\d:\d\d\] #7 [^\[\]():#@]*\(u\d+\) ↪ #3 u\d+", first)
    assert all(line.startswith("  | ") for line in rest)


@given(SLY, st.integers(32, 200))
def test_a_long_text_keeps_both_ends_within_its_cap(text, tokens):
    cut = clipped(framed(f"head{text * 40}tail"), tokens)
    assert estimate(cut) <= tokens and cut.startswith("head") and cut.endswith("tail")


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from([1, 30, 900, 9000]), st.booleans(), st.integers(0, 3)), min_size=1, max_size=40),
    st.integers(512, 6000),
)
def test_a_batch_keeps_to_its_budget_and_puts_direct_addresses_first(store, messages, budget):
    store.db.run("DELETE FROM events")
    store.db.run("DELETE FROM obligations")
    store.contexts.enrol({"ada": 65_536})
    for number, (length, is_direct, day) in enumerate(messages, 1):
        store.history.append(Kind.MESSAGE, said := Said(number, day * DAY, Member(5, "Member"), "字\n" * length))
        if is_direct:
            store.claims.claim(said, "ada", ClaimKind.DIRECT)
    unread = find_unread(store, "ada", 1, store.contexts.get("ada"), None)
    batch = pack(store, unread, set(), Limits(budget, 4096))
    direct = [number for number, (_, is_direct, _) in enumerate(messages, 1) if is_direct]
    assert batch.entry.tokens() <= budget
    assert (direct[0] if direct else len(messages)) in batch.entry.shows
    assert list(batch.entry.shows) == sorted(batch.entry.shows)
    assert {each.message_id for each in batch.asked} <= set(batch.entry.shows) & set(direct)
    assert ("left out" in batch.entry.text) == (len(batch.entry.shows) < len(messages))


def test_a_mention_outlasts_a_flood_and_the_cursor_passes_what_did_not_fit(harness):
    asked = harness.open(max_suffix_tokens=600).say("Ada, the question")
    with harness.store.transaction():
        for number in range(300):
            harness.store.history.append(
                Kind.MESSAGE, Said(10**6 + number, int(time.time()), Member(5, "M"), f"noise {number}")
            )
    harness.ada.take_turn()
    [request] = harness.model.requests
    assert request.addressed == [asked] and "the question" in request.newest and "noise 299" in request.newest
    assert int(re.match(r"\[(\d+) earlier", request.newest)[1]) >= 300 - request.newest.count("noise")
    assert "noise" not in harness.ask().newest


def test_copies_from_a_lagging_bot_add_only_what_is_new(harness):
    harness.open().signals = []
    base = {"message_id": 10**6, "date": 100, "chat": harness.group.info, "from": harness.member.user}
    parent = {"message_id": 1, "from": harness.group.bots[1].user}
    edits = [base | {"text": text, "edit_date": 101} for text in ("two", "three")]
    for name, extra in (("ada", {}), ("pip", {"reply_to_message": parent})):
        harness.take(name, {"message": base | {"text": "one"} | extra})
        for edit in edits:
            harness.take(name, {"edited_message": edit | extra})
    events = harness.store.history.of_message(10**6)
    assert [(each.kind, each.said.text) for each in events[2:]] == [(Kind.EDIT, "three"), (Kind.METADATA, "three")]
    assert harness.signals == [("pip", Addressed(harness.member.id))]


def test_an_anonymous_admin_is_heard_and_nonsense_is_passed_over(harness):
    harness.open().signals = []
    base = {"message_id": 10**6, "date": 100, "chat": harness.group.info, "text": "Ada?", "from": harness.member.user}
    for broken in ({"date": "x"}, {"entities": [1]}, {"photo": [1]}, {"chat": {"id": 1}}, {"from": {}}):
        harness.take("ada", {"message": base | broken})
    assert harness.signals == []
    harness.take("ada", {"message": base | {"from": {"id": 1, "is_bot": True}, "sender_chat": harness.group.info}})
    assert harness.signals == [("ada", Addressed(harness.group.id))]


def fill(harness, turns):
    for number in range(turns):
        harness.ask(f"Ada, topic{number} " + "and so on " * 40)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_compaction_runs_at_the_threshold_on_the_cheap_model_and_keeps_a_tail(harness, api):
    harness.open(api=api, **SMALL)
    while harness.context().epoch == 1:
        fill(harness, 1)
    *chat, summary = harness.model.requests
    assert summary.body["model"] == "cheap" and not any(block.is_marked for block in summary.blocks)
    assert 2500 < chat[-1].input < 3300 and "I am a script" in summary.newest
    after = harness.ask("Ada, and now?")
    assert after.input < chat[-1].input - 500 and after.newest.count("#") == 3  # The result of a send, and one line.
    assert "People chatted" in str(after.body) and 0 < len(harness.context().visible) < 2 * len(chat)


@pytest.mark.parametrize(
    ("failure", "more", "calls"),
    [
        (ScriptedReply(" "), {}, ["cheap"]),
        (ScriptedReply("down", status=503), {}, ["cheap", "scripted"]),
        (ScriptedReply("never asked"), {"summary_model": {"model": "tiny", "context_window": 4200}}, []),
    ],
)
def test_a_failed_summary_changes_nothing(harness, failure, more, calls):
    harness.open(**{"keep_recent": 0, "summary_model": "cheap"} | more)
    fill(harness, 2)
    before, harness.model.script = harness.context(), lambda _: failure
    assert harness.ada.compactor.compact().startswith("not compacted")
    assert (harness.context(), [each.body["model"] for each in harness.model.requests[2:]]) == (before, calls)


def test_an_empty_summary_is_not_bought_again_after_every_turn(harness):
    harness.open(**SMALL).model.script = lambda request: (
        small_talk(request) if "tools" in request.body else ScriptedReply()
    )
    fill(harness, 10)
    assert (harness.status()["summary_runs"], harness.status()["replies"]) == (1, 10)


@pytest.mark.parametrize(
    "too_long",
    [ScriptedReply("the request exceeds the available context size", status=400), ScriptedReply("no", status=413)],
)
def test_a_provider_with_a_smaller_window_than_configured_forces_a_compaction(harness, too_long):
    fill(harness.open(), 6)
    harness.model.script = lambda request: too_long if len(request.body["messages"]) > 15 else small_talk(request)
    with pytest.raises(ModelError):
        harness.ask()
    harness.ada.take_turn()
    assert (harness.context().epoch, len(harness.replies())) == (2, 7)


def test_retention_spares_what_is_unread_or_owed_and_no_removed_persona_holds_it_up(harness):
    harness.open().ask("Ada, old")
    owed = harness.say("Ada, unanswered")
    harness.store.contexts.advance("ada", harness.store.history.newest(0, 1)[0].seq)
    unread = harness.say("unread")

    def kept(days):
        harness.store.expire(time.time() + days * DAY, 90, 365)
        return len(harness.runs()), [each.said.id for each in harness.store.history.oldest(0, 9)]

    assert kept(89)[0] == 1 and kept(91)[0] == 0
    assert len(kept(400)[1]) == 4
    harness.store.contexts.enrol({"ada": 65_536})
    assert kept(400) == (0, [owed, unread])
