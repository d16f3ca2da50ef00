import pytest

from bridge.agents.environment import agent_environment

CONFIG = """
[profiles.default]
token = "111:written"
[profiles.work]
token_env = 'WORK_BOT'
"""
INHERITED = {
    "TELEGRAM_BOT_TOKEN": "333:usual",
    "WORK_BOT": "222:exported\n",
    "COPY": "111:written",
    "HOOK": "https://example.test/bot222:exported/getMe",
    "NOTE": "was 333:usual",
    "THREADLINE_URL": "the parent's",
    "OPENAI_API_KEY": "kept",
}


@pytest.mark.parametrize("config", [CONFIG, CONFIG + "misspelt = 1", CONFIG + "[broken"])
def test_no_token_is_passed_on_even_when_the_config_has_a_typo(tmp_path, config):
    (file := tmp_path / "config.toml").write_text(config)
    assert agent_environment(INHERITED, file, "guest") == {"OPENAI_API_KEY": "kept", "THREADLINE_URL": "guest"}


def test_with_no_config_the_usual_variable_is_still_dropped(tmp_path):
    environment = agent_environment(INHERITED, tmp_path / "missing.toml", "guest")
    assert INHERITED.keys() - environment.keys() == {"TELEGRAM_BOT_TOKEN", "NOTE"}
