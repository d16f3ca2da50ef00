import math
import re
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.cards import events as e
from bridge.cards.headline import BAR_LENGTH
from bridge.cards.layout import draw
from bridge.cards.timing import LONGEST_SECONDS, QUICK_TURN_SECONDS, BriefCardTiming
from bridge.costs.spent import Spent
from bridge.telegram.html import parse_html
from tests.cards.test_layout import card, folded, words
from tests.follower.lingtai.agent import PRICES, T0

CALL = e.Call("demo", 100_000, 0, 10_000, cache_write=0, id="a")
QUOTA = e.Quota([e.QuotaMeter("5 h", 99.6, T0 + 3600), e.QuotaMeter("week", None, T0 + 86_400, is_exhausted=True)])


def first_line(*events, **options):
    return card(*events, **options).splitlines()[0]


def test_a_whole_brief_card():
    agent = e.Agent(model="Demo <L>", mode="Accept edits", branch="fix-tax", step="Running the tests", window=10**6)
    events = agent, e.State("active"), CALL, e.Text("A row", "a"), QUOTA
    assert card(*events, is_brief=True, today=Spent(1.5), zone=UTC).splitlines() == [
        "⚙️ Working · Running the tests · ~$0.28",
        "Model · Demo <L>",
        "Mode · Accept edits",
        "Branch · fix-tax",
        "Context · 10% of 1.0M",
        "Today · ~$1.50",
        "Session · ~$0.28",
        "Quota · 5 h: 99% used, resets 15 Jan 09:00 U+0",
        "Quota · week: used up, resets 16 Jan 08:00 U+0",
        "",
        "Costs are list-price estimates, not a bill.",
        "/taskcard full shows more. /taskcard off hides this.",
    ]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([e.State("idle"), e.Agent(step="Old news"), e.NewSession()], "🟢 Idle · ~$0"),
        (
            [e.State("active"), e.Tool("shell", "run"), e.NewSession(awaits_calls=True)],
            "⚙️ Working · shell.run · cost ?",
        ),
        ([e.State("active"), e.Tool("make", id="t"), e.ToolDone("t"), CALL, e.Gap()], "⚙️ Working · ≥$0.28"),
        ([e.State("<stuck>")], "📋 <stuck>"),
        ([e.Text("I will check the build.")], "📋 I will check the build."),
        ([e.Note("# Release\n- built")], "📋 Release"),
    ],
)
def test_the_first_line_of_either_form(events, expected):
    assert first_line(*events) == first_line(*events, is_brief=True) == expected


def test_a_long_step_leaves_the_cost_in_view():
    line = first_line(e.State("active"), e.Agent(step="Reading " * 30), CALL)
    assert len(line) <= BAR_LENGTH and line.startswith("⚙️ Working · Reading Reading") and line.endswith("… · ~$0.28")


@pytest.mark.parametrize(
    ("events", "today", "expected"),
    [
        ([CALL, e.Witness("run", missed="a call was cut short")], Spent(), r"Session · ≥\$0.28 · part of it was not"),
        ([e.Witness("run", doubt="it is behind"), CALL], Spent(), r"Session · ≥\$0.28 · it is behind"),
        ([CALL, e.Call("unlisted", 5, 0, 5)], Spent(), r"Session · ≥\$0.28 · 1 call with no price"),
        ([CALL, e.Gap()], Spent(), r"Session · ≥\$0.28 · some calls are missing"),
        ([e.NewSession(awaits_calls=True)], Spent(), r"Session · \? · the agent has reported no call"),
        ([CALL], Spent(2.0, inexact=3), r"Today · ≥\$2.00 · 3 calls with no full price"),
        ([CALL], Spent(0.0, unbacked=1), r"Today · \? · some calls may be missing"),
    ],
)
def test_a_total_that_is_not_whole_says_why(events, today, expected):
    assert re.search(expected, card(*events, is_brief=True, today=today))


@pytest.mark.parametrize("is_brief", [True, False])
def test_a_quota_is_not_shown_as_current_after_its_reset(is_brief):
    markup = draw(folded(QUOTA), PRICES, T0 + 3600, is_brief=is_brief).params["text"]
    assert "5 h: has reset" in markup and "99%" not in markup
    assert f'<b>used up</b>, resets <tg-time unix="{T0 + 86_400:.0f}" format="r">' in markup
    assert "Quota" not in card(QUOTA, e.Quota(), is_brief=is_brief)


def test_a_tool_says_that_it_waits_runs_or_was_refused():
    asked = e.Tool("execute", reason="push", id="t"), e.ToolWaiting("t")
    assert "• execute: push (waiting for you)" in card(*asked)
    assert "• execute: push (0ms, running)" in card(*asked, e.ToolWaiting("t", is_waiting=False))
    assert "• execute: push (refused)" in card(*asked, e.ToolDone("t", seconds=9, is_refused=True), e.ToolWaiting("t"))


def test_a_note_shows_on_the_brief_card_unless_it_is_a_detail():
    idle, plan = e.State("idle"), e.Note("☑ Count", is_detail=True)
    assert "Count" in card(idle, plan) and "Count" not in card(idle, plan, is_brief=True)
    assert "Built" in card(idle, plan, e.Note("Built"), is_brief=True)


def test_the_new_words_are_scrubbed():
    key = "sk-abcdefghij1234567890"
    agent = e.Agent(mode=key, branch=key, step="mysql -phunter2 shop")
    stored = folded(agent, e.Quota([e.QuotaMeter(key)], key)).checkpoint().decode()
    assert key not in stored and "hunter2" not in stored


@settings(max_examples=25)
@given(words, words, st.booleans())
def test_any_words_make_one_valid_message(word, note, is_brief):
    agent = e.Agent(word, word, word, mode=word, branch=word, step=word)
    quota = e.Quota([e.QuotaMeter(word, 5.0, T0 + 1)] * e.MAX_METERS, word)
    chunk = draw(folded(agent, quota, e.Note(note)), PRICES, T0, is_brief=is_brief)
    assert parse_html(chunk.params["text"]).text == chunk.visible and "/taskcard off" in chunk.visible


def edits(reports, chat_rate=1.0):
    """When the card is drawn, for reports that are each a time and whether the agent is at work."""
    timing, drawn = BriefCardTiming(chat_rate), []
    for now, is_at_work in [*reports, (math.inf, False)]:
        if (due_at := timing.due_at) < now:
            drawn.append(due_at)
            timing.note_drawn(due_at)
        timing.note_report(now, is_at_work=is_at_work)
    return drawn


@given(st.floats(0, 4.5), st.lists(st.floats(0, 1), max_size=9), st.lists(st.floats(0, 2.4), max_size=3))
def test_a_quick_turn_makes_one_edit_after_its_last_figure(length, shares, delays):
    during = [(length * share, True) for share in sorted([0, *shares])]
    after = [(length + delay, False) for delay in sorted([0, *delays])]
    [drawn_at] = edits([*during, *after])
    assert drawn_at > after[-1][0]


def test_a_long_turn_is_shown_soon_and_then_seldom_and_a_faster_chat_waits_less():
    turn = [*((second / 2, True) for second in range(140)), (70, False)]
    assert edits(turn) == [QUICK_TURN_SECONDS, 35, 65, 72.5]
    assert edits([(0, False)], chat_rate=10) == [0.25]


def test_quick_turns_without_a_break_do_not_hold_the_card_back():
    assert edits([(second, second % 2 == 0) for second in range(50)])[0] == LONGEST_SECONDS
