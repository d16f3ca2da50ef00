import re
from datetime import timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.cards import events as e
from bridge.cards.fold import Activity
from bridge.cards.layout import draw, says_the_same
from bridge.cards.redaction import scrub
from bridge.costs.litellm import read_entry
from bridge.costs.prices import Prices
from bridge.telegram.html import parse_html
from tests.follower.lingtai.agent import PRICES, T0

WHOLE_CARD = f"""\
<b>⚙️ Working</b> · open the first failure · ~$0.09

📋 <b>ACTIVITIES</b>
──── <tg-time unix="{T0 + 11:.0f}" format="T">10:00:11 U+2</tg-time> ────
↻11.5s · ⏱3.5s · ⚡2.0s · 50 tok/s
↓500 (100) Δ +2.0k ↑4.0k ◌ 12.0k | 66.7%
$0.0322 · ↓$0.0100 ↑$0.0190 | $0.0032
• I will check &lt;the&gt; build.
✓ <code>shell.run</code>: list the failing tests (2.3s, success)
• <code>file.read</code>: open the first failure (0ms, running)

📊 <b>SESSION</b>
<b>Agent</b> · active (started <tg-time unix="{T0 + 12:.0f}" format="r">10:00:12 U+2</tg-time>) · demo-large · \
@api.example.com
<b>Context</b> · ctx 6% · 12.0k/200.0k · tokens 22.0k · out 800
<b>Cache</b> · cache 36.4% · miss 14.0k/1.0M · calls 2
<b>Cost</b> · total ~$0.0862 · in $0.0120 · write $0.0550 · read $0.0032 · out $0.0160

🪪 <b>IDENTITY</b>
<b>Device</b> · laptop · shell bash
<b>Path</b> · <code>/srv/scout</code>

⚙️ <b>ASYNC WORK</b>
<b>Status</b> · running 2 · done 1
<b>Scope</b> · recorded jobs: running, queued, or finished in the last 10m
<b>Daemons</b> · running 1 · done 1 · demo-mini × 2
<b>Backends</b> · lingtai 2
<b>Shell</b> · running 1
<b>Daemon stats</b> · in 4.4k · out 400 · cache 25.0% · api 3

🕒 Updated <tg-time unix="{T0 + 20:.0f}" format="T">10:00:20 U+2</tg-time>
<i>Costs are list-price estimates, not a bill.</i>
<i>/taskcard off hides this card. /taskcard 1-10 sets how many steps it shows (now 1).</i>
<i>/taskcard legend explains it. /taskcard brief shortens it.</i>"""


def folded(*events, prices=PRICES, now=T0):
    activity = Activity()
    activity.fold(map(scrub, events), prices, now)
    return activity


def card(*events, **options):
    return draw(folded(*events), PRICES, T0, **options).visible


def length(text):
    return len(text.encode("utf-16-le")) // 2


def test_a_whole_card():
    rates = {"input_cost_per_token": 4e-6, "output_cost_per_token": 2e-5, "cache_read_input_token_cost": 4e-7}
    prices = Prices("ok", {"demo-large": read_entry(rates | {"cache_creation_input_token_cost": 5e-6})})
    timing = {"first_token_seconds": 2.0, "generation_seconds": 6.0, "generation_tokens": 400}
    activity = folded(
        e.Agent(endpoint="api.example.com", window=200_000, device="laptop", shell="bash", path="/srv/scout"),
        e.Call("demo-large", 10000, 0, 300, 0, 8000, id="a"),
        e.Text("Earlier.", "a", at=T0),
        e.Text("I will check <the> build.", "b", at=T0 + 11.5),
        e.Tool("shell", "run", "list the failing tests", "b", id="t1"),
        e.ToolDone("t1", seconds=2.3),
        e.Tool("file", "read", "open the first failure", "b", id="t2"),
        e.Call("demo-large", 12000, 8000, 500, 100, 3000, id="b", **timing),
        e.Totals(miss_budget=10**6),
        e.State("active", at=T0 + 12),
        e.Jobs(e.Lane(running=1, done=1), e.Lane(running=1), {"demo-mini": 2}, {"lingtai": 2}, 4400, 1100, 400, 3),
        prices=prices,
        now=T0 + 20,
    )
    assert draw(activity, prices, T0 + 20, zone=timezone(timedelta(hours=2))).params["text"] == WHOLE_CARD


