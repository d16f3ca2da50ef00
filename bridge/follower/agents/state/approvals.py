"""The agent's open requests for permission. No option reaches the agent but the one that was tapped."""

from bridge.follower.agents.events import Option, PermissionAsked
from bridge.follower.agents.outgoing import permissions
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects

MAX_OPEN_REQUESTS = 20


class Approvals:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        # By request, its options in the order of the buttons.
        self.open: dict[str, tuple[Option, ...]] = {}
        self._effects = effects
        self._lifecycle = lifecycle

    def ask(self, request: PermissionAsked, *, is_stopping: bool) -> None:
        if is_stopping or not request.options or len(self.open) >= MAX_OPEN_REQUESTS:
            self._reply(request.id, None)
        else:
            options = self.open[request.id] = permissions.in_order(request.options)
            self._effects.ask_permission(request.id, request.call, options)

    def decide(self, answered: Answered) -> Option | None:
        """For a request that is open. Returns the option that was tapped."""
        options = self.open.pop(answered.question_id)
        chosen = None if answered.index is None else options[answered.index]
        self._reply(answered.question_id, chosen)
        return chosen

    def forget(self, request_id: str) -> None:
        if self.open.pop(request_id, None):
            self._effects.withdraw(request_id, "The agent withdrew this")

    def cancel_all(self, note: str) -> None:
        for request_id in self.open:
            self._reply(request_id, None)
            self._effects.withdraw(request_id, note)
        self.open.clear()

    def _reply(self, request_id: str, option: Option | None) -> None:
        self._lifecycle.submit(lambda acp: acp.decide(request_id, option))
