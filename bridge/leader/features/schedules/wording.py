"""What the chat says of schedules. All of it is HTML, in which the app draws each time in the reader's own zone."""

from collections.abc import Mapping

from bridge.cards.formats import day_and_time, escape
from bridge.leader.features.schedules.times import is_late
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.schedules import Schedule
from bridge.text import one_line, plural

MAX_EXCERPT = 60
# As many as one message holds.
MAX_LISTED = 15
BUTTONS_IN_A_ROW = 2

AT_HELP = "/at 2h Check the deploy\n/at 18:30 Sum up the day\n/at tomorrow 9:00 Update the dependencies"
EVERY_HELP = "/every 30m Check the build\n/every weekday 9:00 Triage new issues\n/every 0 9 1 * * Write the report"
NONE_YET = "Nothing is scheduled. In an agent's thread, write:\n/at 18:30 Sum up the day\n/every 2h Check the build"


def confirmation(schedule: Schedule) -> Notice:
    text = f"⏰ {_entry(schedule)}"
    if schedule.text.startswith("/"):
        text += "\nThe agent gets this as plain text, and not as a command."
    return Notice(text, [[("Remove", f"unschedule:{schedule.id}")]], "html")


def heading(schedule: Schedule, now: float) -> str:
    """What stands above the prompt of a run."""
    lines = [f"⏰ {escape(schedule.title) if schedule.repeats else 'Scheduled'}"]
    if is_late(schedule, now):
        lines.append(f"Late: it was due {day_and_time(schedule.due_at)}.")
    if schedule.skipped:
        lines.append(f"Skipped {plural(schedule.skipped, 'run')} while the last one was unfinished.")
    return "\n".join(lines)


def question(schedule: Schedule) -> Notice:
    text = f"⏰ You have not answered here for a week. Should this go on?\n\n{_entry(schedule)}"
    return Notice(text, [[("Go on", f"go_on:{schedule.id}"), ("Remove", f"unschedule:{schedule.id}")]], "html")


def listing(schedules: list[Schedule], names: Mapping[int, str] | None = None, opening: str = "") -> Notice:
    """With `names`, it is everyone's. Its buttons say which, so that a tap can show the same list again."""
    if not schedules:
        return Notice(f"{opening}\n\n{NONE_YET}".strip(), parse_mode="html")
    entries, buttons, is_everyones = [opening] if opening else [], [], int(names is not None)
    for number, schedule in enumerate(schedules[:MAX_LISTED], 1):
        whose = f"{escape(names[schedule.seat_id])} · " if names else ""
        entries.append(f"<b>{number}.</b> {whose}{_entry(schedule)}")
        if schedule.is_paused:
            buttons.append((f"Go on with {number}", f"go_on:{schedule.id}:{is_everyones}"))
        buttons.append((f"Remove {number}", f"unschedule:{schedule.id}:{is_everyones}"))
    if len(schedules) > MAX_LISTED:
        entries.append(f"… and {len(schedules) - MAX_LISTED} more. /schedules in an agent's thread lists its own.")
    rows = [buttons[start : start + BUTTONS_IN_A_ROW] for start in range(0, len(buttons), BUTTONS_IN_A_ROW)]
    return Notice("\n\n".join(entries), rows, "html")


def named(schedule: Schedule) -> str:
    return f"“{escape(one_line(schedule.text, MAX_EXCERPT))}”"


def _entry(schedule: Schedule) -> str:
    rule = f"{schedule.title}, {schedule.zone} time" if schedule.zone else schedule.title
    state = "⏸ Paused until you say" if schedule.is_paused else f"Next run: {day_and_time(schedule.due_at)}"
    return f"{named(schedule)}\n{escape(rule)}\n{state}"
