import time
from itertools import pairwise

import pytest

from bridge.follower.personas.intake import Addressed, OverLimit, Sampled
from bridge.follower.personas.models import ModelError
from bridge.follower.personas.turn import FILTERED
from bridge.sandbox import ApiError, Ending, Fault
from bridge.sandbox.scripted_model import ScriptedReply, send, small_talk
from tests.follower.personas.stage import in_turn, picture, stop_with

APIS = [{"api": "openai"}, {"api": "openai", "cache_marks": True}, {"api": "anthropic"}]


def stock_stickers(stage, name, *emoji):
    for each in emoji:
        stage.group.bots[0].keep_file("sticker", f"{name}/{each}.webp", picture(kind="WEBP"))


@pytest.mark.parametrize("api", APIS)
def test_a_reply_is_one_call_and_each_request_finds_the_last_in_the_cache(stage, api):
    stage.open(**api)
    for number in range(4):
        stage.show(picture(), kind="sticker", name="x.webp")
        stage.ask(f"Ada, question {number}: " + "why " * 150)
    requests = stage.model.requests
    assert len(requests) == len(stage.replies()) == 4 and stage.owed() == {}
    for before, after in pairwise(requests):
        assert before.input - 160 < after.cached < before.input
        assert "".join(block.text for block in after.blocks).count("[recent stickers") == 1
    status = stage.status()
    assert (status["cache_read"], status["replies"]) == (sum(each.cached for each in requests), 4)
    write = 2 if api["api"] == "anthropic" else 1.25
    dollars = sum(
        (r.input - r.cached - r.written) + 0.1 * r.cached + write * r.written + 5 * r.output for r in requests
    )
    assert (status["cost_usd"], status["unpriced_runs"]) == (pytest.approx(dollars / 1e6), 0)


def test_a_refresh_only_reads_the_cache_and_is_skipped_where_it_would_write(stage):
    asked = stage.open(api="anthropic", keep_warm=True, keep_recent=300).ask("Ada, " + "why " * 400)
    before = stage.context()
    stage.ada.refresh_cache()
    refresh = stage.model.requests[-1]
    assert (refresh.body["max_tokens"], refresh.cached, refresh.written) == (0, asked.written, 0)
    assert (stage.context(), len(stage.replies()), stage.ada.persona.keeps_warm) == (before, 1, True)
    stage.store.db.run("UPDATE runs SET at = at - 3600")
    stage.ada.refresh_cache()
    stage.ask()
    stage.ada.compactor.compact()
    stage.ada.refresh_cache()
    assert [kind for kind, _ in stage.runs()] == ["chat", "refresh", "chat", "summary"]


def test_an_unmatched_message_sets_off_nothing_and_is_read_with_the_next_address(stage):
    stage.open().say("Also, lunch?")
    stage.ada.take_turn()
    assert (stage.signals, stage.model.requests) == ([], [])
    asked = stage.show(picture(), caption="🙂 what is this, @ADA_bot")
    assert stage.signals == [("ada", Addressed(stage.member.id))]
    stage.ada.take_turn()
    assert "Also, lunch?" in stage.model.requests[0].newest
    assert stage.replies()[0]["reply_to_message"]["message_id"] == asked


def test_bots_read_each_other_and_never_set_each_other_off(stage):
    stage.open(probability=0.5).model.script = in_turn(send("Ask Pip, @pip_bot"))
    stage.ask()
    stage.take("pip", {"message": stage.replies()[0]})
    stranger = stage.rig.sandbox.add_person("Other")
    stranger.user["is_bot"] = True
    stage.say("Pip! Ada!", by=stranger)
    assert (stage.signals, stage.owed("pip")) == ([], {})
    stage.say("hm", reply_to=stage.replies()[0]["message_id"])
    assert list(stage.owed()) and not stage.owed("pip")
    stage.say("Pip?")
    stage.pip.take_turn()
    assert stage.model.requests[-1].newest.count("(@ada_bot · bot): Ask Pip") == 1


def test_silence_gets_one_repair_turn_and_then_stays_pending(stage):
    stage.open().model.script = in_turn(ScriptedReply("Some prose"), ScriptedReply("More prose"))
    asked = stage.say("Ada?")
    for _ in range(4):
        stage.ada.take_turn()
    first, repair = stage.model.requests
    assert (first.addressed, repair.newest) == ([asked], f"[still unanswered: #{asked}. Call send now.]")
    assert (stage.owed(), stage.replies()) == ({asked: 2}, [])
    assert "prose" not in str(stage.ask("Ada, again").body)
    assert (stage.owed(), stage.status()["silent_runs"]) == ({}, 2)


def test_a_sampled_silence_costs_one_call_and_an_edit_is_not_sampled_again(stage):
    said = stage.open({"probability": 1}).say("nice weather")
    [(key, sampled)] = stage.signals
    assert key == "ada" and isinstance(sampled, Sampled)
    stage.ada.take_turn(sampled.said)
    stage.ada.take_turn()
    stage.edit(said, "fine weather")
    assert (stage.runs(), stage.signals) == ([("chat", "silent")], [])
    stage.edit(said, "fine weather, Ada")
    stage.ada.take_turn()
    assert stage.model.requests[-1].newest.startswith(f"[message_edit #{said}]: fine weather, Ada\n[addressed")
    stage.edit(said, "fine weather, Ada!")
    assert stage.signals == []


