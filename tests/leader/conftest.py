import pytest

from tests.leader.in_process import Profile
from tests.leader.stock import Program, Telegram


@pytest.fixture
def profile(tmp_path):
    return Profile(tmp_path)


@pytest.fixture
def chat(profile):
    return Telegram(profile)


@pytest.fixture
def bot(chat):
    return Program(chat, "bot")