def test_the_clock_alone_never_changes_a_card():
    for activity in folded(e.State("active")), folded(e.State("idle")):
        assert draw(activity, PRICES, T0) == draw(activity, PRICES, T0 + 9999)


def test_a_later_time_of_update_is_no_news_and_anything_else_is():
    def markup(*events, now):
        return draw(folded(e.State("idle"), *events, now=now), PRICES, now).params["text"]

    assert markup(now=T0) != markup(now=T0 + 5) and says_the_same(markup(now=T0), markup(now=T0 + 5))
    assert not says_the_same(markup(e.Note("🕒 Updated a"), now=T0), markup(e.Note("🕒 Updated b"), now=T0))


def test_a_detached_agent_is_offline_and_has_no_jobs():
    text = card(e.State("active"), e.Jobs(shell=e.Lane(running=1)), is_attached=False)
    assert "Agent · offline\n" in text and "ASYNC" not in text


def test_daemons_that_report_no_usage():
    text = card(e.Jobs(e.Lane(failed=1), models={"m": 1}))
    assert "Daemons · failed 1 · m\nDaemon stats · usage n/a (no positive usage reported)" in text


def test_the_last_groups_are_shown_with_their_last_rows():
    texts = [e.Text(f"{group}.{row}", str(group)) for group in range(12) for row in range(30 if group == 11 else 1)]
    assert re.findall("• (.*)", card(*texts, groups=2)) == ["10.0", *(f"11.{row}" for row in range(6, 30))]


def many_models(count):
    return e.Jobs(e.Lane(running=count), models={f"model-number-{n:02}-{'x' * 30}": 1 for n in range(count)})


def test_excerpts_shrink_evenly_before_anything_is_omitted():
    text = card(many_models(20), *(e.Text("word" * 120, "a") for _ in range(10)))
    assert "omitted" not in text and 3400 < length(text) <= 3500
    assert len({len(row) for row in re.findall("• (.*…)", text)}) == 1


def test_long_lists_give_way_before_rows_do():
    text = card(many_models(90), *(e.Text("word" * 120, "a") for _ in range(10)))
    assert re.search(r"Daemons .* \+\d+ omitted\n", text)
    assert text.count("• word") == 10 and length(text) <= 3500


def test_the_oldest_rows_go_last_of_all():
    tools = [e.Tool("t" * 60, "a" * 60, f"{group}.{row}", str(group)) for group in range(10) for row in range(24)]
    text = card(e.NewSession(), *tools, groups=10)
    assert ": 9.23 (" in text and ": 0.0 (" not in text and "Cost · " in text and length(text) <= 3500


def test_the_note_is_markdown_and_never_markup():
    note = "# Plan\n- [x] count\n- [ ] **report** via `email`\n\n<b>raw</b> & **unmatched"
    chunk = draw(folded(e.Note(note)), PRICES, T0)
    assert "<b>report</b> via <code>email</code>" in chunk.params["text"]
    assert chunk.visible.endswith("<b>raw</b> & **unmatched")
    assert "# Plan" not in chunk.visible and "[x]" not in chunk.visible


@pytest.mark.parametrize("note", ["word " * 900, "**a** `b` " * 400, "😀" * 3500, "<&>" * 1200, "\u200b"])
def test_any_note_leaves_one_message_with_the_figures_in_it(note):
    rows = [e.Text("word" * 120, "a") for _ in range(24)]
    text = card(e.NewSession(), *rows, e.Note(note))
    assert length(text) <= 4096 and "Cost · total ~$0" in text and "🕒 Updated" in text
    assert ("FROM THE AGENT" in text) == (note != "\u200b")


words = st.text(max_size=40) | st.sampled_from(["😀" * 600, "<&" * 300, "</b>"])


@settings(max_examples=25)
@given(st.lists(st.builds(e.Tool, words, words, words, st.sampled_from("abc")), max_size=40), words, words)
def test_every_card_is_one_valid_message(tools, name, note):
    agent = e.Agent(name, name, name, name, name, name, 1, name, name, name)
    chunk = draw(folded(agent, many_models(99), *tools, e.Note(note)), PRICES, T0, groups=10)
    assert parse_html(chunk.params["text"]).text == chunk.visible
    assert length(chunk.visible) <= 4096 and "🕒 Updated" in chunk.visible
