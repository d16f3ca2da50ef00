import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config import load_config
from bridge.errors import ConfigError

CLEAN = 'listen = "127.0.0.1:9000"\n\n[profiles.default]\ntoken = "123:abc"\nchat_rate = 2\n'


def load(tmp_path, content):
    path = tmp_path / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogatepass"))
    return load_config(path)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("token", "Token").replace("profiles", "PROFILES"),
        CLEAN.replace("= 2", '= "2"'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("chat_rate", "chatrate"), "profiles.default.chatrate is not a setting; did you mean chat_rate?"),
        (CLEAN.replace("profiles", "profile"), "profile is not a setting; did you mean profiles?"),
        (CLEAN + "zzz = 1", "zzz is not a setting; the keys here are token,"),
        (CLEAN.replace("= 2", "= 0"), "profiles.default.chat_rate must be a number of calls a second, above 0"),
        (CLEAN.replace("= 2", "= nan"), "chat_rate must be a number"),
        (CLEAN + 'api_url = "example.org"', "api_url must be an address such as"),
        (CLEAN + 'TOKEN = "1:x"', "token is set twice"),
        (CLEAN.replace("127.0.0.1", "0.0.0.0"), "listen must be a loopback address"),
        (CLEAN + '[remote]\nlisten = "0.0.0.0:8766"', "would send keys over the network in the clear"),
        (CLEAN + '[remote]\nlisten = "0.0.0.0:65536"', "remote.listen must be an address and a port"),
        (CLEAN.replace(".default]", "]"), "profiles.token is not a profile; write [profiles.NAME]"),
        (CLEAN.replace("default", '"../up"'), "is not a profile"),
        (CLEAN.replace('"123:abc"', "123:abc"), "is not valid TOML"),
        (CLEAN.replace("token = ", "token =\u00a0").replace("\n", "\r\n"), "that is a non-breaking or wide space"),
        (CLEAN.replace('"123:abc"', "\u201c123:abc\u201d"), "that is a curly quote"),
        (CLEAN.replace("token", "\u200btoken"), "there is an invisible character"),
        (f"```toml\n{CLEAN}```", "remove the backticks"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(tmp_path, content, words):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(str(tmp_path / "config.toml"))
    assert words in str(caught.value)
    assert "123:abc" not in str(caught.value)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "has no token"),
        ('token = "secret words"', "is not a bot token"),
        ('token_env = "UNSET_VARIABLE"', "UNSET_VARIABLE, which is not set"),
        ('token_env = "123:secret"', "is not the name of a variable"),
        ('token = "1:secret"\ntoken_env = "X"', "keep one"),
    ],
)
def test_a_token_that_cannot_be_used_is_explained_and_not_repeated(tmp_path, line, words):
    with pytest.raises(ConfigError, match=words) as caught:
        load(tmp_path, f"[profiles.default]\n{line}").token("default")
    assert "secret" not in str(caught.value).replace(str(tmp_path), "")


def test_a_token_can_come_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_BOT", "9:xyz\n")
    assert load(tmp_path, '[profiles.default]\ntoken_env = "MY_BOT"').token("default") == "9:xyz"


@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.text(max_size=4))
def test_any_slip_loads_or_is_a_config_error(tmp_path, at, cut, typed):
    try:
        config = load(tmp_path, CLEAN[:at] + typed + CLEAN[at + cut :])
    except ConfigError as error:
        assert str(tmp_path) in str(error)  # noqa: PT017
    else:
        assert 0 <= int(config.listen.rpartition(":")[2]) <= 65535
