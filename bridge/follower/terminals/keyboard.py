"""Notices typing at a terminal whose agent does not tell of it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from bridge.follower.terminals.desk_events import SeenAtDesk, TerminalSink

LOOK_SECONDS = 1.0


async def report_key_presses(device: str | None, report: TerminalSink) -> None:
    """A device's time of access follows what is typed on it, and not what is printed."""
    if not device:
        return
    with suppress(OSError):
        typed_at = Path(device).stat().st_atime
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            before, typed_at = typed_at, Path(device).stat().st_atime
            if typed_at != before:
                report(SeenAtDesk())
