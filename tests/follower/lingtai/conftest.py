import pytest

from tests.follower.lingtai.agent import Agent, Leader


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path)


@pytest.fixture
def leader(agent):
    return Leader(agent.folder)
