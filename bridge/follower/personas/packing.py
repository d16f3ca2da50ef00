"""Fits what a persona has not read into one batch: direct addresses first, then the newest of the rest."""

from msgspec import Struct

from bridge.follower.personas.grammar import day_line, event_line, sticker_line
from bridge.follower.personas.messages import Said
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.claims import Obligation
from bridge.follower.personas.store.contexts import Context
from bridge.follower.personas.store.history import Event, Kind
from bridge.follower.personas.text import IMAGE_TOKENS, estimate
from bridge.follower.personas.transcript import Entry, Image

MAX_EVENTS = 256
MAX_RECENT_STICKERS = 8
MIN_BUDGET = 512
# For the two lines that a batch may add of its own, and then for each id that the last one names.
_FRAME_TOKENS, _ID_TOKENS = 64, 7


class Unread(Struct, frozen=True):
    """Taken under one lock, so that a message is either in it with its obligation, or not in it at all."""

    # In the order of their claim on the budget, and at most one for each message and kind.
    events: list[Event]
    # Those whose media is worth preparing, in the same order.
    to_see: list[Said]
    owed: list[Obligation]
    topic: int | None
    cursor: int
    unscanned: int


class Limits(Struct, frozen=True):
    budget: int
    message_tokens: int
    images: int = 0


class Batch(Struct, frozen=True):
    entry: Entry
    # What the model can see of what it owes, and of that, what this turn asks it to answer.
    owed: list[Obligation]
    asked: list[Obligation]
    spare_tokens: int


def find_unread(
    store: PersonaStore, persona: str, bot_id: int, context: Context, topic: int | None, only: Obligation | None = None
) -> Unread:
    """One send reaches one topic, so a turn is for that of the oldest reply due, and otherwise for the one given."""
    with store.db.lock:
        owed, visible = [only] if only else store.claims.owed(persona), context.visible
        topic = owed[0].topic if owed and owed[0].is_due else topic
        scanned = [] if only else store.history.newest(context.cursor, MAX_EVENTS)
        addressed = [event for each in owed if each.topic == topic for event in _since(store, each.message_id, context)]
        # "What is this?" is often a reply to a photo that has scrolled out of view.
        parents = [event.said.parent.id for event in addressed if event.said.parent]
        pictures = [event for each in parents for event in store.history.of_message(each)[-1:] if event.said.media]
    events: dict[tuple[int, Kind], Event] = {}
    # Neither a description nor its own words bring back a message that is out of view.
    rest = [
        each
        for each in scanned
        if each.said.id in visible or (each.kind != Kind.MEDIA and each.said.author.id != bot_id)
    ]
    for seq, kind, said, _ in [*addressed, *pictures, *rest]:
        if said.id not in visible:
            events.setdefault((said.id, Kind.MESSAGE), Event(seq, Kind.MESSAGE, said))
        elif kind != Kind.MESSAGE and seq > context.cursor:
            events.setdefault((said.id, kind), Event(seq, kind, said))
    cursor, unscanned = (scanned[0].seq, scanned[-1].seq - context.cursor - 1) if scanned else (context.cursor, 0)
    to_see = [said for each in (*addressed, *pictures, *events.values()) for said in each.said.for_each_media()]
    return Unread(list(events.values()), to_see, owed, topic, cursor, unscanned if len(scanned) == MAX_EVENTS else 0)


def pack(store: PersonaStore, unread: Unread, visible: set[int], limits: Limits) -> Batch:
    due = [each for each in unread.owed if each.is_due and each.topic == unread.topic]
    due = due[: limits.budget // (4 * _ID_TOKENS)]
    left = limits.budget - _FRAME_TOKENS - _ID_TOKENS * len(due)
    chosen, left_out, days = list[tuple[Event, int]](), list[int](), set[str]()
    owed_ids = {each.message_id for each in unread.owed}
    is_full = False
    for event in unread.events:
        day, body_tokens = day_line(event.said), limits.message_tokens
        if not chosen:
            # However long the first is, some of it is shown.
            header = estimate(event_line(store, event.kind, event.said, visible, 1))
            body_tokens = max(1, min(body_tokens, left - header - estimate(day) - 2))
        line = event_line(store, event.kind, event.said, visible, body_tokens)
        cost = estimate(f"{line}\n" if day in days else f"{day}\n{line}\n")
        if chosen and (is_full or cost > left):
            # Chatter stops at the first that does not fit, so that what is shown has no holes.
            is_full |= event.said.id not in owed_ids
            left_out.append(event.said.id)
        else:
            chosen.append((event, body_tokens))
            days.add(day)
            left -= cost
    images = _images(store, [event for event, _ in chosen], min(limits.images, left // IMAGE_TOKENS))
    chosen.sort(key=lambda each: (each[0].said.id, each[0].seq))
    shown = [event.said for event, _ in chosen if event.kind == Kind.MESSAGE]
    seen = visible | {said.id for said in shown}
    owed = [each for each in unread.owed if each.message_id in seen and each.message_id not in left_out]
    asked = [each for each in due if each in owed]

    skipped = len(left_out) + unread.unscanned
    lines, day = [f"[{skipped} earlier messages were left out]"] if skipped else [], ""
    for event, body_tokens in chosen:
        if event.kind == Kind.MESSAGE and day != day_line(event.said):
            lines.append(day := day_line(event.said))
        lines.append(event_line(store, event.kind, event.said, seen, body_tokens))
    if asked:
        ids = " ".join(f"#{each.message_id}" for each in asked)
        is_repair = any(each.attempts for each in asked)
        lines.append(f"[still unanswered: {ids}. Call send now.]" if is_repair else f"[addressed to you: {ids}]")
    from_people = (said.media for said in shown if said.media and not said.author.is_bot)
    stickers = [media.unique_id for media in from_people if media.kind == "sticker"]
    entry = Entry("user", "\n".join(lines), images, shows=tuple(said.id for said in shown), stickers=tuple(stickers))
    return Batch(entry, owed, asked, limits.budget - entry.tokens())


def recent_stickers(store: PersonaStore, entries: list[Entry], bot_id: int, spare_tokens: int) -> str:
    lines: list[str] = []
    for unique_id in dict.fromkeys(each for entry in reversed(entries) for each in reversed(entry.stickers)):
        if len(lines) == MAX_RECENT_STICKERS:
            break
        if bot_id in store.library.file_ids(unique_id) and (item := store.library.find(unique_id)):
            lines.insert(0, sticker_line(item))
    text = "\n".join(["[recent stickers, which you can send too]", *lines])
    return text if lines and estimate(text) <= spare_tokens else ""


def _since(store: PersonaStore, message_id: int, context: Context) -> list[Event]:
    """A message's events, newest first. Its last is there even if the cursor has passed it."""
    events = store.history.of_message(message_id)[::-1]
    return events[:1] + [each for each in events[1:] if each.seq > context.cursor]


def _images(store: PersonaStore, events: list[Event], room: int) -> tuple[Image, ...]:
    found: dict[str, Said] = {}
    for said in (event.said for event in events if event.kind in (Kind.MESSAGE, Kind.EDIT)):
        for item in (store.library.find(media.unique_id) for media in said.all_media):
            if item and len(found) + item.frames <= room:
                found |= {file: said for file in item.files if file not in found}
    in_order = sorted(found, key=lambda file: (found[file].id, file))
    return tuple(Image(f"[image of #{found[file].id}]", file) for file in in_order)
