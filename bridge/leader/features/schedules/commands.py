"""The ways to add, list and remove schedules: /at, /every and /schedules, their buttons, and the operator's methods."""

from functools import partial
from typing import TYPE_CHECKING

from bridge.leader.feature import Component, OnButton, OnCommand, OnMethod, Tap, Typed
from bridge.leader.features.schedules import times, wording
from bridge.leader.followers import Followers
from bridge.leader.messages import Admitted
from bridge.leader.outbound.notices import Notice
from bridge.leader.prompt_queue import PromptQueue
from bridge.leader.store.schedules import Schedule, ScheduleTable
from bridge.protocol import methods
from bridge.protocol.results import ScheduleSummary
from routing.failures import Refusal, invalid
from routing.targets import Seat

if TYPE_CHECKING:
    from bridge.leader.features.schedules.when import Rule

# So that a follower's own list always shows them all.
MAX_PER_FOLLOWER = wording.MAX_LISTED


class ScheduleCommands(Component):
    schedules: ScheduleTable
    queue: PromptQueue
    followers: Followers

    @OnCommand("at", "Send a prompt later")
    def at(self, typed: Typed) -> Notice | str:
        return self._add_typed(typed, repeats=False)

    @OnCommand("every", "Send a prompt again and again")
    def every(self, typed: Typed) -> Notice | str:
        return self._add_typed(typed, repeats=True)

    @OnCommand("schedules", "List and remove scheduled prompts")
    def show(self, typed: Typed) -> Notice:
        return self._listing(typed.subject()[0])

    @OnButton("unschedule")
    def remove(self, tap: Tap, schedule_id: int, is_everyones: int | None = None) -> Notice:
        """Only a list's buttons have the last number."""
        schedule = self.schedules.get(schedule_id)
        self.schedules.delete(schedule_id)
        news = f"🗑 Removed {wording.named(schedule)}." if schedule else "That had already run, or been removed."
        if is_everyones is None:
            return Notice(news, parse_mode="html")
        return self._listing(None if is_everyones else tap.seat_id, news)

    @OnButton("go_on")
    def go_on(self, tap: Tap, schedule_id: int, is_everyones: int | None = None) -> Notice | None:
        if (schedule := self.schedules.get(schedule_id)) is None:
            return None
        self.schedules.save(schedule._replace(is_paused=False, unanswered_since=None))
        news = f"▶️ Going on with {wording.named(schedule)}."
        if is_everyones is None:
            return Notice(news, parse_mode="html")
        return self._listing(None if is_everyones else tap.seat_id, news)

    @OnMethod(methods.AddSchedule, is_done_once=True)
    def add_schedule(self, params: methods.AddSchedule, _: Admitted) -> ScheduleSummary:
        seat = self.followers.named(params.name)
        rule, rest = self._read(params.when, repeats=params.repeats)
        if rest:
            raise invalid(f"“{rest}” is no part of a time.")
        return _summary(self._add(seat, rule, params.text), seat.name)

    @OnMethod(methods.ListSchedules)
    def list_schedules(self, params: methods.ListSchedules, _: Admitted) -> list[ScheduleSummary]:
        seat_id, names = None if params.name is None else self.followers.named(params.name).id, self.seats.names()
        return [_summary(each, names[each.seat_id]) for each in self.schedules.all(seat_id)]

    @OnMethod(methods.RemoveSchedule, is_done_once=True)
    def remove_schedule(self, params: methods.RemoveSchedule, _: Admitted) -> bool:
        if self.schedules.get(params.id) is None:
            raise invalid(f"there is no schedule {params.id}; see `threadline schedule list`", 404)
        self.schedules.delete(params.id)
        return True

    def _add_typed(self, typed: Typed, *, repeats: bool) -> Notice | str:
        examples = wording.EVERY_HELP if repeats else wording.AT_HELP
        if not (typed.seat_id and (seat := self.seats.get(typed.seat_id))):
            return f"Write this in the thread of the agent that should get the prompt, as in:\n{examples}"
        if not typed.argument:
            return f"Say when, and then what to send, as in:\n{examples}"
        try:
            rule, text = self._read(typed.argument, repeats=repeats)
            if not text:
                return f"Say what to send after the time, as in:\n{examples}"
            return wording.confirmation(self._add(seat, rule, text))
        except Refusal as refusal:
            return f"Nothing was scheduled. {refusal.message}"

    def _read(self, words: str, *, repeats: bool) -> tuple["Rule", str]:
        from bridge.leader.features.schedules.when import WhenReader  # Its libraries would slow every start.

        return WhenReader(repeats, self.clock.time(), partial(times.find_zone, self.setup.config.time_zone)).read(words)

    def _add(self, seat: Seat, rule: "Rule", text: str) -> Schedule:
        self.queue.check(seat, text)
        if len(self.schedules.all(seat.id)) >= MAX_PER_FOLLOWER:
            raise invalid(f"{seat.name} has {MAX_PER_FOLLOWER} schedules, which is the limit. Remove one first.", 409)
        return self.schedules.add(seat_id=seat.id, text=text, **rule._asdict())

    def _listing(self, seat_id: int | None, opening: str = "") -> Notice:
        return wording.listing(self.schedules.all(seat_id), None if seat_id else self.seats.names(), opening)


def _summary(schedule: Schedule, name: str) -> ScheduleSummary:
    next_run = None if schedule.is_paused else schedule.due_at
    return ScheduleSummary(schedule.id, name, schedule.title, schedule.zone, next_run, schedule.text)