@pytest.mark.parametrize("status", [429, 500, 529])
def test_an_outage_leaves_the_mention_owed_and_the_context_as_it_was(stage, status):
    stage.open().model.script = in_turn(ScriptedReply("moderation is overloaded", status=status))
    asked, before = stage.say("Ada?"), stage.context()
    with pytest.raises(ModelError, match="overloaded"):
        stage.ada.take_turn()
    assert (stage.context(), stage.owed()) == (before, {asked: 0})
    stage.open().ada.take_turn()
    assert (len(stage.replies()), stage.runs()) == (1, [("chat", "failed"), ("chat", "sent")])


def test_calls_that_may_have_been_billed_are_bounded_and_the_mention_goes_with_the_next_reply(stage):
    stage.open(timeout=0.05).model.script = lambda _: time.sleep(0.3) or ScriptedReply("late")
    asked = stage.say("Ada, first")
    for _ in range(2):
        with pytest.raises(ModelError, match="did not answer"):
            stage.ada.take_turn()
    stage.ada.take_turn()
    assert (stage.runs(), stage.owed()) == ([("chat", "lost")] * 2, {asked: 2})
    stage.open().model.script = in_turn()
    assert "Ada, first" in stage.ask("Ada, second").newest and stage.owed() == {}


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_half_a_surrogate_pair_from_a_member_or_a_model_is_replaced(stage, api):
    half = "hi \ud83d"
    stage.open(api=api).model.script = in_turn(ScriptedReply(half, [("send", {"message": half})], thinking=half))
    message = stage.member.say(stage.group, "hello")
    stage.hear(message)
    odd = {"text": half, "quote": {"text": half}, "from": message["from"] | {"first_name": half}}
    stage.take("ada", {"message": message | odd | {"message_id": 10**6}})
    assert "hi \ufffd" in stage.ask().newest
    assert [each["text"] for each in stage.replies()] == ["hi \ufffd"]


@pytest.fixture(params=["an error", "openai", "anthropic"])
def filtering(request, stage, monkeypatch):
    """A provider that refuses any request with the word "vile" in it: by an error, or by either API's stop reason."""

    def is_vile(asked):
        return "vile" in str(asked.body)

    if request.param == "an error":
        flagged = ScriptedReply(
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy.", status=400
        )
        stage.open().model.script = lambda asked: flagged if is_vile(asked) else small_talk(asked)
    else:
        stop_with(monkeypatch, is_vile, openai="content_filter", anthropic="refusal")
        stage.open(api=request.param)
    return stage


def is_notice_by_question(stage):
    return {each["reply_to_message"]["message_id"]: each["text"] == FILTERED for each in stage.replies()}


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


def test_a_refused_chance_is_passed_over_in_silence(stage):
    stage.open({"probability": 1}).model.script = in_turn(ScriptedReply("content_filter", status=400))
    stage.say("something vile")
    stage.ada.take_turn(stage.signals[0][1].said)
    assert stage.replies() == [] and "vile" not in str(stage.ask().body)


