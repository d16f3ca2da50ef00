import time
from itertools import pairwise

import pytest

from bridge.follower.personas.intake import Addressed, OverLimit, Sampled
from bridge.follower.personas.models import ModelError
from bridge.follower.personas.turn import FILTERED
from bridge.sandbox import ApiError, Ending, Fault
from bridge.sandbox.scripted_model import ScriptedReply, send, small_talk
from tests.follower.personas.harness import in_turn, picture, stop_with
from tools.strict_model import system_prompt

APIS = [{"api": "openai"}, {"api": "openai", "cache_marks": True}, {"api": "anthropic"}]


def stock_stickers(harness, name, *emoji):
    for each in emoji:
        harness.group.bots[0].keep_file("sticker", f"{name}/{each}.webp", picture(kind="WEBP"))


@pytest.mark.parametrize("api", APIS)
def test_a_reply_is_one_call_and_each_request_finds_the_last_in_the_cache(harness, api):
    harness.open(**api)
    for number in range(4):
        harness.show(picture(), kind="sticker", name="x.webp")
        harness.ask(f"Ada, question {number}: " + "why " * 150)
    requests = harness.model.requests
    assert len(requests) == len(harness.replies()) == 4 and harness.owed() == {}
    for before, after in pairwise(requests):
        assert before.input - 160 < after.cached < before.input
        assert "".join(block.text for block in after.blocks).count("[recent stickers") == 1
    status = harness.status()
    assert (status["cache_read"], status["replies"]) == (sum(each.cached for each in requests), 4)
    write = 2 if api["api"] == "anthropic" else 1.25
    dollars = sum(
        (r.input - r.cached - r.written) + 0.1 * r.cached + write * r.written + 5 * r.output for r in requests
    )
    assert (status["cost_usd"], status["unpriced_runs"]) == (pytest.approx(dollars / 1e6), 0)


def test_a_refresh_only_reads_the_cache_and_is_skipped_where_it_would_write(harness):
    asked = harness.open(api="anthropic", keep_warm=True, keep_recent=300).ask("Ada, " + "why " * 400)
    before = harness.context()
    harness.ada.refresh_cache()
    refresh = harness.model.requests[-1]
    assert (refresh.body["max_tokens"], refresh.cached, refresh.written) == (0, asked.written, 0)
    assert (harness.context(), len(harness.replies()), harness.ada.persona.keeps_warm) == (before, 1, True)
    harness.store.db.run("UPDATE runs SET at = at - 3600")
    harness.ada.refresh_cache()
    harness.ask()
    harness.ada.compactor.compact()
    harness.ada.refresh_cache()
    assert [kind for kind, _ in harness.runs()] == ["chat", "refresh", "chat", "summary"]


def test_an_unmatched_message_sets_off_nothing_and_is_read_with_the_next_address(harness):
    harness.open().say("Also, lunch?")
    harness.ada.take_turn()
    assert (harness.signals, harness.model.requests) == ([], [])
    asked = harness.show(picture(), caption="🙂 what is this, @ADA_bot")
    assert harness.signals == [("ada", Addressed(harness.member.id))]
    harness.ada.take_turn()
    assert "Also, lunch?" in harness.model.requests[0].newest
    assert harness.replies()[0]["reply_to_message"]["message_id"] == asked


def test_bots_read_each_other_and_never_set_each_other_off(harness):
    harness.open(probability=0.5).model.script = in_turn(send("Ask Pip, @pip_bot"))
    harness.ask()
    harness.take("pip", {"message": harness.replies()[0]})
    stranger = harness.rig.sandbox.add_person("Other")
    stranger.user["is_bot"] = True
    harness.say("Pip! Ada!", by=stranger)
    assert (harness.signals, harness.owed("pip")) == ([], {})
    harness.say("hm", reply_to=harness.replies()[0]["message_id"])
    assert list(harness.owed()) and not harness.owed("pip")
    harness.say("Pip?")
    harness.pip.take_turn()
    assert harness.model.requests[-1].newest.count("(@ada_bot · bot): Ask Pip") == 1


