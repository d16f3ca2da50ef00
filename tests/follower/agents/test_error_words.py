import json

import pytest

from bridge.follower.agents import events
from bridge.follower.agents.acp.error_words import explain_error, said_error
from bridge.follower.agents.incoming.prompts import Prompt
from tests.follower.agents.test_acp_client import overhear

BODY = json.dumps({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}, "request_id": "1"})
RETRIED = "exceeded retry limit, last status: 429 Too Many Requests"


@pytest.mark.parametrize(
    ("message", "detail", "words"),
    [
        ("Internal error: Limit hit", {"errorKind": "rate_limit"}, "Limit hit"),
        (f"API Error: 529 {BODY}", None, "API Error: 529 Overloaded"),
        ("Internal error", {"details": json.dumps([{"error": {"message": BODY}}])}, "Overloaded"),
        (f"status 529: {BODY}, url: here", BODY, "status 529: Overloaded, url: here"),
        (f"Cut: {BODY[:-22]}", None, "Cut: Overloaded"),
        ('{"code": 7}', None, "it gave no reason"),
        ("Deep: " + '{"error":' * 5000, None, "Deep"),
        ("No {name} in [this]", "at all", "No {name} in [this]: at all"),
    ],
    ids=range(8),
)
def test_an_error_is_words(message, detail, words):
    assert explain_error(message, detail) == words


@pytest.mark.parametrize(
    ("text", "has_message_id"),
    [(f"{BODY}\n\n", True), (f"```json\n{BODY}\n```\n\n", False), ('{"name": "x"}\n\n', False), (BODY, False)],
    ids=range(4),
)
def test_json_that_a_model_writes_is_left_alone(text, has_message_id):
    assert not said_error(text, has_message_id=has_message_id)


@pytest.mark.parametrize(("said", "words"), [(BODY, "Overloaded"), (RETRIED, RETRIED)], ids=["JSON", "words"])
def test_an_error_that_is_said_in_place_of_an_answer_fails_the_turn(said, words):
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": f"{said}\n\n"}}
    reported = overhear(lambda acp: acp.prompt(Prompt("go")), lambda _: {"stopReason": "end_turn"}, [chunk])
    assert reported[-2:] == [events.TextChunk(words, begins_message=True), events.TurnFailed(words)]
