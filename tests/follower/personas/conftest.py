import pytest

from tests.follower.personas.stage import Stage, open_venue


@pytest.fixture(scope="package")
def venue(tmp_path_factory):
    """One real leader and one paired group for all the tests that run personas in this process."""
    with open_venue(tmp_path_factory.mktemp("venue")) as opened:
        yield opened


@pytest.fixture
def stage(venue, tmp_path):
    with Stage(venue, tmp_path / "personas") as opened:
        yield opened
