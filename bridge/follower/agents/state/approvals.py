"""The agent's open requests for permission. Nothing is allowed but by the option that was tapped."""

from msgspec.structs import replace

from bridge.follower.agents.events import Option, PermissionAsked
from bridge.follower.agents.outgoing import permissions
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects
from bridge.text import one_line

MAX_OPEN_REQUESTS = 20
# Of the owner's words, in the line that a request shrinks to.
MAX_QUOTED = 60
# ACP does not say which refusals end the turn. These are the ids that such options go by.
_ENDING_OPTIONS = ("cancel", "abort")


class Approvals:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        # By id. Their options are in the order of the buttons.
        self.open: dict[str, PermissionAsked] = {}
        self._effects = effects
        self._lifecycle = lifecycle

    def ask(self, request: PermissionAsked, *, is_stopping: bool) -> None:
        if is_stopping:
            self._cancel(request)
        elif not request.options or len(self.open) >= MAX_OPEN_REQUESTS:
            self._reply(request.id, None)
        else:
            self.open[request.id] = replace(request, options=permissions.in_order(request.options))
            self._effects.ask_permission(self.open[request.id])

    def decide(self, answered: Answered) -> Option | None:
        """For a request that is open. Returns the option that was tapped."""
        request = self.open.pop(answered.question_id)
        chosen = None if answered.index is None else request.options[answered.index]
        self._reply(request.id, chosen)
        return chosen

    def refuse_in_words(self, request_id: str, words: str) -> bool:
        """For a request that is open. False if the agent may end its turn at that, as it does over a plan."""
        request = self.open.pop(request_id)
        refusals = [option for option in request.options if option.kind == "reject_once"]
        chosen = min(refusals, key=lambda option: option.id in _ENDING_OPTIONS, default=None)
        self._reply(request_id, chosen)
        self._effects.withdraw(request_id, f"No: {one_line(words, MAX_QUOTED)}" if words else "No", is_answered=True)
        return chosen is not None and chosen.id not in _ENDING_OPTIONS and request.call.kind != "switch_mode"

    def forget(self, request_id: str) -> None:
        if self.open.pop(request_id, None):
            self._effects.withdraw(request_id, "The agent withdrew this")

    def cancel_all(self, note: str, *, only_of_turn: bool = False) -> None:
        for request in [each for each in self.open.values() if not (only_of_turn and each.outlasts_turn)]:
            self._cancel(self.open.pop(request.id))
            self._effects.withdraw(request.id, note)

    def _cancel(self, request: PermissionAsked) -> None:
        """One that no turn's end closes is refused, or its dialog would hold up every later prompt."""
        refusals = (option for option in request.options if request.outlasts_turn and option.kind == "reject_once")
        self._reply(request.id, next(refusals, None))

    def _reply(self, request_id: str, option: Option | None) -> None:
        self._lifecycle.submit(lambda acp: acp.decide(request_id, option))
