import shutil
from pathlib import Path

import pytest

from bridge.config import load_config
from bridge.follower.personas.config import ConfigErrors, read_settings
from bridge.follower.personas.models import ModelError, open_model
from bridge.follower.personas.settings import ANTHROPIC_URL, ModelSettings
from bridge.follower.personas.transcript import Entry, ModelInput
from bridge.sandbox.scripted_model import ScriptedReply
from tools.strict_model import StrictModel

PROFILES = '[profiles.default]\ntoken = "1:a"\n[profiles.pip]\ntoken = "2:b"\n'
PROMPT = ModelInput("system", (Entry("user", "hello"),), 10, cache_key="key")


def test_all_errors_are_reported_at_once(tmp_path):
    (path := tmp_path / "config.toml").write_text(f"""{PROFILES}
        [group]
        admins = ["@someone"]
        [personas]
        stray = 1
        [personas.a]
        persona = "missing.md"
        probabilty = 0.1
        cooldown = -1
        probability = 0.6
        compaction_threshold = 60000
        search = true
        [personas.b]
        model = "m"
        api_key_env = "NOT_SET_ANYWHERE"
        probability = 0.6
        summary_model = {{ model = "s", api = "other" }}
        [personas.c]
        profile = "nobody"
        api_key_env = "sk-a-real-key"
    """)
    with pytest.raises(ConfigErrors) as raised:
        read_settings(load_config(path))
    report = "\n".join(raised.value.problems)
    expected = [
        *(
            "group.admins must",
            "personas.stray is not",
            "a.persona names",
            "did you mean probability",
            "a.cooldown must",
        ),
        *(
            "a.model is missing",
            "a.compaction_threshold must",
            "a.search needs",
            "needs NOT_SET_ANYWHERE",
            "more than 1",
        ),
        *("b.persona must", "b.summary_model.api must", "share a bot", "--profile nobody", "c.api_key_env must"),
    ]
    assert [each for each in expected if each not in report] == [] and "sk-a" not in report


def test_the_examples_load(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[3] / "examples/personas", tmp_path, dirs_exist_ok=True)
    (path := tmp_path / "config.toml").write_text(PROFILES + path.read_text())
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_API_KEY", vendor)
    ada, pip = read_settings(load_config(path)).personas.values()
    assert [each.api_key for each in (ada.chat, ada.summary, pip.chat)] == ["OPENAI", "OPENAI", "ANTHROPIC"]
    assert ModelSettings("m", base_url="http://127.0.0.1:1/v1").api_key == "none"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"model": "gpt-4o"}, ("openai-responses", "OPENAI_API_KEY", "short", False, False)),
        ({"model": "gpt-5-mini", "api": "openai"}, ("openai-responses", "OPENAI_API_KEY", "short", False, True)),
        ({"model": "gpt-6-luna", "reasoning": "none"}, ("openai-responses", "OPENAI_API_KEY", "short", True, False)),
        ({"model": "gpt-6-luna", "base_url": "http://127.0.0.1:1/v1"}, ("openai", "", "short", False, False)),
        ({"model": "claude-haiku-4-5"}, ("anthropic", "ANTHROPIC_API_KEY", "long", True, True)),
        ({"base_url": f"{ANTHROPIC_URL}/v1"}, ("anthropic", "ANTHROPIC_API_KEY", "long", True, True)),
    ],
)
def test_what_follows_from_a_models_name_and_server(given, expected):
    model = ModelSettings(**given)
    assert (model.dialect, model.key_variable, model.retention, model.takes_marks, model.may_reason) == expected


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_an_error_never_shows_the_key_and_a_refusal_is_not_billed(tmp_path, monkeypatch, api):
    monkeypatch.setenv("KEY", "sk-secret")
    with StrictModel(lambda _: ScriptedReply("bad key sk-secret", status=401)) as server:
        model = open_model(ModelSettings("m", api, server.url, "KEY"), tmp_path)
        with pytest.raises(ModelError, match="bad key <key>") as raised:
            model.answer(PROMPT)
    assert (raised.value.may_be_billed, len(server.requests)) == (False, 1)
