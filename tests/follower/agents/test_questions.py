"""The agent's forms and the owner's typed answers, in the world of fakes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import convert

from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.acp.elicitation import read_form
from bridge.follower.agents.forms import BadAnswer
from bridge.follower.agents.incoming.inbox import CommandTyped, SteeringOffered
from bridge.follower.agents.outgoing.form_steps import FormStep
from bridge.follower.agents.state.ports import Answered
from bridge.protocol.methods import AskQuestion
from bridge.protocol.parts import view_parts
from bridge.sandbox.scripted_questions import DATABASE, THE_REST
from routing.answers import AnswerMark, with_answer_mark
from tests.follower.agents.test_state import OPTIONS, REJECT, working_world

CODEX = {
    "db": {"type": "string", "title": "Which?", "oneOf": [{"const": "A"}, {"const": "None of the above"}]},
    "db_note": {"type": "string", "_meta": {"codex": {"questionId": "db", "role": "user_note"}}},
}


def form_of(properties, required=(), **more):
    return read_form({"mode": "form", "requestedSchema": {"properties": properties, "required": [*required]}, **more})


def asking(properties, required=(), **more):
    world = working_world()
    world.tell(events.FormAsked("form", form_of(properties, required, **more)))
    return world


def tap(world, label, picked=()):
    question_id, labels = world.questions.popitem()
    world.tell(Answered(question_id, next(n for n, each in enumerate(labels) if label in each), picked))


def write(world, words, picked=()):
    """Returns what the leader is told of the message."""
    world.typed.add(words)
    message = with_answer_mark({"text": words}, AnswerMark([*world.questions][-1], picked))
    world.tell(SteeringOffered(Turn(2, "steering", [message], None)))
    return world.settled.get(words)


def test_a_form_takes_taps_toggles_and_words_and_says_what_is_wrong_with_bad_ones():
    world = asking(DATABASE | THE_REST)
    assert world.machine.turns.state == "waiting for an answer"
    assert write(world, "DynamoDB") == "steered"
    assert write(world, "and the docs", picked=(0, 2)) == "steered"
    assert write(world, "70000") == "dropped" and "a whole number (1 to 65535)" in world.notices[-1]
    assert write(world, "5432") == "steered"
    tap(world, "No")
    content = {"question_0_custom": "DynamoDB", "question_1": ["Tests", "Lint"], "question_1_custom": "and the docs"}
    assert world.filled_in == {"form": ("accept", content | {"port": 5432, "seed": False})}
    assert world.machine.turns.state == "active" and not world.steered


def test_skipping_leaves_a_question_out_and_skipping_all_declines():
    world = asking(DATABASE | {"ok": {"type": "boolean"}})
    tap(world, "Skip")
    tap(world, "Yes")
    assert world.filled_in["form"] == ("accept", {"ok": True})
    world = asking(DATABASE)
    tap(world, "Skip")
    assert world.filled_in["form"] == ("decline", {})


def test_too_few_choices_bring_the_question_again():
    world = asking({"tags": {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 1}}, ["tags"])
    assert [*world.questions.values()] == [["a", "b", "Done", "✖ Decline"]]
    tap(world, "Done")
    assert not world.filled_in
    tap(world, "Done", (1,))
    assert world.filled_in["form"] == ("accept", {"tags": ["b"]})


def test_codex_gets_other_words_beside_the_choice_that_it_expects():
    world = asking(CODEX, ["db"])
    write(world, "B")
    assert world.filled_in["form"] == ("accept", {"db": "None of the above", "db_note": "B"})


@pytest.mark.parametrize(
    ("schema", "good", "value", "bad"),
    [
        ({"type": "number", "maximum": 2}, "1.5", 1.5, ["nan", "1e999", "3", "1_0", "one"]),
        ({"type": "integer"}, "1e2", 100, ["1.5", "9" * 5000]),
        ({"type": "boolean"}, " YES ", True, ["maybe"]),
        ({"type": "string", "enum": ["pg"], "enumNames": ["Postgres"]}, "postgres", "pg", ["MySQL"]),
        ({"type": "array", "items": {"enum": ["a", "b", "c"]}, "maxItems": 2}, "c, a", ["a", "c"], ["a,b,c", "d"]),
        ({"type": "string", "format": "date"}, "2030-02-28", "2030-02-28", ["2030-02-30", "20300228"]),
        ({"type": "string", "pattern": "^v", "maxLength": 2}, "v1", "v1", ["1", "v10"]),
        ({"type": "string", "pattern": r"^(\w+\s?)*$"}, "a b", "a b", ["please use the staging database " * 3 + "!"]),
        ({"type": "string", "pattern": "a{99999999999999999999}"}, "a", "a", []),
    ],
)
def test_typed_words_are_checked_against_the_schema(schema, good, value, bad):
    [field] = form_of({"x": schema}).fields
    assert field.with_words(good) == {"x": value}
    for words in bad:
        with pytest.raises(BadAnswer, match="needs"):
            field.with_words(words)


@pytest.mark.parametrize("more", [{"mode": "url"}, {"required": ["file"]}])
def test_what_a_chat_cannot_answer_is_declined_aloud(more):
    world = asking(DATABASE | {"file": {"type": "object"}}, **more)
    assert world.filled_in["form"][0] == "decline" and "declined" in world.notices[-1] and not world.questions


WORDS = st.sampled_from(["", " ", "\u200b", "\ud800", "<b>", "Done", "1. a", "x" * 200, "\u202e" * 60, None, 3])
CHOICES = st.lists(st.fixed_dictionaries({"const": WORDS, "title": WORDS, "description": WORDS}), max_size=3)
SCHEMAS = st.fixed_dictionaries(
    {"type": st.sampled_from(["string", "array", "number", "boolean", None])},
    optional={"title": WORDS, "default": WORDS, "oneOf": CHOICES, "items": st.fixed_dictionaries({"anyOf": CHOICES})},
)


@given(st.dictionaries(st.sampled_from(["a", "a_custom", " ", "\ud800"]), SCHEMAS, max_size=2), WORDS)
def test_any_form_can_be_shown_with_buttons_that_differ(properties, message):
    form = form_of(properties, message=message)
    for step in (FormStep(form, position) for position in range(len(form.fields) or 1)):
        labels = step.labels(str)
        asked = {"id": "q", "options": labels, "summary": step.summary(str), "toggles": step.toggles}
        assert convert(asked, AskQuestion).checked() and view_parts(step.view(str).text, "html")
        assert len(set(labels)) == len(labels)


@pytest.mark.parametrize("ending", [CommandTyped("stop"), events.TurnEnded("end_turn")])
def test_a_form_is_cancelled_with_its_turn(ending):
    world = asking(DATABASE)
    world.end_turn(ending) if isinstance(ending, events.TurnEnded) else world.tell(ending)
    tap(world, "Postgres")
    assert world.filled_in == {"form": ("cancel", {})}


def test_an_answer_to_a_question_that_was_withdrawn_steers():
    world = asking(DATABASE)
    world.tell(events.RequestWithdrawn("form"))
    write(world, "DynamoDB")
    world.drain()
    assert world.steered == ["DynamoDB"] and not world.filled_in


def test_a_message_that_is_no_reply_steers_only_after_the_request_is_decided():
    world = working_world()
    world.tell(events.PermissionAsked("request", events.ToolCall("call"), OPTIONS))
    world.offer_steering()
    world.drain()
    assert not world.steered and world.machine.turns.approvals.open
    world.tapped["request"] = REJECT
    tap_index = world.questions["request"].index(REJECT)
    world.tell(Answered("request", tap_index))
    world.tell(events.ToolChanged(events.ToolCall("call", status="failed"), is_new=False))
    world.drain()
    assert world.steered == world.offered


def refusing(kind):
    world = working_world()
    world.tell(events.PermissionAsked("request", events.ToolCall("call", kind=kind), OPTIONS))
    write(world, "Use Postgres")
    world.drain()
    assert not world.steered
    world.tell(events.ToolChanged(events.ToolCall("call", status="failed"), is_new=False))
    world.drain()
    return world


def test_a_reply_steers_once_the_agent_has_taken_the_refusal_in():
    assert refusing("execute").steered == ["Use Postgres"]


def test_a_reply_is_the_next_prompt_where_a_refusal_ends_the_work():
    world = refusing("switch_mode")
    world.end_turn(events.TurnEnded("cancelled"))
    world.drain()
    assert world.prompts[1:] == ["Use Postgres"] and not (world.steered or world.answers)
    assert world.settled == {"Use Postgres": "steered"}


@pytest.mark.parametrize("ending", ["stop", "exit"])
def test_a_reply_that_still_waits_is_held_when_the_turn_is_cut_short(ending):
    world = refusing("switch_mode")
    world.tell(CommandTyped("stop")) if ending == "stop" else world.die()
    assert world.settled == {"Use Postgres": "held"}
