"""Logging that cannot leak a token or a key, whichever library writes the line."""

import logging
import os
import re
import sys
import time
from collections import Counter
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bridge.text import printable, redact

MAX_BYTES = 5 * 2**20
MAX_REPEATS = 5
REPEAT_WINDOW_SECONDS = 60.0

_NUMBER = re.compile(r"0x[0-9a-f]+|[0-9]+")


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(redact(super().format(record)))


class RepeatLimit(logging.Filter):
    """Keeps one recurring warning or error from pushing all else out of the log. Numbers do not tell two apart."""

    def __init__(self, handler: logging.Handler) -> None:
        super().__init__()
        self._handler = handler
        self._counts = Counter[str]()
        self._counted_since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        if time.monotonic() - self._counted_since >= REPEAT_WINDOW_SECONDS:
            self._counts, self._counted_since = Counter(), time.monotonic()
        kind = _NUMBER.sub("", f"{record.msg} {record.args} {record.exc_info and record.exc_info[0]}")
        self._counts[kind] += 1
        if self._counts[kind] == MAX_REPEATS + 1:
            note = f"more lines like this are left out, for up to a minute: {record.msg}"
            fields = {"msg": note, "args": record.args, "levelno": logging.INFO, "levelname": "INFO"}
            self._handler.handle(logging.makeLogRecord(fields))
        return self._counts[kind] <= MAX_REPEATS


def start_logging(file: Path | None = None) -> None:
    """Adds a destination: the file if one is given, and otherwise the terminal."""
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if file:
        handler = RotatingFileHandler(file, maxBytes=MAX_BYTES, backupCount=2, encoding="utf-8")
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    handler.addFilter(RepeatLimit(handler))
    # A full disk is reported by the store. It should not also print a traceback for every log line.
    logging.raiseExceptions = False
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.DEBUG if os.environ.get("THREADLINE_DEBUG") else logging.INFO)
