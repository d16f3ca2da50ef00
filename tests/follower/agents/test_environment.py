import pytest

from bridge.follower.agents.process.environment import Secrets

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
    assert Secrets.find(INHERITED, file).withheld_from(INHERITED) == {"OPENAI_API_KEY": "kept"}


def test_with_no_config_the_usual_variable_is_still_dropped(tmp_path):
    environment = Secrets.find(INHERITED, tmp_path / "missing.toml").withheld_from(INHERITED)
    assert INHERITED.keys() - environment.keys() == {"TELEGRAM_BOT_TOKEN", "NOTE", "THREADLINE_URL"}
