import os
from http.server import BaseHTTPRequestHandler

import pytest
from pydantic import TypeAdapter

from bridge.costs.pricing import Tokens
from bridge.follower.personas.models import ModelError, open_model
from bridge.follower.personas.prefix import SEND
from bridge.follower.personas.settings import ModelSettings
from bridge.follower.personas.transcript import Entry, FinishReason, Image, ModelInput, ToolUse
from tools.strict_model import StrictModel

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "send", "arguments": '{"message": "hi"}'}
PROSE = {
    "type": "message",
    "id": "m1",
    "role": "assistant",
    "status": "completed",
    "content": [{"type": "output_text", "text": "Well.", "annotations": []}],
}
USAGE = {
    "input_tokens": 100,
    "output_tokens": 20,
    "total_tokens": 120,
    "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
    "output_tokens_details": {"reasoning_tokens": 5},
}
HELLO = ModelInput("system", (Entry("user", "hello"),), 16, (SEND,), cache_key="key")


@pytest.fixture
def responses(monkeypatch):
    """A server of the Responses API. What goes either way must fit the SDK's own types."""
    from openai.types.responses import Response

    def answer(server, path, body):
        server.requests.append((path, body))
        return 200, server.response

    def respond(**fields):
        head = {"id": "r", "object": "response", "created_at": 0, "model": "m", "output": [], "usage": USAGE}
        server.response = head | {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []} | fields
        Response.model_validate(server.response)

    monkeypatch.setattr(StrictModel, "_answer", answer)
    with StrictModel() as server:
        server.respond = respond
        yield server


@pytest.mark.parametrize(("api", "module"), [("openai", "openai_common"), ("anthropic", "anthropic_messages")])
def test_a_vendors_variables_go_to_its_own_address_only(api, module, monkeypatch, tmp_path):
    vendor, heard, respond = api.upper(), [], BaseHTTPRequestHandler.send_response
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{vendor}_{name}", "private")
    monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: Bearer private")
    monkeypatch.setattr(
        BaseHTTPRequestHandler,
        "send_response",
        lambda self, status: heard.append(self.headers) or respond(self, status),
    )
    with StrictModel() as server:
        settings, prompt = ModelSettings("m", api, server.url), ModelInput("system", (Entry("user", "hi"),), 16)
        open_model(settings, tmp_path).answer(prompt)
        monkeypatch.setattr(f"bridge.follower.personas.models.{module}.{vendor}_URL", server.url)
        open_model(settings, tmp_path).answer(prompt)
    assert "private" not in str(heard[0])
    assert heard[1]["X-Gateway"] == os.environ[f"{vendor}_API_KEY"] == "private"


def test_a_tool_round_through_the_responses_api(responses, tmp_path):
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    (tmp_path / "a.jpg").write_bytes(b"jpeg")
    model = open_model(ModelSettings("gpt-6-luna", "openai-responses", responses.url, reasoning="low"), tmp_path)
    responses.respond(output=[THOUGHT, PROSE, CALL])
    answer = model.answer(HELLO)
    assert (answer.text, answer.calls) == ("Well.", (ToolUse("c1", "send", {"message": "hi"}),))
    assert (answer.tokens, answer.reasoning_tokens, answer.ending) == (
        Tokens(100, 60, 20, 30, 0),
        5,
        FinishReason.WHOLE,
    )

    result, batch = Entry("tool", "ok", answers="c1"), Entry("user", "look", (Image("[image]", "a.jpg"),))
    earlier = batch, Entry("assistant", "[no_send]"), batch, Entry("assistant", calls=answer.calls), result, batch
    tail = Entry("user", "stickers"), Entry("assistant", calls=answer.calls, signed=answer.signed), result
    model.answer(ModelInput("system", earlier, 16, (SEND,), tail, "key"))
    path, body = responses.requests[-1]
    checker = TypeAdapter(ResponseCreateParamsNonStreaming)
    assert checker.dump_python(checker.validate_python(body), mode="json", warnings=False) == body
    assert (path, body["store"], body["input"][-4:-1]) == ("/v1/responses", False, [THOUGHT, PROSE, CALL])
    assert [index for index, each in enumerate(body["input"]) if "prompt_cache_breakpoint" in str(each)] == [0, 3, 6]


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({"incomplete_details": {"reason": "max_output_tokens"}}, FinishReason.CUT_SHORT),
        ({"incomplete_details": {"reason": "content_filter"}}, FinishReason.FILTERED),
        ({"error": {"code": "invalid_prompt", "message": "no"}, "usage": None}, FinishReason.FILTERED),
    ],
)
def test_a_response_that_did_not_end_says_why(responses, tmp_path, fields, ending):
    model = open_model(ModelSettings("m", "openai-responses", responses.url), tmp_path)
    responses.respond(**fields)
    assert model.answer(HELLO).ending == ending
    responses.respond(error={"code": "server_error", "message": "no"})
    with pytest.raises(ModelError, match="server_error"):
        model.answer(HELLO)


@pytest.mark.parametrize(
    ("model", "api", "keys"),
    [
        ("gpt-5-mini", "openai-responses", {"prompt_cache_key", "prompt_cache_retention"}),
        ("gpt-5.6-luna", "openai-responses", {"prompt_cache_key", "prompt_cache_options"}),
        ("gpt-5.6-luna", "openai", set()),
    ],
)
def test_a_request_holds_only_the_cache_fields_that_its_server_knows(tmp_path, model, api, keys):
    """It is built, and never sent."""
    settings = ModelSettings(model, api, "http://127.0.0.1:1/v1", cache_retention="long")
    assert {key for key in open_model(settings, tmp_path).request(HELLO) if "cache" in key} == keys
