import gzip
import subprocess
import sys

import pytest

from bridge.config import PRICES_URL, PricesConfig, load_prices
from bridge.costs.download import MAX_DECODED_BYTES, MAX_WIRE_BYTES, fetch
from bridge.costs.loader import FRESH_SECONDS, RETRY_SECONDS, PriceLoader
from bridge.costs.pricing import Tokens
from bridge.costs.tariff import Usage
from bridge.errors import ConfigError

NOW = 1_800_000_000.0
OTHER = b'{"other": {"input_cost_per_token": 2}}'


@pytest.fixture
def loader(server, home):
    return PriceLoader(PricesConfig(server.url), home)


def test_a_list_is_fresh_for_six_hours_and_outlives_the_process(loader, server, home):
    assert (loader.prices(NOW).status, loader.is_due(NOW)) == ("loading", True)
    loader.refresh(NOW)
    again = PriceLoader(loader.config, home)
    assert again.prices(NOW) == loader.prices(NOW) and list(again.prices(NOW).listed) == ["demo"]
    moments = (NOW + FRESH_SECONDS - 1, NOW + FRESH_SECONDS, NOW - 3600)
    assert [(again.prices(at).status, again.is_due(at)) for at in moments] == [("ok", False), *[("stale", True)] * 2]
    assert PriceLoader(PricesConfig(server.url + "?other"), home).prices(NOW).status == "loading"


def test_a_failure_is_retried_after_five_minutes(loader, server):
    server.status = 503
    loader.refresh(NOW)
    assert loader.prices(NOW).status == "unavailable" and "answered 503" in loader.problem
    assert [loader.is_due(NOW + wait) for wait in (RETRY_SECONDS - 1, RETRY_SECONDS)] == [False, True]


@pytest.mark.parametrize(
    ("make_body", "problem"),
    [
        (lambda: b"<html>", "not a JSON object"),
        (lambda: OTHER[:-1], "not a JSON object"),
        (lambda: b'{"a":' + b"[" * 100_000, "not a JSON object"),
        (lambda: b'{"error": "no"}', "prices no model"),
        (lambda: gzip.compress(OTHER)[:-12], "damaged"),
        (lambda: OTHER.ljust(MAX_WIRE_BYTES + 1), "over 8 MiB"),
        (lambda: gzip.compress(OTHER.ljust(MAX_DECODED_BYTES + 1), 1), "over 64 MiB"),
    ],
)
def test_a_bad_download_never_replaces_a_good_list(loader, server, home, make_body, problem):
    loader.refresh(NOW)
    server.body = make_body()
    loader.refresh(later := NOW + FRESH_SECONDS)
    assert problem in loader.problem
    for prices in (loader.prices(later), PriceLoader(loader.config, home).prices(later)):
        assert (prices.status, list(prices.listed)) == ("stale", ["demo"])


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["headers", "body"])
def test_a_drip_runs_into_the_deadline(server, start):
    def drip(connection):
        connection.write(start)
        while not server.closing.wait(0.02):
            connection.write(b" ")

    server.script = drip
    with pytest.raises(ValueError, match="too long"):
        fetch(server.url, deadline_seconds=0.2)


def test_a_download_that_breaks_off_is_a_failure(server):
    server.script = lambda connection: connection.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n" + OTHER)
    with pytest.raises(ValueError, match="connection failed"):
        fetch(server.url)


def test_no_credentials_are_sent(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password made-up")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.body = gzip.compress(OTHER)
    assert fetch(server.url) == OTHER
    assert "Authorization" not in server.requests[0]


def test_a_dropped_model_is_kept_for_reports(loader, server):
    loader.refresh(NOW)
    server.body = OTHER
    loader.refresh(NOW)
    assert set(loader.prices(NOW).listed) == {"other"}
    assert set(loader.prices(NOW, with_retired=True).listed) == {"demo", "other"}


def test_a_damaged_copy_on_disk_is_fetched_again(loader, home):
    (home.folder() / "prices.json").write_bytes(b"\xff{")
    assert PriceLoader(loader.config, home).wait_for_prices().status == "ok"


def configured(home, text):
    home.folder()
    home.config_file.write_text(text)
    return load_prices(home.config_file)


def test_a_file_is_relative_to_the_config_and_read_again_when_it_changes(home):
    loader = PriceLoader(configured(home, '[prices]\nurl = "list.json"'), home)
    assert loader.wait_for_prices().status == "unavailable" and "No such file" in loader.problem
    (home.state / "list.json").write_bytes(OTHER)
    assert list(loader.wait_for_prices().listed) == ["other"]
    (home.state / "list.json").write_bytes(OTHER.replace(b"other", b"renamed"))
    assert list(loader.wait_for_prices().listed) == ["renamed"]


def test_own_prices_are_per_million_tokens(home):
    config = configured(
        home, '[prices]\nurl = "none"\n[prices.models."My-4.1"]\ninput = 2\noutput = "8"\ncache_read = 0'
    )
    cost = PriceLoader(config, home).prices(NOW).quote("My-4.1", Usage(Tokens(2 * 10**6, 10**6, 10**6)))
    assert cost.is_exact and cost.total == pytest.approx(10)


def test_no_config_is_needed(home):
    assert load_prices(home.config_file) == PricesConfig(PRICES_URL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[prices]\nuri = "x"', "prices.uri is not a setting; did you mean url?"),
        ('[prices]\nurl = "ftp://x"', "prices.url must be an http(s) address or a file path"),
        ('[prices]\nurl = ""', "prices.url must be"),
        ("[prices.models.gpt-4.1]\ninput = 1", "with the whole name in quotes"),
        ("[prices.models.m]\ninput = 1", "needs both input and output"),
        ("[prices.models.m]\ninput = -1\noutput = 1", '"m".input must be a number of dollars per million tokens'),
        ("[prices.models.m]\ninput = nan\noutput = 1", '"m".input must be'),
    ],
)
def test_config_errors_name_the_key_and_the_fix(home, text, message):
    with pytest.raises(ConfigError) as raised:
        configured(home, text)
    assert message in str(raised.value)


def test_reading_prices_and_events_imports_nothing_heavy():
    code = "import sys, bridge.costs.loader, bridge.cards.redaction; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"requests", "markdown", "pykka", "sqlite_utils"} & set(modules)
