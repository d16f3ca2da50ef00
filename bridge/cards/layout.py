"""Draws the card, and shrinks it until it fits in one message."""

import re
from bisect import bisect_left
from collections.abc import Callable
from datetime import tzinfo
from functools import lru_cache

from bridge.cards import sections, states
from bridge.cards.brief import brief_rows, day_cost
from bridge.cards.events import Jobs
from bridge.cards.fold import Activity
from bridge.cards.formats import clock
from bridge.cards.headline import headline
from bridge.cards.metrics import joined
from bridge.cards.quota import meter_lines
from bridge.cards.redaction import MAX_NAMES, MAX_TEXT, cut
from bridge.cards.timeline import MAX_GROUPS, MAX_ROWS
from bridge.costs.prices import Prices
from bridge.costs.spent import NOTHING_SPENT, Spent
from bridge.render import Chunk, render, with_names_unlinked
from bridge.render.split import MAX_UNITS
from bridge.telegram.html import parse_html
from routing.failures import Refusal
from routing.utf16 import utf16_length

MAX_AUTOMATIC = 3500
# Rows are dropped to make this much room for the agent's note, and no more.
NOTE_SHARE = 2000
MIN_EXCERPT = 24
ALL_ROWS = MAX_GROUPS * MAX_ROWS
_UPDATED = re.compile("^🕒 Updated <tg-time .*", re.MULTILINE)
_NOTE_HEADING = "\n\n📝 <b>FROM THE AGENT</b>\n"
_ESTIMATES = "<i>Costs are list-price estimates, not a bill.</i>"
_BRIEF_HELP = "<i>/taskcard full shows more. /taskcard off hides this.</i>"
_FULL_HELP = "<i>/taskcard legend explains it. /taskcard brief shortens it.</i>"


def draw(
    activity: Activity,
    prices: Prices,
    now: float,
    *,
    is_brief: bool = False,
    groups: int = 1,
    is_attached: bool = True,
    held_by: str = "",
    today: Spent = NOTHING_SPENT,
    zone: tzinfo | None = None,
) -> Chunk:
    """The app runs the clocks, so `now` changes a card only by passing a quota's reset.

    `held_by` is a state that the leader knows and the agent may not, such as that it waits for the owner.
    """
    state = activity.state if is_attached else states.OFFLINE
    first_line = headline(activity, held_by or state, parse_html(_note(activity.note)).text.strip())
    quota_rows = [f"<b>Quota</b> · {line}" for line in meter_lines(activity.quota, now, zone)]
    if is_brief:
        rows_shown = joined(first_line, brief_rows(activity, state, today), *quota_rows, by="\n")
        footer = joined(activity.session.is_known and _ESTIMATES, _BRIEF_HELP, by="\n")
        note = "" if activity.is_note_a_detail else activity.note
        return _with_note(with_names_unlinked(f"{rows_shown}\n\n{footer}"), note)
    is_at_work = state == activity.timeline.state == states.ACTIVE
    started = clock(activity.timeline.state_at, zone, is_relative=True) if is_at_work else None
    today_row = sections.labelled("Today", day_cost(today, is_explained=not activity.session.is_complete))
    session = sections.session(activity, prices, state, started, today_row, *quota_rows)
    footer = joined(
        f"🕒 Updated {clock(activity.updated_at or now, zone)}",
        activity.session.is_known and _ESTIMATES,
        f"<i>/taskcard off hides this card. /taskcard 1-{MAX_GROUPS} sets how many steps it shows (now {groups}).</i>",
        _FULL_HELP,
        by="\n",
    )

    def automatic(excerpt_length: int, names: int = MAX_NAMES, rows: int = ALL_ROWS) -> str:
        return joined(
            first_line,
            sections.activities(activity.timeline.groups[-groups:], prices, zone, excerpt_length, rows),
            session,
            sections.identity(activity.agent),
            sections.async_work(activity.jobs if is_attached else Jobs(), names),
            footer,
            by="\n\n",
        )

    note_length = _length(_note_section(activity.note))
    room = min(MAX_AUTOMATIC, MAX_UNITS - note_length)
    room_for_rows = min(MAX_AUTOMATIC, MAX_UNITS - min(note_length, NOTE_SHARE))
    excerpt_length = _most(MIN_EXCERPT, MAX_TEXT, lambda tried: _length(automatic(tried)) <= room)
    names = _most(0, MAX_NAMES, lambda tried: _length(automatic(excerpt_length, tried)) <= room)
    rows = _most(1, ALL_ROWS, lambda tried: _length(automatic(excerpt_length, names, tried)) <= room_for_rows)
    return _with_note(with_names_unlinked(automatic(excerpt_length, names, rows)), activity.note)


def says_the_same(markup: str, other: str) -> bool:
    """Whether two cards differ in nothing but their time of update, as after an event that no row shows."""
    return _UPDATED.sub("", markup, count=1) == _UPDATED.sub("", other, count=1)


def _with_note(automatic: str, note: str) -> Chunk:
    """The renderer has the last word, since a message's formatting has limits too."""

    def chunks(length: int) -> list[Chunk]:
        return render(automatic + _note_section(cut(note, length) if length else ""), "html")

    return chunks(_most(0, len(note), lambda length: len(chunks(length)) == 1))[0]


def _note_section(markdown: str) -> str:
    markup = _note(markdown)
    return markup and _NOTE_HEADING + markup


@lru_cache(maxsize=64)
def _note(markdown: str) -> str:
    """Cached, because a card is redrawn far more often than its note changes."""
    if not markdown:
        return ""  # Without loading the Markdown parser.
    try:
        return "\n".join(chunk.params["text"] for chunk in render(markdown, "markdown"))
    except Refusal:  # Nothing in it is visible.
        return ""


def _most(least: int, most: int, fits: Callable[[int], bool]) -> int:
    """The highest value that fits, or else the least."""
    if fits(most):
        return most
    return least + max(0, bisect_left(range(least, most), True, key=lambda value: not fits(value)) - 1)


def _length(markup: str) -> int:
    return utf16_length(parse_html(markup).text)
