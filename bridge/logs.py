"""Logging that cannot leak a token or a key, whichever library writes the line."""

import logging
import os
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bridge.text import printable, redact

MAX_BYTES = 5 * 2**20


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(redact(super().format(record)))


def start_logging(file: Path | None = None) -> None:
    """Adds a destination: the file if one is given, and otherwise the terminal."""
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if file:
        handler = RotatingFileHandler(file, maxBytes=MAX_BYTES, backupCount=2, encoding="utf-8")
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    # A full disk is reported by the store. It should not also print a traceback for every log line.
    logging.raiseExceptions = False
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.DEBUG if os.environ.get("THREADLINE_DEBUG") else logging.INFO)
