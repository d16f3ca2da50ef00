"""A launcher's methods: what its machine offers, which agents it should run, and how that is going."""

from bridge.leader.feature import LATER, Component, OnHook, OnMethod
from bridge.leader.features.launched.closing import Closing
from bridge.leader.followers import Followers
from bridge.leader.hooks import AgentStarted, NameTaken, ReleasingCallers, RemovingName, StartFailed
from bridge.leader.launchers import HeldPoll, Launchers, as_record
from bridge.leader.messages import Admitted
from bridge.leader.name_removal import NameRemoval
from bridge.leader.registry import Registry
from bridge.leader.store.agents import AgentTable, StoredAgent
from bridge.leader.store.launchers import LOCAL, LauncherTable
from bridge.protocol import methods
from bridge.protocol.launching import AgentRecord, Ending, Phase


class LauncherReports(Component):
    table: LauncherTable
    agents: AgentTable
    launchers: Launchers
    followers: Followers
    closing: Closing
    name_removal: NameRemoval
    registry: Registry

    @OnMethod(methods.OfferCatalog)
    def offer_catalog(self, params: methods.OfferCatalog, request: Admitted) -> bool:
        self.table.set_catalog(request.launcher, params.catalog)
        return True

    @OnMethod(methods.AwaitAgents)
    def await_agents(self, params: methods.AwaitAgents, request: Admitted) -> object:
        poll = HeldPoll(params.instance, params.unless, request.reply)
        self.launchers.await_change(request.launcher, poll, may_wait=bool(params.timeout))
        return LATER

    @OnMethod(methods.ReportAgent, is_done_once=True)
    def report(self, params: methods.ReportAgent, request: Admitted) -> bool:
        """False if the record has gone, or has been revised since."""
        if (agent := self._reported(params, request)) is None:
            return False
        self.agents.set_phase(agent.seat_id, params.phase)
        if params.phase == Phase.READY and not agent.has_started:
            self.registry.emit(AgentStarted(agent.seat_id))
            self.launchers.tell(agent.launcher)
        if params.news:
            self.notices.say(agent.seat_id, params.news, ring=params.rings)
        return True

    @OnMethod(methods.EndAgent, is_done_once=True)
    def end(self, params: methods.EndAgent, request: Admitted) -> bool:
        """Likewise, or if that ending is not open to it: only the owner closes an agent that has worked."""
        if (agent := self._reported(params, request)) is None:
            return False
        match params.ending:
            case Ending.FAILED_TO_START if not agent.has_started:
                self.registry.emit(StartFailed(agent.seat_id, params.news))
                if seat := self.seats.get(agent.seat_id):
                    self.name_removal.remove(seat)
            case Ending.RELEASED:
                self.agents.delete(agent.seat_id)
                if params.news:
                    self.notices.say(agent.seat_id, params.news)
            case Ending.CLOSED if agent.is_closing:
                self.closing.finish(agent, params.news)
            case Ending.NOT_CLOSED if agent.is_closing:
                self.closing.ask_about_losses(agent, params.news, params.losses)
            case _:
                return False
        self.launchers.tell(agent.launcher)
        return True

    @OnMethod(methods.SuperviseFollower)
    def supervise(self, params: methods.SuperviseFollower, _: Admitted) -> AgentRecord:
        """A follower that is supervised already keeps its record, and so stays parked."""
        seat = self.followers.named(params.name)
        known = self.agents.get(seat.id)
        if known is None or known.project or known.last_words is not None:
            self.agents.add(seat.id, LOCAL, "", "", "", has_started=True)
            self.launchers.tell(LOCAL)
            self.launchers.tell(known.launcher if known else LOCAL)
        supervised = self.agents.get(seat.id)
        assert supervised
        return as_record(supervised)

    @OnHook(NameTaken)
    @OnHook(RemovingName)
    def pass_on_change_of_name(self, event: NameTaken | RemovingName) -> None:
        if agent := self.agents.get(event.seat_id if isinstance(event, NameTaken) else event.seat.id):
            self.launchers.tell(agent.launcher)

    @OnHook(ReleasingCallers)
    def release_polls(self, _: ReleasingCallers) -> None:
        self.launchers.release_all()

    def _reported(self, params: methods.ReportAgent | methods.EndAgent, request: Admitted) -> StoredAgent | None:
        agent = self.agents.with_record_id(request.launcher, params.id)
        return agent if agent and agent.revision == params.revision else None
