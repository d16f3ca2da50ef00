"""An idle agent gives up its process. Whatever next reaches its inbox has its launcher start it again."""

from bridge.leader.access.auth import Auth
from bridge.leader.feature import Component, OnMethod
from bridge.leader.launchers import Launchers
from bridge.leader.messages import Admitted
from bridge.leader.store.agents import AgentTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.questions import QuestionTable
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol import methods
from bridge.protocol.launching import Goal


class Parking(Component):
    agents: AgentTable
    updates: InboxTable
    turns: TurnTable
    questions: QuestionTable
    credentials: CredentialTable
    launchers: Launchers
    auth: Auth

    @OnMethod(methods.Park, is_for_followers_only=True)
    def park(self, _: methods.Park, request: Admitted) -> bool:
        """The check and the end of the generation are one commit, so no message falls between them."""
        agent = self.agents.get(request.caller.seat.id)
        if agent is None or agent.goal != Goal.RUNNING or self._has_work(agent.seat_id):
            return False
        self.agents.park(agent.seat_id)
        self.auth.end(self.credentials.generation(request.caller.stamp), methods.Park.BECAUSE)
        self.launchers.tell(agent.launcher)
        return True

    def _has_work(self, seat_id: int) -> bool:
        """Held prompts need no process, since the tap that releases them comes through the inbox."""
        has_turns = self.turns.all_in(seat_id, TurnState.RUNNING, TurnState.STEERING, TurnState.QUEUED)
        is_asking = any(each.generation and not each.is_optional for each in self.questions.open_at(seat_id))
        return bool(self.updates.depth(seat_id) or has_turns or is_asking)
