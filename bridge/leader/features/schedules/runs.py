"""Runs what is due. A run's prompt is queued in the same commit that moves its schedule on, so it happens once."""

from contextlib import suppress

from bridge.cards.formats import escape
from bridge.leader.feature import Component, Every, OnHook, SpendCaps
from bridge.leader.features.schedules import times, wording
from bridge.leader.hooks import BackupRestored, OwnerResponded, RemovingName, RestoringBackup
from bridge.leader.outbound.notices import Notice
from bridge.leader.prompt_queue import PromptQueue
from bridge.leader.store.schedules import Schedule, ScheduleTable
from bridge.text import plural
from routing.failures import Refusal
from routing.targets import LEADER_SEAT

UNANSWERED_SECONDS = 7 * 24 * 3600


class ScheduledRuns(Component):
    schedules: ScheduleTable
    queue: PromptQueue
    spend_caps: SpendCaps

    @Every(1)
    def run_due(self) -> None:
        now = self.clock.time()
        for schedule in self.schedules.planned_after(now):
            self.schedules.save(times.after_set_back(schedule, now))
        for schedule in self.schedules.due(now):
            # With no chat paired, or no room for another prompt, it stays due.
            with suppress(Refusal):
                self._take_up(schedule, now)

    @OnHook(OwnerResponded)
    def note_answer(self, event: OwnerResponded) -> None:
        self.schedules.mark_answered(event.seat_id)

    @OnHook(RemovingName)
    def announce_removal(self, event: RemovingName) -> None:
        if lost := self.schedules.all(event.seat.id):
            opening = f"⏰ {escape(event.seat.name)} was removed, and {plural(len(lost), 'schedule')} with it:"
            self.notices.say(LEADER_SEAT, "\n".join([opening, *map(wording.named, lost)]), parse_mode="html")

    @OnHook(RestoringBackup)
    def pause_restored(self, _: RestoringBackup) -> None:
        """Each may have run or been removed since. The replaced database then brings back those that it knows of."""
        for schedule in self.schedules.all():
            self.schedules.save(schedule._replace(is_paused=True))

    @OnHook(BackupRestored)
    def ask_about_restored(self, _: BackupRestored) -> None:
        opening = "⚠️ A backup was restored. What is paused here may have run or been removed since it was made."
        for seat_id in {schedule.seat_id for schedule in self.schedules.all() if schedule.is_paused}:
            self._ask(seat_id, wording.listing(self.schedules.all(seat_id), opening=opening))

    def _take_up(self, schedule: Schedule, now: float) -> None:
        seat, since = self.seats.get(schedule.seat_id), schedule.unanswered_since or now
        assert seat
        if schedule.last_prompt in self.queue.unfinished(seat.id):
            self.schedules.save(times.advanced(schedule, now)._replace(skipped=schedule.skipped + 1))
        elif now - since >= UNANSWERED_SECONDS:
            self.schedules.save(paused := schedule._replace(is_paused=True))
            self._ask(seat.id, wording.question(paused))
        # A follower that reads its inbox claims no turns, so nothing else would hold it to its cap.
        elif self.spend_caps.may_start_turn(seat):
            prompt = self.queue.add(seat, schedule.text, wording.heading(schedule, now))
            if schedule.repeats:
                moved_on = times.advanced(schedule, now)
                self.schedules.save(moved_on._replace(last_prompt=prompt, skipped=0, unanswered_since=since))
            else:
                self.schedules.delete(schedule.id)

    def _ask(self, seat_id: int, notice: Notice) -> None:
        self.notices.say(seat_id, notice.text, notice.buttons, parse_mode=notice.parse_mode, ring=True)
