"""Schedules, each with when it is next due and what became of its last run."""

from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase


class Schedule(NamedTuple):
    id: int
    seat_id: int
    text: str
    # Its rule in words, such as "Every weekday at 09:00".
    title: str
    # It repeats after so many seconds, or by a cron rule. With neither, it runs once.
    seconds: int | None
    cron: str | None
    # None if its rule names no time of day.
    zone: str | None
    due_at: float
    # What the clock said when `due_at` was worked out. An earlier time shows that it has been set back.
    planned_at: float
    last_due_at: float | None = None
    last_prompt: str | None = None
    # Runs that were left out since the last one.
    skipped: int = 0
    # The first run since the owner was last heard in its thread.
    unanswered_since: float | None = None
    # It does not run until the owner says to go on.
    is_paused: bool = False

    @property
    def repeats(self) -> bool:
        return bool(self.seconds or self.cron)


class ScheduleTable(Tables):
    _schedules = SqlTable("schedules")

    def add(self, **columns: object) -> Schedule:
        schedule = self.get(self._schedules.insert(planned_at=self._db.clock.time(), **columns))
        assert schedule
        return schedule

    def get(self, schedule_id: int) -> Schedule | None:
        return self._schedules.where(id=schedule_id).first(Schedule)

    def all(self, seat_id: int | None = None) -> list[Schedule]:
        """One seat's, or everyone's. Those that are paused come first, and then the soonest."""
        selection = self._schedules if seat_id is None else self._schedules.where(seat_id=seat_id)
        return selection.all(Schedule, order_by="is_paused DESC, due_at, id")

    def due(self, now: float) -> list[Schedule]:
        return self._db.all(Schedule, "schedules WHERE due_at <= ? AND NOT is_paused ORDER BY due_at, id", now)

    def planned_after(self, now: float) -> list[Schedule]:
        return self._db.all(Schedule, "schedules WHERE planned_at > ?", now)

    def save(self, schedule: Schedule) -> None:
        self._schedules.where(id=schedule.id).update(**schedule._asdict())

    def mark_answered(self, seat_id: int) -> None:
        self._db.run("UPDATE schedules SET unanswered_since = NULL WHERE seat_id = ? AND unanswered_since", seat_id)

    def delete(self, schedule_id: int) -> None:
        self._schedules.where(id=schedule_id).delete()

    def drop_seat(self, seat_id: int) -> None:
        self._schedules.where(seat_id=seat_id).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        """Each takes the place of the backup's older copy, which has the same `identity`."""
        replaced.copy("schedules", leave_out="id")
