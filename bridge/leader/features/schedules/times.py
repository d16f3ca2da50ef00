"""When a schedule is next due. The libraries are imported on first use, since most leaders never need them."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bridge.leader.store.schedules import Schedule
from routing.failures import invalid

LATE_SECONDS = 60
# A clock that is set back further than this was wrong before, so the times that it showed do not count as used.
CORRECTION_SECONDS = 2 * 24 * 3600


def find_zone(configured: str) -> ZoneInfo:
    """The config's, or else the one that this machine is in now."""
    from tzlocal import reload_localzone

    try:
        return ZoneInfo(configured or reload_localzone().key)
    except (ZoneInfoNotFoundError, ValueError):
        raise invalid(
            'This machine\'s time zone has no name. Set time_zone in the config, as in "Asia/Tokyo".'
        ) from None


def next_match(cron: str, zone: ZoneInfo, after: float) -> float:
    """As in Debian's cron, a time that daylight saving skips comes right after the gap, and a repeated one once."""
    from cronsim import CronSim

    matches = (match.timestamp() for match in CronSim(cron, datetime.fromtimestamp(after, zone)))
    # From within the second pass of a repeated hour, the library also offers times in the first.
    if (moment := next((each for each in matches if each > after), None)) is None:
        raise invalid(f"The cron rule “{cron}” matches no day.")
    return moment


def is_late(schedule: Schedule, now: float) -> bool:
    return now - schedule.due_at >= LATE_SECONDS


def advanced(schedule: Schedule, now: float) -> Schedule:
    """Past the run that is due, and past any others that were missed."""
    due_at = _next_after(schedule, now if is_late(schedule, now) else schedule.due_at)
    return schedule._replace(due_at=due_at, planned_at=now, last_due_at=schedule.due_at)


def after_set_back(schedule: Schedule, now: float) -> Schedule:
    """It neither waits for the clock to catch up, nor runs again at a time of day that it has run at."""
    last, due_at = schedule.last_due_at or now, schedule.due_at
    if schedule.repeats:
        is_used = schedule.cron and now < last < now + CORRECTION_SECONDS
        due_at = min(due_at, _next_after(schedule, last if is_used else now))
    since = schedule.unanswered_since
    return schedule._replace(due_at=due_at, planned_at=now, unanswered_since=since and min(since, now))


def _next_after(schedule: Schedule, moment: float) -> float:
    if schedule.seconds:
        return moment + schedule.seconds
    assert schedule.cron and schedule.zone
    return next_match(schedule.cron, ZoneInfo(schedule.zone), moment)
