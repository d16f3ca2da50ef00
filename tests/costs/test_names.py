"""A model's name as agents and gateways write it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.costs.litellm import read_entry, read_list
from bridge.costs.prices import Prices, Unpriced
from bridge.costs.pricing import Cost, Terms, Tokens
from bridge.costs.tariff import Usage

# Each entry's provider, and its price for the one token that is quoted.
ENTRIES = {
    "claude-big-4-6": ("anthropic", 1),
    "global.anthropic.claude-big-4-6-20260101-v1:0": ("bedrock_converse", 2),
    "us.anthropic.claude-big-4-6-20260101-v1:0": ("bedrock_converse", 3),
    "bedrock/eu-west-2/zai.glm-5.1": ("bedrock", 14),
    "vertex_ai/claude-big-4-6": ("vertex_ai-anthropic_models", 4),
    "gpt-x": ("openai", 5),
    "gpt-x-2024-05-13": ("openai", 6),
    "azure/gpt-x": ("azure", 7),
    "azure/eu/gpt-x": ("azure", 8),
    "openrouter/openai/gpt-x": ("openrouter", 9),
    "zai/glm-5.1": ("zai", 10),
    "deepinfra/zai-org/GLM-5.1": ("deepinfra", 11),
    "groq/twin": ("groq", 12),
    "cerebras/twin": ("cerebras", 12),
    "gemini/gemini-x": ("gemini", 13),
    "ollama/small:8b": ("ollama", 0),
}
LIST = {name: {"litellm_provider": it[0], "input_cost_per_token": it[1]} for name, it in ENTRIES.items()}
PRICES = Prices("ok", read_list(json.dumps(LIST | {"claude-big-latest": {"alias_of": "claude-big-4-6"}}).encode()))


def quote(model, provider=None, region=None, prices=PRICES):
    cost = prices.quote(model, Usage(Tokens(1, 0, 0), Terms(provider, region=region)))
    return cost if isinstance(cost, Unpriced) else f"{'' if cost.is_exact else '≥'}{cost.total:g}"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Claude-Big-4.6[1m]", "1"),
        ("claude-big-4-6-20260101", "1"),
        ("claude-big-latest", "1"),
        ("anthropic/claude-big-4.6", "1"),
        ("my-gateway/anthropic/claude-big-4-6 my-gateway", "1"),
        ("us.anthropic.claude-big-4-6[1m] amazon-bedrock", "3"),
        ("bedrock/converse/us.anthropic.claude-big-4-6-20260101-v1:0", "3"),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-big-4-6-20260101-v1:0", "2"),
        ("claude-big-4-6@20260101", "4"),
        ("projects/p/locations/global/publishers/anthropic/models/claude-big-4-6", "4"),
        ("claude-big-4-6 google-vertex", "4"),
        ("gpt-x openai-codex", "5"),
        ("gpt-x 127.0.0.1:4000", "5"),
        ("gpt-x shop.openai.azure.com", "7"),
        ("gpt-x azure eu", "8"),
        ("openai/gpt-x openrouter.ai", "9"),
        ("glm-5.1 api.z.ai", "10"),
        ("z-ai/glm-5.1", "10"),
        ("zai.glm-5.1 bedrock-runtime.eu-west-2.amazonaws.com", "14"),
        ("zai-org/glm-5.1 deepinfra", "11"),
        ("twin", "12"),
        ("twin openai", "12"),
        ("models/gemini-x", "13"),
        ("google/gemini-x", "13"),
        ("small:8b ollama", "0"),
        ("openai/gpt-x:free openrouter", "0"),
        ("openai/gpt-x:nitro openrouter", "≥9"),
        ("anthropic/claude-big-4.6 openrouter", "≥1"),
        ("openrouter/anthropic/claude-big-4.6", "≥1"),
        ("claude-big-4-6 bedrock", "≥1"),
        ("glm-5.1", Unpriced.AMBIGUOUS),
        ("glm-5.1 api.z.ai.example.org", Unpriced.AMBIGUOUS),
        ("gpt-x-2031-01-01", Unpriced.AMBIGUOUS),
        ("gpt-x ollama", Unpriced.NOT_LISTED),
        ("twin lmstudio", Unpriced.NOT_LISTED),
        ("small:70b ollama", Unpriced.NOT_LISTED),
        ("gpt-x-mini", Unpriced.NOT_LISTED),
        ("claude-big-4", Unpriced.NOT_LISTED),
    ],
)
def test_a_name(written, expected):
    assert quote(*written.split()) == expected


def test_the_users_own_price_is_found_by_the_same_names():
    own = {name: read_entry({"input_cost_per_token": rate}) for name, rate in {"Mine": 20, "zai/glm-5.1": 21}.items()}
    prices = Prices("ok", PRICES.listed, own)
    assert [quote(*it.split(), prices=prices) for it in ("mine[1m]", "glm-5.1 zai", "glm-5.1 deepinfra")] == [
        "20",
        "21",
        "11",
    ]


pieces = st.sampled_from([*ENTRIES, "/", ":", ".", "@", "[1m]", ":free", ":nitro", "openai", " ", "["])


@given(st.lists(pieces, max_size=5).map("".join), st.none() | pieces)
def test_any_name_has_a_price_or_a_reason(model, provider):
    cost = PRICES.quote(model, Usage(Tokens(1, 0, 0), Terms(provider)))
    assert isinstance(cost, Cost | Unpriced)
