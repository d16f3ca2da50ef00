from functools import cache

import httpcore2
import pytest

from tests.follower.personas.harness import Harness, start_servers

# Each model's HTTP client would read the root certificates again, which takes longer than a turn.
_shared_tls_context = cache(httpcore2.default_ssl_context)


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    """One real leader and one paired group for all the tests that run personas in this process."""
    with start_servers(tmp_path_factory.mktemp("servers")) as opened:
        yield opened


@pytest.fixture
def harness(servers, tmp_path, monkeypatch):
    monkeypatch.setattr(httpcore2, "default_ssl_context", _shared_tls_context)
    with Harness(servers, tmp_path / "personas") as opened:
        yield opened
