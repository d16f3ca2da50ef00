"""The ways in which WHEN may be spelled. These only find its parts, and where the prompt begins."""

import re

UNIT_SECONDS = {"w": 7 * 24 * 3600, "d": 24 * 3600, "h": 3600, "m": 60, "s": 1}
DAY_GROUPS = {"day": "*", "daily": "*", "weekday": "1-5", "workday": "1-5", "weekend": "6,0"}

_UNITS = ("w|wks?|weeks?", "d|days?", "h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
_AMOUNT = r"\d{1,9}(?:[.,]\d{1,2})?"
# Each unit comes once, the largest first, so that "2h 5 days of logs" ends after the hours.
_DURATION = r"(?=\d)" + "".join(
    rf"(?:(?:,?\s+(?:and\s+)?)?(?P<{letter}>{_AMOUNT})\s*(?:{unit})(?![a-z]))?"
    for letter, unit in zip(UNIT_SECONDS, _UNITS, strict=True)
)
_ONE_UNIT = r"(?P<half>half\s+)?(?:an?\s+)?(?P<unit>second|minute|hour|(?<=a\s)(?:day|week))(?:ly)?"

_CLOCK = r"\d{1,2}(?:[:.]\d\d)?\s*[ap](?:\.\s?)?m\.?|\d{1,2}[:.]\d\d|noon|midday|midnight"
_WEEKDAY = r"(?:mon|tue|tues|wed|weds|wednes|thu|thur|thurs|fri|sat|satur|sun)(?:days?)?\b"
_TO = r"\s*(?:[-\u2013\u2014]|\bto\b|\bthrough\b)\s*"
_WEEKDAYS = rf"{_WEEKDAY}(?:{_TO}{_WEEKDAY})?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)\.?"
)
# The library would take a larger number for a year.
_TO_31 = r"(?:0?[1-9]|[12]\d|3[01])"
_NTH = rf"{_TO_31}(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_TO_31}/{_TO_31}(?:/\d{{4}})?|\d\d?\.\d\d?\.\d{{4}}"
    rf"|(?:{_NTH}\s*(?:of\s+)?{_MONTH}|{_MONTH}\s*{_NTH})(?:,?\s+\d{{4}})?"
)
_DAY = (
    rf"(?P<today>today|tonight)|(?P<tomorrow>tomorrow|tmrw?|tmw)|(?P<date>{_DATE})|(?P<group>{'|'.join(DAY_GROUPS)})s?"
    rf"|(?P<weekdays>{_WEEKDAYS}(?:[\s,/&+]+(?:and\s+)?{_WEEKDAYS}){{0,6}})"
)
_CRON = r"(?:[\d*][\d*,/-]*\s+){2}[\d*L][\w*,/-]*\s+[\w*,/-]+\s+[\w*,/#-]+"
_QUOTE = "[`'\"\u2018\u2019\u201c\u201d]?"
_END = r"(?:[,:;.]?(?:\s+[-\u2013\u2014])?(?:\s+|$))"


def _opening(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*(?:(?:in|at|on|every|each)\s+)?(?P<when>{pattern}){_END}", re.IGNORECASE)


CRON = _opening(rf"{_QUOTE}(?P<cron>{_CRON}){_QUOTE}")
DURATION = _opening(rf"{_DURATION}(?<=[a-z])")
ONE_UNIT = _opening(_ONE_UNIT)
DAY_THEN_CLOCK = _opening(rf"(?:{_DAY})(?:,?\s+(?:at\s+|@\s*)?|T)(?P<clock>{_CLOCK})")
# Without "every", the word "daily" begins the prompt.
CLOCK_THEN_DAY = _opening(rf"(?P<clock>{_CLOCK})(?:,?\s+(?:on\s+|(?P<every>every)\s+|(?!day|daily))(?:{_DAY}))?")
WEEKDAY_RANGE = re.compile(rf"({_WEEKDAY})(?:{_TO}({_WEEKDAY}))?", re.IGNORECASE)

# What is wrong with a WHEN that none of those matches. The first that fits is said.
MISTAKES = (
    (_opening(r"\d{1,2}h\d\d"), "“{}” could be a time of day or a length of time. Write it like 18:30 or 1h30m."),
    (_opening(r"\d+"), "“{}” could be an hour or a length of time. Write it like 9am, 21:00 or 9m."),
    (_opening(rf"(?:{_DAY}),?\s+(?:at\s+)?\d+"), "“{}” could be morning or evening. Write the hour like 9am or 21:00."),
    (
        _opening(r"(?:next|this|other)\s+\w+"),
        "“{}” means different days to different people. Give a weekday or a date.",
    ),
    (_opening(r"week(?:ly)?|morning|evening|night"), "“{}” needs a day and a time, as in “mon 9:00” or “day 18:00”."),
    (_opening(r"(?:\d+\s*)?(?:month|year)(?:s|ly)?"), "For “{}”, give a date, or a cron rule such as “0 9 1 * *”."),
    (_opening(_DAY), "“{0}” needs a time of day, as in “{0} 9:00”."),
)
_ZONE = r"(?:Africa|America|Asia|Australia|Europe|Pacific|US)/\w+|[-+]\d\d:\d\d"
_PERIOD = rf"(?:minute|hour|day|week|month|year)s?|{_WEEKDAY}"
_QUALIFIERS = (
    rf"(?:on|except|during|until|till|from|starting)\s+(?:{_DAY})",
    rf"(?:next|this|every)\s+(?:other\s+)?(?:{_PERIOD})",
    rf"(?:in|for)\s+\d+\s*(?:{'|'.join(_UNITS)})",
    r"(?:at|between|from|until)\s+:?\d\d?",
    rf"on\s+the\s+{_NTH}",
    rf"weekdays|weekends|{_WEEKDAY}{_TO}{_WEEKDAY}|{_WEEKDAY}\s+(?:at\s+)?(?:{_CLOCK})",
    r"\d\d?[./]\d\d?[./]\d{0,4}",
    r"(?:the\s+)?day\s+after\s+tomorrow|and\s+a\s+half|\d+\s+times",
)
# What seems to be more of WHEN, and so must not pass for the start of the prompt.
LEFTOVERS = (
    (
        _opening(rf"(?:UTC|GMT)(?:[-+][\d:]+)?|(?-i:[ECMP][SD]?T|[CE]ES?T|[BIJ]ST|MSK|AE[SD]T)|{_ZONE}"),
        "Leave out “{}”. Times are in the zone that the confirmation names, which time_zone in the config sets.",
    ),
    (_opening(r"(?:the\s+|this\s+)?(?:afternoon|evening)|night|pm"), "For “{}”, write the time like 9pm or 21:00."),
    (
        _opening(rf"(?:(?:and|&|to|from|until|between)\s+)?(?:{_CLOCK})|\*|[0-7]-[0-7]"),
        "“{}” is more than one rule can say. Add a second schedule, or use a cron rule of five fields.",
    ),
    (
        re.compile(rf"(?P<when>{'|'.join(_QUALIFIERS)}){_END}", re.IGNORECASE),
        "“{}” cannot be added to that. Write the days first, as in “mon-fri 9:00”, or use a cron rule. "
        "If it begins the prompt, put the prompt on a new line.",
    ),
)
