"""The AgentActor of an agent that runs in its own terminal."""

from typing import Any

from actors.base import Address
from actors.follower import follower, review
from actors.follower.agent import AgentActor
from actors.follower.leader_calls import LeaderCalls
from actors.timers import Timers
from bridge.client.turns import Turn
from bridge.follower.agents.link import Link
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.steps import Steps
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.state.memory import SessionMemory
from bridge.follower.agents.wanted_session import WantedSession
from bridge.follower.terminals.link import TerminalLink
from bridge.follower.terminals.ports import RingDue
from bridge.follower.terminals.state import TerminalState
from bridge.protocol.methods import MAX_DESK_PROMPT

TOO_LATE = "The desk answered first, so your tap did nothing."


class TerminalAgentActor(AgentActor):
    """Its public methods are the `TerminalEffects`."""

    def __init__(
        self,
        address: Address[Any],
        attachment: Address[follower.Message],
        reviewer: Address[review.Message],
        calls: LeaderCalls,
        setup: Setup,
        memory: SessionMemory,
        timers: Timers,
        link: TerminalLink,
        ring_after: float,
    ) -> None:
        state = TerminalState(self, setup.program, memory, setup.settings.stop_seconds, ring_after)
        super().__init__(address, attachment, reviewer, calls, setup, memory, timers, state=state)
        self._ringing = state.ringing
        self._link = link
        # It takes more kinds of message than any agent's.
        self._own_address = address

    def release(self) -> None:
        self._link.close()
        super().release()

    def connect(self, wanted: WantedSession) -> Link:
        self._link.report_to(self._own_address.tell)
        return self._link

    def installed_agents(self) -> list[str]:
        """No other agent can stand in at a terminal."""
        return []

    def begin_desk_turn(self, text: str) -> None:
        self._tell_follower(follower.BeginDeskTurn(self._masked(text)[:MAX_DESK_PROMPT]))

    def warn_desk(self, text: str) -> None:
        self._link.submit(lambda terminal: terminal.warn(text))

    def show_answered_at_desk(self, question_id: str) -> None:
        def show() -> None:
            if not self._client.withdraw_question(question_id, "Answered at the desk", is_answered=True):
                self.notify(TOO_LATE)

        self._calls.send(show)

    def ring_later(self, seconds: float) -> None:
        self._timers.after(seconds, self._own_address, RingDue())

    def finish(self, turn: Turn, answer: Answer, steps: Steps) -> None:
        super().finish(turn, self._ringing.applied_to(answer), steps)

    def relay(self, aside: Answer) -> None:
        super().relay(self._ringing.applied_to(aside))

    @property
    def _do_requests_ring(self) -> bool:
        return self._ringing.is_immediate

    def _command_to_open(self) -> str:
        return ""
