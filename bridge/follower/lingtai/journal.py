"""Follows `logs/events.jsonl`: finds where the session began, reads on from there, and starts over if it must."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

from msgspec import Struct, field

from bridge.cards.events import Event, Gap
from bridge.cards.redaction import scrub
from bridge.follower.lingtai.translate import Memory, Translator, billing_lines
from bridge.json_values import total
from bridge.usage.tail import BLOCK_BYTES, Log, Position, lines_with, read_object
from routing.calls import Json

# Enough of the journal's end to fill a card. Before that, only the lines that bear on the total are read.
RECENT_ROWS = 300
RECENT_BYTES = 2**22
# A context fills, and the agent molts, long before this. It only bounds the time that attaching can take.
MAX_HISTORY_CALLS = 30_000
BATCH_EVENTS = 500
LEDGER_BLOCKS = 2


class Bookmark(Struct):
    position: Position | None = None
    recent_from: int = 0
    memory: Memory = field(default_factory=Memory)


def read_journal(folder: Path, bookmark: Bookmark, manifest: Json) -> Iterator[tuple[list[Event], bool]]:
    """Batches of new events, each with whether more follow. At each, `bookmark` stands just after it."""
    with Log(folder / "logs" / "events.jsonl") as log:
        events: list[Event] = []
        if bookmark.position and log.continues(bookmark.position):
            start = bookmark.position.offset
        else:
            start, bookmark.recent_from, found_molt = _find_session(log)
            is_cut_short = not found_molt and (
                start or (bookmark.position is None and total(manifest.get("molt_count")))
            )
            events += [Gap(id=f"start-{start}")] if is_cut_short else []
        summaries = cache(partial(_summary_usage, folder))
        translator = Translator(bookmark.memory, manifest, lambda ref: summaries().get(ref, {}))
        for block, end in log.blocks(start):
            is_recent = end > bookmark.recent_from
            lines = block.split(b"\n") if is_recent else billing_lines(block)
            events += (scrub(event) for line in lines if line for event in translator.events(line))
            start = end
            # Recent events carry words, and more than a block of those might not fit in one request.
            if len(events) >= BATCH_EVENTS or (events and is_recent and log.size - end >= BLOCK_BYTES):
                bookmark.position = log.position(end)
                yield events, True
                events = []
        bookmark.position = log.position(start)
        yield events, False


def _find_session(log: Log) -> tuple[int, int, bool]:
    """Where to start, where the recent lines start, and whether the session's molt lies after the first."""
    start = recent_from = log.size
    rows = calls = 0
    found_molt = False
    for block, start in log.blocks_backwards():
        if rows < RECENT_ROWS and log.size - recent_from < RECENT_BYTES:
            rows += block.count(b'"diary"') + block.count(b'"tool_call"')
            recent_from = start
        found_molt = found_molt or _has_molt(block)
        calls += block.count(b'"llm_response"')
        is_recent_found = rows >= RECENT_ROWS or log.size - recent_from >= RECENT_BYTES
        if is_recent_found and (found_molt or calls > MAX_HISTORY_CALLS):
            break
    return start, recent_from, found_molt


def _has_molt(block: bytes) -> bool:
    """A tool's arguments or result can hold the same word."""
    return any(read_object(line).get("type") == "psyche_molt" for line in lines_with(block, b'"psyche_molt"'))


def _summary_usage(folder: Path) -> dict[str, Json]:
    """The ledger's latest summary calls, by tool call: older kernels record their counts nowhere else."""
    try:
        with Log(folder / "logs" / "token_ledger.jsonl") as ledger:
            blocks = [block for block, _ in islice(ledger.blocks_backwards(), LEDGER_BLOCKS)]
    except OSError:
        return {}
    lines = lines_with(b"".join(reversed(blocks)), b'"summarize_apriori"')
    return {str(row.get("tool_call_id")): row for row in map(read_object, lines)}