@pytest.mark.parametrize(
    ("fault", "outcome", "shown"),
    [
        (Fault("sendMessage", Ending.RESET, lands=True), "unknown", 1),
        (Fault("sendSticker", ApiError(400, "Bad Request: nope")), "partial", 1),
        (Fault("sendMessage", ApiError(400, "Bad Request: can't parse entities")), "sent", 2),
    ],
)
def test_what_is_or_may_be_in_the_group_is_never_sent_again(stage, fault, outcome, shown):
    stock_stickers(stage, outcome, "😺")
    stage.open({"sticker_sets": [outcome]}).model.script = in_turn(send("**hi**", sticker="s1"))
    stage.group.bots[0].inject(fault)
    stage.ask()
    stage.ada.take_turn()
    assert (stage.runs(), len(stage.replies()), stage.owed()) == ([("chat", outcome)], shown, {})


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
def test_a_mistake_is_caught_before_the_network_and_can_be_mended(stage, reply, told):
    stage.open().model.script = in_turn(reply, send("mended"))
    assert told in stage.ask().newest
    assert [each["text"] for each in stage.replies()] == ["mended"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_the_reasoning_behind_a_tool_call_goes_back_with_it(stage, api):
    stage.open(api=api, reasoning="low").model.script = in_turn(ScriptedReply(calls=[("send", {})], thinking="hmm"))
    [spoken] = [each for each in stage.ask().body["messages"] if each["role"] == "assistant"]
    signed = {"type": "thinking", "thinking": "hmm", "signature": "signed"}
    assert spoken["reasoning_content"] == "hmm" if api == "openai" else spoken["content"][0] == signed


def test_signed_reasoning_is_only_ever_sent_after_exactly_what_it_followed(stage):
    thoughtful = ScriptedReply("Let me see.", [("send", {})], thinking="hmm")
    stage.open(api="anthropic").model.script = in_turn(thoughtful, thoughtful, send("mended"))
    stage.show(picture(), kind="sticker", name="x.webp")
    stage.ask()
    later = stage.ask()
    rounds = [each.body["messages"] for each in stage.model.requests[:3]]
    assert all(after[: len(before)] == before for before, after in pairwise(rounds))
    assert [each["type"] for each in rounds[2][1]["content"]] == ["thinking", "text", "tool_use"]
    assert "signature" not in str(later.body) and "Let me see" not in str(later.body)
    assert later.cached == stage.model.requests[0].written


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_call_that_was_cut_short_is_not_carried_out(stage, monkeypatch, api):
    stage.open(api=api).model.script = in_turn(send("Half a"))
    stop_with(monkeypatch, lambda _: True, openai="length", anthropic="max_tokens")
    asked = stage.ask().addressed
    assert (stage.replies(), stage.owed()) == ([], {asked[0]: 1})


def test_tool_rounds_are_capped(stage):
    stage.open(max_tool_rounds=2).model.script = lambda _: send()
    stage.ask()
    for _ in range(3):
        stage.ada.take_turn()
    assert len(stage.model.requests) == 2 * (1 + 2)


def test_a_member_cannot_run_up_the_bill_nor_use_up_anyone_elses_share(stage):
    stage.open(member_turns_per_hour=2)
    kinds = [stage.say("Ada?") and [type(signal) for _, signal in stage.signals] for _ in range(4)]
    assert kinds == [[Addressed], [Addressed], [OverLimit], []]
    stage.say("Ada?", by=stage.rig.owner)
    assert len(stage.owed()) == 3


def test_each_topic_gets_its_own_answer(stage):
    topic = stage.open().member.open_topic(stage.group, "Lunch")
    stage.say("Ada, here", topic=topic)
    stage.say("Ada, and here")
    for _ in range(3):
        stage.ada.take_turn()
    assert [each.get("is_topic_message", False) for each in stage.replies()] == [True, False]
    assert "↪" not in stage.model.requests[0].newest


def test_a_new_fingerprint_opens_an_epoch_that_keeps_the_summary_and_the_cursor(stage):
    stage.open(keep_recent=0).ask("Ada, first")
    stage.ada.compactor.compact()
    stage.ask("Ada, second")
    before = stage.context()
    assert stage.open(probability=0.2, cooldown=5, admins=[1]).context() == before
    (stage.home.state / "ada.md").write_text("You are a different AI.")
    after = stage.open().context()
    assert (after.epoch, after.summary, after.cursor) == (before.epoch + 1, before.summary, before.cursor)
    shown = str(stage.ask("Ada, third").body)
    assert before.summary in shown and "Ada, second" not in shown


def test_the_catalogue_is_bounded_and_pinned_and_recent_stickers_come_last(stage):
    stock_stickers(stage, "cats", *(chr(0x1F600 + each) for each in range(125)))
    stage.open({"sticker_sets": ["cats", "missing"]})
    for _ in range(10):
        stage.show(picture(kind="WEBP"), kind="sticker", name="x.webp")
    stage.model.script = in_turn(send(sticker="s135"))
    request = stage.ask()
    assert request.system.endswith(f"\ns120: {chr(0x1F600 + 119)}") and "cats" not in request.system
    assert request.newest.splitlines()[-9:] == ["[recent stickers, which you can send too]"] + [
        f"s{n}" for n in range(128, 136)
    ]
    assert "sticker" in stage.replies()[0] and "STICKERSET_INVALID" in stage.remarks[0]
    stage.group.bots[0].inject(Fault("getStickerSet", ApiError(500, "Internal Server Error")))
    assert stage.open({"sticker_sets": ["cats"]}).context().epoch == 1


def test_commands_and_their_answers_reach_no_model(stage):
    stage.open().say("/status@ada_bot secret")
    [(_, command)] = stage.signals
    status = stage.bots["ada"].follower.call("sendMessage", text="Runs: 12")
    stage.take("pip", {"message": status})
    stage.say("wow", reply_to=status["message_id"])
    shown = stage.ask("Ada?", reply_to=command.said.id).newest
    assert "wow" in shown and not any(word in shown for word in ("secret", "/status", "Runs"))


def test_an_unreported_cache_is_estimated_apart_and_a_cost_never_changes(stage):
    stage.open().model.reports_cache = False
    first, _ = stage.ask(), stage.ask()
    status = stage.status()
    assert (status["estimated_read"], status["hit_rate"], status["unpriced_runs"]) == (first.input, None, 2)
    assert status["estimated_hit_rate"] == pytest.approx(0.49, abs=0.02)
    frozen = stage.runs("cost")
    stage.open(model="unlisted").ask()
    assert stage.runs("cost") == [*frozen, (None,)]
    assert stage.runs("estimated_read, divergence")[-1] == (None, "history")
