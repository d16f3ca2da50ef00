"""The processes of Codex's terminals."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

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
    """One terminal's process, and its keyboard."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._process = self._device = None
        with suppress(psutil.Error):
            self._process = psutil.Process(pid)
            self._device = self._process.terminal()
        self._typed_at = self._last_key_press()

    @property
    def is_open(self) -> bool:
        with suppress(psutil.Error):
            return bool(self._process and self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE)
        return False

    def has_been_typed_at(self) -> bool:
        """Since this was last asked."""
        before, self._typed_at = self._typed_at, self._last_key_press()
        return self._typed_at > before

    def _last_key_press(self) -> float:
        """A terminal's device is read only when a key is pressed."""
        with suppress(OSError):
            return Path(self._device).stat().st_atime if self._device else 0.0
        return 0.0
