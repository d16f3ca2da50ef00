"""The processes of Codex's terminals."""

import os
from collections.abc import Iterator
from contextlib import suppress

import psutil  # type: ignore[import-untyped]


def terminal_processes() -> Iterator[tuple[psutil.Process, list[str]]]:
    """This user's, each with the words of its command."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name().startswith("codex") and process.uids().real == os.getuid():
                words = process.cmdline()
                if "app-server" not in words:
                    yield process, words


class Desk:
    """One terminal's process, and its device."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._process = self.device = None
        with suppress(psutil.Error):
            self._process = psutil.Process(pid)
            self.device = self._process.terminal()

    @property
    def is_open(self) -> bool:
        with suppress(psutil.Error):
            return bool(self._process and self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE)
        return False
