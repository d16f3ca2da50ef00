import pytest

from tests.follower.personas.harness import Harness, start_servers


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    """One real leader and one paired group for all the tests that run personas in this process."""
    with start_servers(tmp_path_factory.mktemp("servers")) as opened:
        yield opened


@pytest.fixture
def harness(servers, tmp_path):
    with Harness(servers, tmp_path / "personas") as opened:
        yield opened
