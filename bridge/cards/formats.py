"""How numbers and times are written on a card."""

import html
from datetime import UTC, datetime, timedelta, tzinfo


def count(number: int) -> str:
    """Rounded half up, in integers: floats would turn 1250 into 1.2k."""
    if number < 1000:
        return str(number)
    for power, suffix in enumerate("kMBT", 1):
        tenths = (number * 10 + 1000**power // 2) // 1000**power
        if tenths < 10_000 or suffix == "T":
            break
    return f"{tenths // 10}.{tenths % 10}{suffix}"


def money(dollars: float) -> str:
    if dollars == 0:
        return "$0"
    # The order in which a sum was made must not decide which way a tie is rounded.
    dollars = round(dollars, 11)
    if dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if dollars < 1 else f"${dollars:,.2f}"


def dollars(amount: float) -> str:
    """To the cent, for caps and daily totals. What is less than a cent still shows."""
    return f"${amount:,.2f}" if amount >= 0.01 else money(amount)


def spent_dollars(known: float | None, *, is_lower_bound: bool, exact_mark: str = "") -> str:
    """A total to which some calls may have added less than they cost."""
    if known is None or (is_lower_bound and not known):
        return "?"
    return ("≥" if is_lower_bound else exact_mark) + dollars(known)


def percent(part: int, whole: int, decimals: int = 1) -> str:
    return f"{part / whole:.{decimals}%}"


def seconds(duration: float) -> str:
    return f"{duration:.1f}s"


def tool_time(duration: float) -> str:
    milliseconds = round(duration * 1000)
    return f"{milliseconds}ms" if milliseconds < 100 else seconds(duration)


def age(duration: float) -> str:
    minutes, rest = divmod(int(duration), 60)
    if minutes < 60:
        return f"{minutes}m" if minutes else f"{rest}s"
    return f"{minutes // 60}h {minutes % 60}m"


def duration(elapsed: float) -> str:
    """Of a turn, in round figures."""
    minutes = round(elapsed / 60)
    if elapsed < 90:
        return f"{elapsed:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def clock(moment: float, zone: tzinfo | None = None, *, is_relative: bool = False) -> str:
    """Markup that the app draws in the reader's own zone, or as "2 minutes ago", with no edit needed.

    Its text is for terminals and old apps: local time unless a zone is given, with the offset cut to whole hours.
    """
    return _time_markup(moment, zone, "r" if is_relative else "T", "%H:%M:%S")


def relative_time(moment: float, zone: tzinfo | None = None) -> str:
    """Like a relative `clock`, for a time that may be days away."""
    return _time_markup(moment, zone, "r", "%d %b %H:%M")


def day_and_time(moment: float) -> str:
    """Such as "Mon, 4 Jan 17:30", in the reader's own zone."""
    return _time_markup(moment, None, "wdt", "%a %d %b %H:%M")


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def _time_markup(moment: float, zone: tzinfo | None, app_format: str, text_format: str) -> str:
    local = datetime.fromtimestamp(moment, UTC).astimezone(zone)
    text = f"{local:{text_format}} U{int((local.utcoffset() or timedelta()) / timedelta(hours=1)):+d}"
    return f'<tg-time unix="{int(moment)}" format="{app_format}">{text}</tg-time>'
