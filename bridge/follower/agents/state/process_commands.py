"""/restart and /close, for an agent that was started in a terminal. The leader answers them for a launched one."""

import secrets

from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects
from bridge.follower.agents.state.turn import TurnRunner
from bridge.protocol.declarations import OnCommand

REALLY_CLOSE = "Close {agent}? It was started in a terminal, and only a terminal can start it again."
CLOSE = "Close it"
CLOSE_LABELS = [CLOSE, "Cancel"]
CLOSED = "{agent} is closed. Its files and this thread stay, and the same command continues its session."


class ProcessCommands:
    def __init__(self, effects: Effects, lifecycle: Lifecycle, turns: TurnRunner) -> None:
        self.is_closing = False
        # Of the question whether to close, while it is open.
        self.question_id = ""
        self._effects = effects
        self._lifecycle = lifecycle
        self._turns = turns
        self._has_left = False

    # The leader puts both in the menu.
    @OnCommand("restart", "Start the agent again, in the same session", is_in_menu=False)
    def _restart(self, _: str) -> None:
        if self._turns.sent_work:
            self._turns.stop_everything("⏹ Stopped, to restart.")
        self._lifecycle.request_restart()
        self._effects.notify(f"🔄 Restarting {self._lifecycle.program.agent_name}.")

    @OnCommand("close", "End the agent", is_in_menu=False)
    def _close(self, _: str) -> None:
        if self.question_id:
            self._effects.withdraw(self.question_id, "Asked again below")
        self.question_id = secrets.token_hex(8)
        question = REALLY_CLOSE.format(agent=self._lifecycle.program.agent_name)
        self._effects.offer(self.question_id, question, CLOSE_LABELS, is_optional=True)

    def take_answer(self, answered: Answered) -> None:
        if answered.question_id == self.question_id:
            self.question_id = ""
            if answered.index is not None and CLOSE_LABELS[answered.index] == CLOSE:
                self.is_closing = True
                self._turns.stop_everything("⏹ Stopped, to close.")

    def advance(self) -> None:
        """A turn that is stopped first has its answer, and no offer of a retry."""
        if self.is_closing and not (self._turns.work or self._has_left):
            self._has_left = True
            self._effects.notify(CLOSED.format(agent=self._lifecycle.program.agent_name))
            self._effects.close()
