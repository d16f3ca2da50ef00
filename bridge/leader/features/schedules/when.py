"""Reads WHEN. What could mean two things is refused with its cause, and never guessed at."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from dateutil.parser import parse  # type: ignore[import-untyped, unused-ignore]

from bridge.leader.features.schedules import spelling
from bridge.leader.features.schedules.times import next_match
from bridge.text import one_line
from routing.failures import invalid

SHORTEST_INTERVAL = 60
LONGEST_DAYS = 366
MAX_TITLE = 80
EXAMPLES = "Write it like 90s, 2h, 18:30, 6pm, tomorrow 9:00, weekday 9:00, mon,thu 9:00, 5 mar 9:00 or 0 9 * * 1-5."

_WEEK = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_NAMED_CLOCKS = {"noon": time(12), "midday": time(12), "midnight": time(0)}


class Rule(NamedTuple):
    """The fields of a `Schedule` that WHEN decides."""

    title: str
    due_at: float
    seconds: int | None = None
    cron: str | None = None
    zone: str | None = None


class WhenReader(NamedTuple):
    repeats: bool
    now: float
    # Not called for a length of time, which needs no zone.
    find_zone: Callable[[], ZoneInfo]

    def read(self, typed: str) -> tuple[Rule, str]:
        """The rule that the first line begins with, and the rest of the text."""
        words = typed.partition("\n")[0]
        if found := spelling.CRON.match(words):
            rule = self._by_cron(" ".join(found["cron"].split()))
        elif found := spelling.DURATION.match(words):
            amounts = {unit: float((found[unit] or "0").replace(",", ".")) for unit in spelling.UNIT_SECONDS}
            rule = self._after(found["when"], amounts)
        elif found := spelling.ONE_UNIT.match(words):
            title = f"{'half ' if found['half'] else ''}{found['unit']}"
            rule = self._after(title, {found["unit"][0].lower(): 0.5 if found["half"] else 1})
        elif found := spelling.DAY_THEN_CLOCK.match(words) or spelling.CLOCK_THEN_DAY.match(words):
            rule = self._at_clock(found)
        else:
            _refuse_any(spelling.MISTAKES, words)
            raise invalid(f"“{one_line(words, 30)}” does not begin with a time. {EXAMPLES}")
        _refuse_any(spelling.LEFTOVERS, words[found.end() :])
        return rule._replace(title=one_line(rule.title, MAX_TITLE)), typed[found.end() :].lstrip()

    def _after(self, words: str, amounts: dict[str, float]) -> Rule:
        seconds = round(sum(amount * spelling.UNIT_SECONDS[unit] for unit, amount in amounts.items()))
        if seconds > LONGEST_DAYS * spelling.UNIT_SECONDS["d"]:
            raise invalid(f"“{words}” is over the limit of {LONGEST_DAYS} days. Give a date instead.")
        if not self.repeats:
            return Rule("Once", self.now + seconds)
        if seconds < SHORTEST_INTERVAL:
            raise invalid(f"Every “{words}” is too often. The shortest interval is {SHORTEST_INTERVAL} seconds.")
        return Rule(f"Every {words.lower()}", self.now + seconds, seconds=seconds)

    def _by_cron(self, cron: str, title: str | None = None) -> Rule:
        zone = self.find_zone()
        try:
            due_at = next_match(cron, zone, self.now)
        except CronSimError as error:
            raise invalid(f"{error} in the cron rule “{cron}”. It has five fields, as in “0 9 * * 1-5”.") from None
        if not self.repeats:
            return _once(due_at, zone)
        return Rule(title or CronSim(cron, datetime.now(zone)).explain(), due_at, cron=cron, zone=zone.key)

    def _at_clock(self, found: re.Match[str]) -> Rule:
        clock, (days, title) = _read_clock(found["clock"]), _read_days(found)
        is_one_day = found["today"] or found["tomorrow"] or found["date"]
        if found["clock"].lower() == "midnight" and (is_one_day or days != "*"):
            raise invalid("Midnight could be the start of that day or its end. Write 0:00 or 23:59.")
        if (found["today"] or "").lower() == "tonight" and clock < _NAMED_CLOCKS["noon"]:
            raise invalid(f"“{found['clock']}” is in the morning. Write it like 9pm, or say tomorrow.")
        if self.repeats and is_one_day:
            raise invalid(f"“{found['when']}” comes only once, so it is for /at.")
        if not self.repeats and found.groupdict().get("every"):
            raise invalid(f"“{found['when']}” repeats, so it is for /every.")
        cron = f"{clock.minute} {clock.hour} * * {days}"
        return self._on_day(found, cron) if is_one_day else self._by_cron(cron, f"Every {title} at {clock:%H:%M}")

    def _on_day(self, found: re.Match[str], daily_cron: str) -> Rule:
        zone = self.find_zone()
        day = datetime.fromtimestamp(self.now, zone).date()
        if found["date"]:
            day = _read_date(found["date"], day)
        elif found["tomorrow"]:
            day += timedelta(days=1)
        due_at = next_match(daily_cron, zone, datetime.combine(day, time(), zone).timestamp() - 1)
        if due_at <= self.now:
            raise invalid(f"“{found['when']}” has passed in {zone.key}.")
        return _once(due_at, zone)


def _once(due_at: float, zone: ZoneInfo) -> Rule:
    return Rule(f"Once at {datetime.fromtimestamp(due_at, zone):%H:%M}", due_at, zone=zone.key)


def _refuse_any(problems: tuple[tuple[re.Pattern[str], str], ...], words: str) -> None:
    for pattern, problem in problems:
        if found := pattern.match(words):
            raise invalid(problem.format(found["when"]))


def _read_clock(words: str) -> time:
    if words.lower() in _NAMED_CLOCKS:
        return _NAMED_CLOCKS[words.lower()]
    # The library would take the dot in 6.30 for a decimal point.
    plain = re.sub(r"(?<=\d)\.(?=\d)", ":", "".join(words.split())).replace(".", "")
    try:
        clock: time = parse(plain).time()
    except ValueError:
        raise invalid(f"“{words}” is no time of day. Write it like 18:30 or 6:30pm.") from None
    return clock


def _read_days(found: re.Match[str]) -> tuple[str, str]:
    """As a cron rule's last field, and in words."""
    if not found["weekdays"]:
        group = (found["group"] or "day").lower().replace("daily", "day")
        return spelling.DAY_GROUPS[group], group
    chosen: set[str] = set()
    for first, last in spelling.WEEKDAY_RANGE.findall(found["weekdays"]):
        from_first = (_WEEK * 2)[_WEEK.index(first[:3].title()) :]
        chosen.update(from_first[: from_first.index((last or first)[:3].title()) + 1])
    days = [day for day in _WEEK if day in chosen]
    return ",".join(days), ", ".join(days)


def _read_date(words: str, today: date) -> date:
    """Without a year, the next such day."""
    day = _date_in(today.year, words)
    day = day if day >= today else _date_in(today.year + 1, words)
    if not today.year - 1 <= day.year <= today.year + 10:
        raise invalid(f"“{words}” is too far from today.")
    return day


def _date_in(year: int, words: str) -> date:
    readings: set[date] = set()
    for is_day_first in (False,) if words[:4].isdigit() else (False, True):
        with suppress(ValueError):
            readings.add(parse(words, default=datetime(year, 1, 1), dayfirst=is_day_first).date())
    if not readings:
        raise invalid(f"“{words}” is no date in the calendar.")
    if len(readings) > 1:
        choices = " or ".join(f"{each.day} {each:%b}" for each in sorted(readings))
        raise invalid(f"“{words}” could be {choices}. Write the month's name.")
    return readings.pop()
