"""The conversation and each persona's steps, read from the store as they are written."""

import time
from collections.abc import Iterator
from operator import itemgetter

from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.history import Event, Kind
from bridge.follower.personas.text import clean_line, framed
from routing.calls import Json

POLL_SECONDS = 0.1
PAGE = 10_000


def follow(store: PersonaStore, backlog: int, *, forever: bool) -> Iterator[Json]:
    seq = note_id = 0
    events, notes = store.history.newest(0, backlog or 1)[::-1], store.runs.notes(0, backlog or 1)
    limit = backlog
    while True:
        seq, note_id = events[-1].seq if events else seq, notes[-1][0] if notes else note_id
        steps = [{"at": at, "kind": "turn", "who": persona, "text": text} for _, at, persona, text in notes]
        yield from sorted([*(_item(store, each) for each in events), *steps], key=itemgetter("at"))[::-1][:limit][::-1]
        if not forever:
            return
        time.sleep(POLL_SECONDS)
        events, notes, limit = store.history.oldest(seq, PAGE), store.runs.notes(note_id, PAGE), 2 * PAGE


def line_for(item: Json) -> str:
    clock, who = time.strftime("%H:%M:%S", time.localtime(item["at"])), clean_line(item["who"], 40)
    if item["kind"] == "turn":
        return f"{clock}   · {who} {framed(item['text'])}"
    label = "" if item["kind"] == Kind.MESSAGE else f" ({item['kind'].rpartition('_')[2]})"
    return f"{clock} #{item['message_id']} {who}{label}: {framed(item['text'])}"


def _item(store: PersonaStore, event: Event) -> Json:
    said, shown = event.said, ""
    for media in said.all_media:
        item = store.library.find(media.unique_id)
        shown += f"[{' '.join(filter(None, (media.kind, media.emoji, item and item.description)))}] "
    about = {"at": event.stored_at, "kind": event.kind, "who": said.author.name, "message_id": said.id}
    return about | {"text": (shown + said.text).strip()}
