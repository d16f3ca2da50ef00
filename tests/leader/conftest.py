import pytest

from tests.leader.in_process import Profile


@pytest.fixture
def profile(tmp_path):
    return Profile(tmp_path)
