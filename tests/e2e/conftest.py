import pytest


@pytest.fixture
def start_capped(make_rig):
    """A paired leader with these caps, and a model named flat."""

    def start(**budget):
        rig = make_rig(budget=budget)
        rig.config["prices"]["models"] = {"flat": {"input": 0, "output": 10}}
        rig.write_config()
        rig.start_leader()
        rig.pair()
        return rig

    return start
