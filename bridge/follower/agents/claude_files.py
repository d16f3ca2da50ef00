"""What Claude Code's own files say, and its adapter does not."""

import os
from collections.abc import Mapping
from pathlib import Path

import psutil  # type: ignore[import-untyped]

from bridge.json_values import dig
from bridge.usage.formats.claude import ClaudeReader
from bridge.usage.tail import read_object_in

HEADERS_VARIABLE = "ANTHROPIC_CUSTOM_HEADERS"
# A process's start is worked out from the time of boot, which moves when the clock is corrected.
CLOCK_SLACK_SECONDS = 60


def has_gateway_headers(folder: Path, environment: Mapping[str, str]) -> bool:
    """A gateway may take its credential in a header. Claude then works, though it says that it is logged out."""
    files = [home / "settings.json" for home in _homes()]
    files += [folder / ".claude" / name for name in ("settings.json", "settings.local.json")]
    in_files = (dig(read_object_in(file), "env", HEADERS_VARIABLE) for file in files)
    return bool(environment.get(HEADERS_VARIABLE)) or any(in_files)


def is_open_elsewhere(session_id: str) -> bool:
    """Claude takes no lock on a session, but each of its processes keeps a record of the one that it has open."""
    for record in (read_object_in(file) for home in _homes() for file in home.glob("sessions/*.json")):
        match record:
            case {"sessionId": held, "pid": int(pid), "startedAt": int(milliseconds)} if held == session_id:
                if _is_another_live_program(pid, milliseconds / 1000):
                    return True
    return False


def _is_another_live_program(pid: int, started_at: float) -> bool:
    """A record outlives a killed process, whose id may since have been given to a newer one."""
    try:
        process = psutil.Process(pid)
        is_live = process.status() != psutil.STATUS_ZOMBIE and process.create_time() < started_at + CLOCK_SLACK_SECONDS
        return is_live and all(parent.pid != os.getpid() for parent in process.parents())
    except (psutil.Error, ValueError):
        return False


def _homes() -> list[Path]:
    return [projects.parent for projects in ClaudeReader.roots()]
