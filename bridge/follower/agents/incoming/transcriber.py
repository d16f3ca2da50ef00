"""Turns a voice note into text with the user's own command."""

import threading
import time
from collections.abc import Mapping
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.follower.agents.process.group import ProcessGroup
from bridge.follower.agents.program import Program

# The first run may have a model to download.
TRANSCRIBE_SECONDS = 600.0
NOT_SET = "No transcriber is set. Send this as text, or set `transcriber` under [agents] in config.toml."


class Transcriber:
    def __init__(self, command: tuple[str, ...], folder: Path, environment: Mapping[str, str]) -> None:
        self._command = command
        self._folder = folder
        self._environment = environment
        self._process: ProcessGroup | None = None
        self._is_aborted = False

    def require(self) -> None:
        if not self._command:
            raise ThreadlineError(NOT_SET)

    def transcribe(self, audio: Path) -> str:
        """Blocks. The path replaces `{file}`, or else comes last."""
        words = self._command if any("{file}" in word for word in self._command) else (*self._command, "{file}")
        program = Program(tuple(word.replace("{file}", str(audio)) for word in words), self._folder)
        try:
            process = self._process = ProcessGroup(program, self._environment)
        except OSError as error:
            raise ThreadlineError(f"The transcriber {words[0]} could not be run: {error.strerror}.") from None
        deadline = time.monotonic() + TRANSCRIBE_SECONDS
        limit = threading.Timer(0 if self._is_aborted else TRANSCRIBE_SECONDS, process.end)
        limit.daemon = True
        limit.start()
        process.stdin.close()
        with process.stdout:
            text = process.stdout.read().decode(errors="replace").strip()
        status = process.wait()
        limit.cancel()
        process.end()
        if status and time.monotonic() >= deadline:
            raise ThreadlineError(f"The transcriber took over {TRANSCRIBE_SECONDS:g} s, and was ended.")
        if status:
            raise ThreadlineError(f"The transcriber {process.describe_exit()}")
        if not text:
            raise ThreadlineError("The transcriber heard no words.")
        return text

    def abort(self) -> None:
        """From any thread. It blocks until the command has ended."""
        self._is_aborted = True
        if self._process:
            self._process.end()