def test_silence_gets_one_repair_turn_and_then_stays_pending(harness):
    harness.open().model.script = in_turn(ScriptedReply("Some prose"), ScriptedReply("More prose"))
    asked = harness.say("Ada?")
    for _ in range(4):
        harness.ada.take_turn()
    first, repair = harness.model.requests
    assert (first.addressed, repair.newest) == ([asked], f"[still unanswered: #{asked}. Call send now.]")
    assert (harness.owed(), harness.replies()) == ({asked: 2}, [])
    assert "prose" not in str(harness.ask("Ada, again").body)
    assert (harness.owed(), harness.status()["silent_runs"]) == ({}, 2)


def test_a_sampled_silence_costs_one_call_and_an_edit_is_not_sampled_again(harness):
    said = harness.open({"probability": 1}).say("nice weather")
    [(key, sampled)] = harness.signals
    assert key == "ada" and isinstance(sampled, Sampled)
    harness.ada.take_turn(sampled.said)
    harness.ada.take_turn()
    harness.edit(said, "fine weather")
    assert (harness.runs(), harness.signals) == ([("chat", "silent")], [])
    harness.edit(said, "fine weather, Ada")
    harness.ada.take_turn()
    assert harness.model.requests[-1].newest.startswith(f"[message_edit #{said}]: fine weather, Ada\n[addressed")
    harness.edit(said, "fine weather, Ada!")
    assert harness.signals == []


@pytest.mark.parametrize("status", [429, 500, 529])
def test_an_outage_leaves_the_mention_owed_and_the_context_as_it_was(harness, status):
    harness.open().model.script = in_turn(ScriptedReply("moderation is overloaded", status=status))
    asked, before = harness.say("Ada?"), harness.context()
    with pytest.raises(ModelError, match="overloaded"):
        harness.ada.take_turn()
    assert (harness.context(), harness.owed()) == (before, {asked: 0})
    harness.open().ada.take_turn()
    assert (len(harness.replies()), harness.runs()) == (1, [("chat", "failed"), ("chat", "sent")])


def test_calls_that_may_have_been_billed_are_bounded_and_the_mention_goes_with_the_next_reply(harness):
    harness.open(timeout=0.05).model.script = lambda _: time.sleep(0.3) or ScriptedReply("late")
    asked = harness.say("Ada, first")
    for _ in range(2):
        with pytest.raises(ModelError, match="did not answer"):
            harness.ada.take_turn()
    harness.ada.take_turn()
    assert (harness.runs(), harness.owed()) == ([("chat", "lost")] * 2, {asked: 2})
    harness.open().model.script = in_turn()
    assert "Ada, first" in harness.ask("Ada, second").newest and harness.owed() == {}


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_half_a_surrogate_pair_from_a_member_or_a_model_is_replaced(harness, api):
    half = "hi \ud83d"
    harness.open(api=api).model.script = in_turn(ScriptedReply(half, [("send", {"message": half})], thinking=half))
    message = harness.member.say(harness.group, "hello")
    harness.hear(message)
    odd = {"text": half, "quote": {"text": half}, "from": message["from"] | {"first_name": half}}
    harness.take("ada", {"message": message | odd | {"message_id": 10**6}})
    assert "hi \ufffd" in harness.ask().newest
    assert [each["text"] for each in harness.replies()] == ["hi \ufffd"]


@pytest.fixture(params=["an error", "openai", "anthropic"])
def filtering(request, harness, monkeypatch):
    """A provider that refuses any request with the word "vile" in it: by an error, or by either API's stop reason."""

    def is_vile(asked):
        return "vile" in str(asked.body)

    if request.param == "an error":
        flagged = ScriptedReply(
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy.", status=400
        )
        harness.open().model.script = lambda asked: flagged if is_vile(asked) else small_talk(asked)
    else:
        stop_with(monkeypatch, is_vile, openai="content_filter", anthropic="refusal")
        harness.open(api=request.param)
    return harness


def is_notice_by_question(harness):
    return {each["reply_to_message"]["message_id"]: each["text"] == FILTERED for each in harness.replies()}


def test_a_refused_question_gets_a_notice_for_one_call_and_does_not_block_the_next(filtering):
    [vile] = filtering.ask("Ada, something vile").addressed
    [nice] = filtering.ask("Ada, something nice").addressed
    assert is_notice_by_question(filtering) == {vile: True, nice: False}
    assert (len(filtering.model.requests), filtering.status()["failed_runs"], filtering.owed()) == (2, 1, {})


