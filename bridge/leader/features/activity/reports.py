"""Takes followers' activity reports. A SessionAggregator stores each, and the budgets then give the answer."""

from msgspec.structs import asdict

from bridge.cards.events import Note, Report
from bridge.cards.fold import Activity
from bridge.cards.witness import RunChange
from bridge.leader.access.scopes import Scopes
from bridge.leader.feature import LATER, Component, OnHook, OnMethod, SpendCaps
from bridge.leader.hooks import BackupRestored, ProfileStarted
from bridge.leader.messages import Admitted, Redraw, StoreReport
from bridge.leader.store.activities import ActivityTable
from bridge.leader.store.spend import Origin, SpendTable
from bridge.protocol import methods
from bridge.protocol.results import ActivityStatus
from routing.callers import Author
from routing.calls import Json
from routing.failures import forbidden

_LATER_SPEND_LOST = "a restored backup lacks what was spent after it"


class Reports(Component):
    activities: ActivityTable
    spend: SpendTable
    scopes: Scopes
    spend_caps: SpendCaps

    @OnMethod(methods.ReportActivity, handles_repeats=True)
    def report(self, params: methods.ReportActivity, request: Admitted) -> object:
        caller = request.caller
        seat = caller.seat if caller.role == Author.FOLLOWER else self.scopes.resolve(caller)
        is_only_a_note = not params.cursor and all(isinstance(event, Note) for event in params.events)
        if not (caller.role == Author.FOLLOWER or is_only_a_note):
            raise forbidden("only the attached follower reports activity; a guest may set the card's note")
        for problem in params.problems[:3]:
            self.diagnostics.record("activity", request.method, problem, follower=seat.name)
        report = Report(params.events, params.cursor, params.more, params.sent_at)
        origin = Origin(params.source, params.session, params.project, params.activity)
        self.actors.tell(StoreReport(seat.id, caller, report, origin, request.name, request.reply))
        return LATER

    @OnMethod(methods.GetActivity, is_for_followers_only=True)
    def get_activity(self, _: methods.GetActivity, request: Admitted) -> ActivityStatus:
        seat_id = request.caller.seat.id
        return ActivityStatus(**asdict(self.spend_caps.status_of(seat_id)), cursor=self.activities.cursor(seat_id))

    @OnMethod(methods.GetPrices, is_for_followers_only=True)
    def get_prices(self, params: methods.GetPrices, _: Admitted) -> Json | None:
        written = self.setup.prices().as_price_list
        return None if written["version"] == params.unless else written

    @OnHook(ProfileStarted)
    def resume(self, _: ProfileStarted) -> None:
        """Cards may have gone stale, and prices may have come, while no leader ran."""
        for seat_id, is_offline in self.activities.reporters().items():
            if not is_offline or self.spend.unpriced_models(seat_id):
                self.actors.tell(Redraw(seat_id))

    @OnHook(BackupRestored)
    def mark_totals_as_too_low(self, event: BackupRestored) -> None:
        for seat in self.seats.all() if event.held is None else ():
            if checkpoint := self.activities.checkpoint(seat.id):
                activity = Activity.restore(checkpoint)
                for session in (activity.session, *activity.earlier):
                    session.missed = session.missed or _LATER_SPEND_LOST
                self.activities.save(seat.id, activity.checkpoint())
                lost = RunChange(f"restore of {seat.name}", problem=_LATER_SPEND_LOST, is_at_work=True)
                self.spend.add_unlogged(seat, lost, Origin("backup", None, None, None))
