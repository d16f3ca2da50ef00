"""Live terminals: the turns that begin at the desk, and the names that pass between a terminal and the launcher."""

from bridge.leader.access.auth import Auth
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, OnHook, OnMethod
from bridge.leader.followers import Followers
from bridge.leader.hooks import GenerationEnded, TurnLeft
from bridge.leader.launchers import Launchers
from bridge.leader.messages import Admitted
from bridge.leader.prompt_queue import NO_MESSAGE, as_quote
from bridge.leader.registry import Registry
from bridge.leader.store.agents import AT_DESK, AgentTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.launchers import LOCAL
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol import methods
from bridge.protocol.launching import Goal
from bridge.protocol.results import NameRecord, TurnRecord
from routing.desk_turns import FROM_DESK, is_from_desk
from routing.failures import invalid


class Terminals(Component):
    turns: TurnTable
    agents: AgentTable
    updates: InboxTable
    credentials: CredentialTable
    followers: Followers
    launchers: Launchers
    liveness: Liveness
    auth: Auth
    registry: Registry

    @OnMethod(methods.BeginDeskTurn, is_for_followers_only=True, is_done_once=True)
    def begin_turn(self, params: methods.BeginDeskTurn, request: Admitted) -> TurnRecord:
        """It is running already, so no cap refuses it, and a turn that was claimed a moment too late waits again."""
        seat_id = request.caller.seat.id
        self.seats.take_unknown_turn(seat_id)
        if running := self.turns.oldest(seat_id, TurnState.RUNNING):
            state = TurnState.DONE if is_from_desk(running.messages) else TurnState.QUEUED
            self.turns.move(running.id, state, None)
            self.registry.emit(TurnLeft(seat_id, running.id, state))
        if params.text.strip():
            self.notices.say(seat_id, f"🖥 At the desk\n{as_quote(params.text)}", parse_mode="html")
        messages = [{"message_id": NO_MESSAGE, "text": params.text, FROM_DESK: True}]
        turn_id = self.turns.begin(seat_id, messages, request.caller.stamp)
        self.outbox.wake(seat_id)
        return TurnRecord(turn_id, TurnState.RUNNING, messages)

    @OnMethod(methods.ListNames)
    def list_names(self, _: methods.ListNames, __: Admitted) -> list[NameRecord]:
        """The note of a name with a key is left out, since it may come from another machine."""
        keyed = self.credentials.standing_keys()
        return [
            NameRecord(seat.name, False, {})
            if seat.id in keyed
            else NameRecord(seat.name, self._is_free(seat.id), self.seats.note(seat.id))
            for seat in self.seats.all()
        ]

    @OnMethod(methods.HostTerminal, is_done_once=True)
    def host(self, params: methods.HostTerminal, _: Admitted) -> bool:
        """A record that is there already stays, since it may know of a worktree or of a detached follower."""
        seat = self.followers.named(params.name)
        if not self.liveness.current(seat.id):
            return False
        if not self.agents.get(seat.id):
            self.agents.add(seat.id, LOCAL, params.agent, params.project, "", has_started=True)
        self.agents.move_to_desk(seat.id)
        self.launchers.tell(LOCAL)
        return True

    @OnMethod(methods.LetGo, is_done_once=True)
    def let_go(self, params: methods.LetGo, _: Admitted) -> bool:
        seat = self.followers.named(params.name)
        agent = self.agents.get(seat.id)
        if agent and agent.goal == AT_DESK:
            raise invalid(f"{seat.name} is open in a terminal already; close that one first", 409)
        if seat.id in self.credentials.standing_keys() or (agent and (agent.launcher != LOCAL or agent.is_closing)):
            raise invalid(f"{seat.name} runs on another machine, or is being closed", 409)
        if self.turns.oldest(seat.id, TurnState.RUNNING):
            raise invalid(f"{seat.name} is in the middle of a turn; let it finish, or send it /stop", 409)
        if agent:
            self.agents.park(seat.id)
            self.launchers.tell(LOCAL)
        if generation := self.liveness.current(seat.id):
            self.auth.end(generation, methods.Park.BECAUSE if agent else "its session was opened at the desk")
        return True

    @OnHook(GenerationEnded)
    def return_to_launcher(self, event: GenerationEnded) -> None:
        """Here, and not at the follower's word, since it may have been killed with its terminal."""
        seat_id = event.generation.seat_id
        if (agent := self.agents.get(seat_id)) and agent.goal == AT_DESK:
            self.agents.park(seat_id)
            if self.updates.depth(seat_id) or self.turns.oldest(seat_id, TurnState.QUEUED):
                self.launchers.wake(seat_id)

    def _is_free(self, seat_id: int) -> bool:
        agent = self.agents.get(seat_id)
        is_launchers = agent is not None and (agent.launcher != LOCAL or agent.is_closing)
        is_starting = agent is not None and agent.goal == Goal.RUNNING and seat_id in self.launchers.at_hand()
        return not (is_launchers or is_starting or self.liveness.is_attended(seat_id))