def test_a_question_is_answered_whatever_else_was_in_its_batch(filtering):
    filtering.say("vile chatter")
    nice, vile = filtering.say("Ada, something nice"), filtering.say("Ada, something vile")
    elsewhere = filtering.say("Ada, here", topic=filtering.member.open_topic(filtering.group, "Lunch"))
    for _ in range(3):
        filtering.ada.take_turn()
    assert is_notice_by_question(filtering) == {nice: False, vile: True, elsewhere: False}
    assert (len(filtering.model.requests), filtering.owed()) == (4, {})


def test_a_refused_chance_is_passed_over_in_silence(harness):
    harness.open({"probability": 1}).model.script = in_turn(ScriptedReply("content_filter", status=400))
    harness.say("something vile")
    harness.ada.take_turn(harness.signals[0][1].said)
    assert harness.replies() == [] and "vile" not in str(harness.ask().body)


@pytest.mark.parametrize(
    ("fault", "outcome", "shown"),
    [
        (Fault("sendMessage", Ending.RESET, lands=True), "unknown", 1),
        (Fault("sendSticker", ApiError(400, "Bad Request: nope")), "partial", 1),
        (Fault("sendMessage", ApiError(400, "Bad Request: can't parse entities")), "sent", 2),
    ],
)
def test_what_is_or_may_be_in_the_group_is_never_sent_again(harness, fault, outcome, shown):
    stock_stickers(harness, outcome, "😺")
    harness.open({"sticker_sets": [outcome]}).model.script = in_turn(send("**hi**", sticker="s1"))
    harness.group.bots[0].inject(fault)
    harness.ask()
    harness.ada.take_turn()
    assert (harness.runs(), len(harness.replies()), harness.owed()) == ([("chat", outcome)], shown, {})


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (send(), "give a message"),
        (send("word " * 1000), "too long"),
        (send("hi", reply_to=999_999), "reply_to"),
        (send(sticker="s404"), "not listed"),
        (ScriptedReply(calls=[("run js", {})]), "no such tool"),
        (ScriptedReply(calls=[("search", {"query": "x"}), ("search", {"query": "y"})]), "no such tool"),
    ],
)
def test_a_mistake_is_caught_before_the_network_and_can_be_mended(harness, reply, told):
    harness.open().model.script = in_turn(reply, send("mended"))
    assert told in harness.ask().newest
    assert [each["text"] for each in harness.replies()] == ["mended"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_the_reasoning_behind_a_tool_call_goes_back_with_it(harness, api):
    harness.open(api=api, reasoning="low").model.script = in_turn(ScriptedReply(calls=[("send", {})], thinking="hmm"))
    [spoken] = [each for each in harness.ask().body["messages"] if each["role"] == "assistant"]
    signed = {"type": "thinking", "thinking": "hmm", "signature": "signed"}
    assert spoken["reasoning_content"] == "hmm" if api == "openai" else spoken["content"][0] == signed


def test_signed_reasoning_is_only_ever_sent_after_exactly_what_it_followed(harness):
    thoughtful = ScriptedReply("Let me see.", [("send", {})], thinking="hmm")
    harness.open(api="anthropic").model.script = in_turn(thoughtful, thoughtful, send("mended"))
    harness.show(picture(), kind="sticker", name="x.webp")
    harness.ask()
    later = harness.ask()
    rounds = [each.body["messages"] for each in harness.model.requests[:3]]
    assert all(after[: len(before)] == before for before, after in pairwise(rounds))
    assert [each["type"] for each in rounds[2][1]["content"]] == ["thinking", "text", "tool_use"]
    assert "signature" not in str(later.body) and "Let me see" not in str(later.body)
    assert later.cached == harness.model.requests[0].written


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_call_that_was_cut_short_is_not_carried_out(harness, monkeypatch, api):
    harness.open(api=api).model.script = in_turn(send("Half a"))
    stop_with(monkeypatch, lambda _: True, openai="length", anthropic="max_tokens")
    asked = harness.ask().addressed
    assert (harness.replies(), harness.owed()) == ([], {asked[0]: 1})


def test_tool_rounds_are_capped(harness):
    harness.open(max_tool_rounds=2).model.script = lambda _: send()
    harness.ask()
    for _ in range(3):
        harness.ada.take_turn()
    assert len(harness.model.requests) == 2 * (1 + 2)


def test_a_member_cannot_run_up_the_bill_nor_use_up_anyone_elses_share(harness):
    harness.open(member_turns_per_hour=2)
    kinds = [harness.say("Ada?") and [type(signal) for _, signal in harness.signals] for _ in range(4)]
    assert kinds == [[Addressed], [Addressed], [OverLimit], []]
    harness.say("Ada?", by=harness.rig.owner)
    assert len(harness.owed()) == 3


def test_each_topic_gets_its_own_answer(harness):
    topic = harness.open().member.open_topic(harness.group, "Lunch")
    harness.say("Ada, here", topic=topic)
    harness.say("Ada, and here")
    for _ in range(3):
        harness.ada.take_turn()
    assert [each.get("is_topic_message", False) for each in harness.replies()] == [True, False]
    assert "↪" not in harness.model.requests[0].newest


def test_a_new_fingerprint_opens_an_epoch_that_keeps_the_summary_and_the_cursor(harness):
    harness.open(keep_recent=0).ask("Ada, first")
    harness.ada.compactor.compact()
    harness.ask("Ada, second")
    before = harness.context()
    assert harness.open(probability=0.2, cooldown=5, admins=[1]).context() == before
    (harness.home.state / "ada.md").write_text("You are a different AI.")
    after = harness.open().context()
    assert (after.epoch, after.summary, after.cursor) == (before.epoch + 1, before.summary, before.cursor)
    shown = str(harness.ask("Ada, third").body)
    assert before.summary in shown and "Ada, second" not in shown


def test_the_catalogue_is_bounded_and_pinned_and_recent_stickers_come_last(harness):
    stock_stickers(harness, "cats", *(chr(0x1F600 + each) for each in range(125)))
    harness.open({"sticker_sets": ["cats", "missing"]})
    for _ in range(10):
        harness.show(picture(kind="WEBP"), kind="sticker", name="x.webp")
    harness.model.script = in_turn(send(sticker="s135"))
    request = harness.ask()
    assert system_prompt(request).endswith(f"\ns120: {chr(0x1F600 + 119)}") and "cats" not in system_prompt(request)
    assert request.newest.splitlines()[-9:] == ["[recent stickers, which you can send too]"] + [
        f"s{n}" for n in range(128, 136)
    ]
    assert "sticker" in harness.replies()[0] and "STICKERSET_INVALID" in harness.remarks[0]
    harness.group.bots[0].inject(Fault("getStickerSet", ApiError(500, "Internal Server Error")))
    assert harness.open({"sticker_sets": ["cats"]}).context().epoch == 1


def test_commands_and_their_answers_reach_no_model(harness):
    harness.open().say("/status@ada_bot secret")
    [(_, command)] = harness.signals
    status = harness.bots["ada"].follower.call("sendMessage", text="Runs: 12")
    harness.take("pip", {"message": status})
    harness.say("wow", reply_to=status["message_id"])
    shown = harness.ask("Ada?", reply_to=command.said.id).newest
    assert "wow" in shown and not any(word in shown for word in ("secret", "/status", "Runs"))


def test_a_command_waits_until_the_bot_that_it_names_has_heard_it(harness):
    message = harness.open().member.say(harness.group, "/status@Pip_bot")
    assert harness.personas.intake.take("ada", {"message": message}) == []
    harness.hear(message)
    assert [(key, command.name) for key, command in harness.signals] == [("pip", "status")]


def test_an_unreported_cache_is_estimated_apart_and_a_cost_never_changes(harness):
    harness.open().model.reports_cache = False
    first, _ = harness.ask(), harness.ask()
    status = harness.status()
    assert (status["estimated_read"], status["hit_rate"], status["unpriced_runs"]) == (first.input, None, 2)
    assert status["estimated_hit_rate"] == pytest.approx(0.49, abs=0.02)
    frozen = harness.runs("cost")
    harness.open(model="unlisted").ask()
    assert harness.runs("cost") == [*frozen, (None,)]
    assert harness.runs("estimated_read, divergence")[-1] == (None, "history")
