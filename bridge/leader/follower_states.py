"""Says in a word how each follower is doing, for the overview, the operator's reports and the task cards."""

from collections.abc import Iterable

from bridge.cards.states import AT_WORK, IDLE, PARKED, PAUSED, WAITING
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, SpendCaps
from bridge.leader.launchers import Launchers
from bridge.leader.store.activities import ActivityTable
from bridge.leader.store.agents import AgentTable, StoredAgent
from bridge.leader.store.questions import Question, QuestionTable
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol.launching import Goal, Phase
from routing.targets import LEADER_SEAT

WORKING, AWAY, SCRIPTS_ONLY = "working", "away", "scripts only"
# With their icons, the most pressing first.
STATES: dict[str, str] = {
    WAITING: "✋",
    Phase.FAILING.value: "⚠️",
    PAUSED: "⏸",
    Phase.WAITING_FOR_ROOM.value: "⏳",
    WORKING: "⚙️",
    Phase.STARTING.value: "🔄",
    IDLE: "🟢",
    PARKED: "🅿️",
    AWAY: "💤",
    SCRIPTS_ONLY: "📨",
}


class FollowerStates(Component):
    turns: TurnTable
    questions: QuestionTable
    activities: ActivityTable
    agents: AgentTable
    liveness: Liveness
    launchers: Launchers
    spend_caps: SpendCaps

    def of(self, seat_ids: Iterable[int]) -> dict[int, str]:
        """This runs every second, so a parked agent costs no query of its own."""
        asking, standing = {question.seat_id for question in self._awaited()}, self.spend_caps.standing()
        at_work = {*self.turns.seats_with(TurnState.RUNNING), *self.activities.seats_in_state(AT_WORK)}
        holding, attended = set(self.turns.seats_with(TurnState.HELD)), self.liveness.attended_seats()
        launched = {agent.seat_id: agent for agent in self.agents.all()}

        def state(seat_id: int) -> str:
            if seat_id in asking or (seat_id not in at_work and seat_id in holding):
                return WAITING
            if seat_id not in attended:
                return self._while_unattended(seat_id, launched.get(seat_id))
            if standing.pause_of(seat_id) and not self._is_stock_bot(seat_id):
                return PAUSED
            return WORKING if seat_id in at_work else IDLE

        return {seat_id: state(seat_id) for seat_id in seat_ids}

    def unnamed_questions(self) -> int:
        """Those that wait in the leader's own thread, as from `threadline ask` with no name."""
        return sum(question.seat_id == LEADER_SEAT for question in self._awaited())

    def _while_unattended(self, seat_id: int, agent: StoredAgent | None) -> str:
        if agent is None:
            return SCRIPTS_ONLY if self.liveness.is_for_scripts(seat_id) else AWAY
        if agent.is_closing or not self.launchers.is_present(agent.launcher):
            return AWAY
        if agent.goal == Goal.PARKED:
            return PARKED
        return Phase.STARTING.value if agent.phase == Phase.READY else agent.phase

    def _awaited(self) -> list[Question]:
        """Nobody waits on a menu."""
        return [question for question in self.questions.open() if not question.is_optional]

    def _is_stock_bot(self, seat_id: int) -> bool:
        generation = self.liveness.current(seat_id)
        return bool(generation and generation.is_stock)
