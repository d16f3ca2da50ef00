import pytest

from bridge.cards import events as e
from bridge.costs.prices import Prices
from bridge.leader.access.liveness import Liveness
from bridge.leader.features.activity.aggregator import TASK_CARD
from bridge.leader.messages import Redraw
from bridge.leader.store.spend import next_midnight
from bridge.leader.store.turns import TurnState
from bridge.protocol import methods
from bridge.telegram.html import parse_html
from routing.callers import Author
from routing.targets import LEADER_SEAT
from tests.leader.in_process import NOON, Profile

BRIEF = e.Agent(is_brief=True)


def text_of(profile, seat_id, name):
    return parse_html(profile.store.cards.wanted(seat_id, Author.LEADER, name)["text"]).text


def card(profile):
    profile.aggregator().redraw(Prices())
    return text_of(profile, profile.seat, TASK_CARD)


def asks_for_redraw(profile, after):
    profile.signals.clear()
    profile.wait(after)
    return Redraw(profile.seat) in profile.signals


def answer_to(profile, command):
    profile.owner_says(command)
    return profile.outgoing()[-1]


def status(profile):
    [answer] = profile.send(None, methods.GetStatus())
    return answer["result"]


def ask(profile, key, **options):
    profile.send(key, methods.AskQuestion(id="q", text="Deploy?", options=["Yes"], **options))


def test_the_owners_choice_of_form_outranks_the_reporters(profile):
    def is_brief():
        return "SESSION" not in card(profile)

    profile.report(e.State("idle"))
    assert not is_brief()
    profile.report(BRIEF)
    assert is_brief()
    for command, expected in ("full", False), ("BRIEF", True), ("on", True), ("3", False):
        profile.owner_says(f"/taskcard {command}")
        assert is_brief() == expected
    buttons = answer_to(profile, "/taskcard")["reply_markup"]["inline_keyboard"][0]
    profile.tap(buttons[0]["callback_data"])
    assert is_brief()
    assert "growth of the input" in answer_to(profile, "/taskcard legend")["text"]


def test_todays_cost_turns_over_at_midnight_and_a_quota_at_its_reset(profile):
    profile.report(BRIEF, e.Call(dollars=2.0), e.Quota([e.QuotaMeter("5 h", 80, NOON + 10)]))
    assert "Today · ~$2.00" in card(profile) and "80% used" in card(profile)
    assert not asks_for_redraw(profile, after=9) and asks_for_redraw(profile, after=1)
    assert "Today · ~$2.00" in card(profile) and "80% used" not in card(profile)
    assert not asks_for_redraw(profile, after=5)
    profile.wait(next_midnight(NOON) - profile.clock.now - 5)
    profile.wait(1)
    card(profile)
    assert asks_for_redraw(profile, after=4)
    assert "Today" not in card(profile) and "Session · ~$2.00" in card(profile)
    assert not asks_for_redraw(profile, after=5)


@pytest.mark.parametrize(("is_optional", "state"), [(True, "working"), (False, "waiting for you")])
def test_a_question_waits_for_the_owner_and_a_menu_does_not(profile, is_optional, state):
    profile.report(e.State("working in the background"))
    ask(profile, profile.key, is_optional=is_optional)
    profile.wait(1)
    assert status(profile)["followers"][0]["state"] == state
    assert state in card(profile).splitlines()[0].lower()


def test_a_held_prompt_waits_for_the_owner(profile):
    profile.store.turns.queue(profile.seat, 1, [{"message_id": 1, "text": "go on"}], TurnState.HELD)
    [follower] = status(profile)["followers"]
    assert (follower["state"], follower["turns"]) == ("waiting for you", 1)


def test_a_script_with_no_name_waits_for_the_owner(profile):
    profile.wait(3)
    assert text_of(profile, LEADER_SEAT, "overview").startswith("🟢 agent is idle\n")
    ask(profile, None)
    profile.wait(3)
    assert text_of(profile, LEADER_SEAT, "overview").startswith("✋ a script is waiting for you\n")
    assert status(profile)["unnamed_questions"] == 1 and len(status(profile)["followers"]) == 1


def test_a_quick_turn_does_not_edit_the_overview_and_a_long_one_does(profile):
    liveness = profile.wiring.get(Liveness)

    def first_line_after(seconds):
        for _ in range(0, seconds, 3):
            liveness.see(liveness.current(profile.seat).id)
            profile.wait(3)
        return text_of(profile, LEADER_SEAT, "overview").splitlines()[0]

    assert first_line_after(3) == "🟢 agent is idle"
    profile.report(e.State("active"))
    assert first_line_after(6) == "🟢 agent is idle"
    profile.report(e.State("idle"), e.Call(dollars=1.0))
    assert first_line_after(9) == "🟢 agent is idle"
    profile.report(e.State("active"))
    assert first_line_after(9) == "⚙️ agent is working · ~$1.00 today"


def test_usage_shows_each_subscription_once_with_its_latest_figures(tmp_path):
    profile = Profile(tmp_path)
    own_key, own_seat = profile.key, profile.seat
    profile.report(e.Quota([e.QuotaMeter("5 h", 10, NOON + 600)], "<Pro>", at=NOON - 60))
    for name, percent, account in ("twin", 20, None), ("work", 30, "other"):
        profile.key = profile.send(None, methods.Attach(name))[0]["result"]["key"]
        profile.seat = profile.store.seats.named(name).id
        profile.report(e.Quota([e.QuotaMeter("5 h", percent, NOON + 600)], "<Pro>", account))
    profile.key, profile.seat = own_key, own_seat
    here, everywhere = (parse_html(answer_to(profile, each)["text"]).text for each in ("/usage", "/usage all"))
    assert "<Pro> quota · agent, twin · " in here and "20% used" in here and "10%" not in here and "30%" not in here
    assert everywhere.count("<Pro> quota") == 2 and "30% used" in everywhere
    profile.clock.now += 600
    assert "% used" not in answer_to(profile, "/usage")["text"]
