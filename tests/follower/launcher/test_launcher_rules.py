"""The launcher's rules, against a world in which processes do as they are told, or die."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bridge.follower.launcher import rules
from bridge.follower.launcher.children import Exit, Status
from bridge.protocol.launching import AgentRecord, Ending, Goal, Phase


class World:
    def __init__(self, count, limit, **fields):
        record = replace(AgentRecord(1, "a", "bot", "/shop", "", Goal.RUNNING, 0, True), **fields)
        self.agents, self.limit, self.now = [rules.Agent(record) for _ in range(count)], limit, 0.0
        self.processes, self.actions = {}, []

    def step(self, seconds=1):
        self.now += seconds
        for agent, status in self.processes.items():
            agent.note_process(status, self.now, is_running=True)
        for agent, action in rules.decide(self.agents, self.limit, self.now):
            self.actions.append((self.agents.index(agent), action))
            if action == rules.Start():
                assert agent not in self.processes and agent.record.goal == Goal.RUNNING
                self.processes[agent] = Status(agent.record.revision, is_ready=True)
                agent.note_start(self.now)
            elif isinstance(action, rules.Stop):
                self.end(agent)
            elif action == rules.AskToPark():
                assert self.processes[agent].idle_since is not None
                self.revise(agent, goal=Goal.PARKED)
                self.end(agent, exit=Exit.PARKED)
            elif action == rules.Close():
                assert agent not in self.processes
        assert len(self.processes) <= self.limit

    def end(self, agent, **last_words):
        if status := self.processes.pop(agent, None):
            agent.note_process(replace(status, **last_words), self.now, is_running=False)

    def revise(self, agent, **changes):
        agent.note_record(replace(agent.record, **changes))

    def idle(self, agent):
        if agent in self.processes:
            self.processes[agent] = replace(self.processes[agent], idle_since=self.now)

    def news(self):
        return [action.news for _, action in self.actions if getattr(action, "news", "")]


EVENTS = {
    "kill": World.end,
    "idle": World.idle,
    "wake": lambda world, agent: world.revise(agent, goal=Goal.RUNNING),
    "restart": lambda world, agent: world.revise(agent, goal=Goal.RUNNING, revision=agent.record.revision + 1),
    "close": lambda world, agent: world.revise(agent, goal=Goal.CLOSED, revision=agent.record.revision + 1),
}


@given(st.integers(1, 3), st.lists(st.tuples(st.sampled_from(list(EVENTS)), st.integers(0, 4)), max_size=30))
def test_nothing_runs_twice_or_past_the_limit_and_nothing_waits_for_ever(limit, events):
    world = World(5, limit)
    for event, index in events:
        world.step()
        EVENTS[event](world, world.agents[index])
    for _ in range(15):
        for agent in world.agents:
            world.idle(agent)
        world.step(60)
    assert all((agent in world.processes) == (agent.record.goal == Goal.RUNNING) for agent in world.agents)


def test_work_waits_and_says_so_once_and_the_longest_idle_makes_room():
    world = World(3, 2)
    for _ in range(4):
        world.step()
    assert [index for index, action in world.actions if getattr(action, "phase", "") == Phase.WAITING_FOR_ROOM] == [2]
    for index in (1, 0):
        world.now += 1
        world.idle(world.agents[index])
    world.step()
    world.step()
    assert [agent in world.processes for agent in world.agents] == [True, False, True]


def test_a_crash_loop_slows_down_and_is_told_twice():
    world = World(1, 1)
    for _ in range(200):
        world.step()
        world.end(world.agents[0])
    assert len(world.news()) == 2 and 5 < world.actions.count((0, rules.Start())) < 12


def test_a_name_that_stays_taken_is_let_go_and_a_missing_leader_fails_no_first_start():
    for cause, endings in ((Exit.NAME_TAKEN, [Ending.RELEASED]), (Exit.LEADER_AWAY, [])):
        world = World(1, 1, has_started=False)
        for _ in range(100):
            world.step()
            world.end(world.agents[0], is_ready=False, exit=cause)
        assert [action.ending for _, action in world.actions if isinstance(action, rules.End)] == endings
