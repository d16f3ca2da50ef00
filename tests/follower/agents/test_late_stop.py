from bridge.follower.agents.incoming.inbox import CommandTyped
from tests.follower.agents.test_state import working_world


def test_a_stop_that_names_a_turn_stops_no_other():
    world = working_world()
    turns = world.machine.turns
    world.tell(CommandTyped("stop", turn_id=turns.work.turn.id - 1))
    assert turns.state != "stopping"
    world.tell(CommandTyped("stop", turn_id=turns.work.turn.id))
    assert turns.state == "stopping"
