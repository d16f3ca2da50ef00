"""WHEN, as people type it."""

from datetime import datetime
from itertools import chain
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.leader.features.schedules.when import WhenReader
from routing.failures import Refusal

BERLIN = ZoneInfo("Europe/Berlin")
FRIDAY = datetime(2027, 1, 15, 13, 0, tzinfo=BERLIN).timestamp()

ONCE = {
    "01-15 13:01:30": ["90s", "in 90 seconds", "1.5m", "1m 30s"],
    "01-15 13:30:00": ["30min", "30 Mins,", "in half an hour"],
    "01-15 14:00:00": ["in an hour", "1hr:", "1 h -"],
    "01-15 14:30:00": ["1h30m", "1,5h", "1 hour and 30 minutes"],
    "01-15 18:30:00": ["18:30", "18.30", "6:30pm", "6.30 p. m.", "6:30\u202fPM", "at 18:30 today", "tonight 6:30 pm"],
    "01-16 00:00:00": ["midnight", "12am", "tomorrow 0:00"],
    "01-16 09:00:00": ["9:00", "Tomorrow 9am", "tomorrow, at 9:00", "9am tmrw", "sat 9:00", "weekend 09:00"],
    "01-16 12:00:00": ["noon", "12pm"],
    "01-18 09:00:00": ["weekday 9:00", "mon,thu 9:00", "9:00 on Monday", "0 9 * * 1"],
    "01-22 09:00:00": ["fri 9:00"],
    "03-25 09:00:00": ["2027-03-25 9:00", "2027-03-25T09:00", "25 Mar 9:00", "March 25th, 2027 at 9am", "25/3 9:00"],
    # Daylight saving skips 2:30 on that day.
    "03-28 03:00:00": ["28.3.2027 2:30", "3/28 2:30am"],
}
REPEATED = {
    90: ["90s", "every 1m30s"],
    3600: ["hour", "hourly", "1 hour"],
    "0 9 * * *": ["9:00", "day at 9am", "daily 9:00", "9:00 every day"],
    "0 9 * * 1-5": ["weekday 9:00", "Weekdays at 9 AM", "0 9 * * 1-5", "`0 9 * * 1-5`", "“0  9 * * 1-5”"],
    "0 9 * * Mon,Thu": ["mon,thu 9:00", "Mon, Thurs 9:00", "mondays and thursdays at 9am", "thu/mon 9:00"],
    "0 9 * * Mon,Sat,Sun": ["sat-mon 9:00", "Saturday to Monday 9:00", "sat\u2013mon 9:00"],
    "*/5 * * * *": ["*/5 * * * *"],
}
REFUSED = {
    "/at 9 go": "an hour or a length of time",
    "/at 1h30 go": "a time of day or a length of time",
    "/at tomorrow 9 go": "morning or evening",
    "/at tomorrow go": "needs a time of day",
    "/at 5/3 9:00 go": "could be 5 Mar or 3 May",
    "/at next friday 9:00 go": "different days",
    "/at friday midnight go": "start of that day or its end",
    "/at tonight 9:00 go": "in the morning",
    "/at 9:00 in the evening go": "like 9pm",
    "/at today 9:00 go": "has passed in Europe/Berlin",
    "/at 2026-03-01 9:00 go": "has passed",
    "/at 30 feb 9:00 go": "no date",
    "/at 25:00 go": "no time of day",
    "/at 9:75pm go": "no time of day",
    "/at 9:00 UTC go": "Leave out “UTC”",
    "/at 9:00 every day go": "for /every",
    "/at 400d go": "366 days",
    "/at soon go": "does not begin with a time",
    "/at 9:00 next monday go": "cannot be added",
    "/at 9:00 in 2 days go": "cannot be added",
    "/at 9:00 on the 5th go": "cannot be added",
    "/at 9:00 day after tomorrow go": "cannot be added",
    "/at 9:00 13/3/28 go": "cannot be added",
    "/at 2 hours and a half go": "cannot be added",
    "/at 2 days at 9 go": "cannot be added",
    "/at 9:00 Europe/London go": "Leave out",
    "/at 9:00 +01:00 go": "Leave out",
    "/at 8:00 tomorrow evening go": "like 9pm",
    "/at 8:00 this evening go": "like 9pm",
    "/every 2h weekdays go": "cannot be added",
    "/every 2h mon-fri go": "cannot be added",
    "/every 2h until friday go": "cannot be added",
    "/every 2h for 3 days go": "cannot be added",
    "/every 10m 5 times go": "cannot be added",
    "/every 30m between 9 and 17 go": "cannot be added",
    "/every 9:00 every other day go": "cannot be added",
    "/every 2 weeks mon 9:00 go": "cannot be added",
    "/every 0 0 9 * * 1-5 go": "five fields",
    "/every 30s go": "shortest interval is 60 seconds",
    "/every day go": "needs a time of day",
    "/every week go": "a day and a time",
    "/every month go": "cron rule",
    "/every tomorrow 9:00 go": "for /at",
    "/every 2 days at 9:00 go": "more than one rule",
    "/every day 9:00 and 17:00 go": "more than one rule",
    "/every 2h on weekdays go": "cannot be added",
    "/every 0 9 * * go": "Bad day-of-week",
    "/every * * * * * * go": "five fields",
    "/every 0 9 31 2 * go": "Bad day-of-month",
}


def read(words, *, repeats=False):
    return WhenReader(repeats, FRIDAY, lambda: BERLIN).read(words)


def test_spellings_of_one_moment():
    for moment, spellings in ONCE.items():
        for words in spellings:
            rule, rest = read(f"{words} Check it")
            assert (f"{datetime.fromtimestamp(rule.due_at, BERLIN):%m-%d %X}", rest) == (moment, "Check it"), words


def test_spellings_of_one_rule():
    for meaning, spellings in REPEATED.items():
        for words in spellings:
            rule, rest = read(f"{words}\nCheck it", repeats=True)
            assert (rule.seconds or rule.cron, rest) == (meaning, "Check it"), words


@pytest.mark.parametrize("when", ["2h", "9:00", "mon 9am", "5 mar 9:00"])
def test_a_prompt_that_starts_like_a_time_is_kept_whole(when):
    for text in ("5 days of logs", "may I ask", "Monday's report", "daily report", "monitor it", "TEST it"):
        assert read(f"{when} {text}")[1] == text


def test_a_new_line_ends_the_time():
    for text in ("- first thing", "5 min of logs", "Monday report", "next week, we ship"):
        assert read(f"2h\n{text}")[1] == read(f"9:00\n{text}")[1] == text


def test_a_refusal_names_its_cause():
    for typed, cause in REFUSED.items():
        command, words = typed.split(" ", 1)
        with pytest.raises(Refusal) as refusal:
            read(words, repeats=command == "/every")
        assert cause in refusal.value.message, typed


WORDS = sorted({word for each in chain(REFUSED, *ONCE.values(), *REPEATED.values()) for word in each.split()})


@given(st.lists(st.sampled_from([*WORDS, "0", "٣", "9999-99-99", "0000-01-01", "ſun"]), max_size=6), st.booleans())
def test_any_words_give_a_rule_that_is_not_in_the_past_or_a_refusal(words, repeats):
    try:
        rule, rest = read(typed := " ".join(words), repeats=repeats)
    except Refusal:
        return
    assert rule.due_at >= FRIDAY
    assert typed.endswith(rest)
    assert bool(rule.seconds or rule.cron) == repeats
