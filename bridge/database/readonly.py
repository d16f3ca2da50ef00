"""Reads a database that another process may be writing."""

import sqlite3
from contextlib import closing
from pathlib import Path


def open_readonly(path: Path) -> closing[sqlite3.Connection]:
    """Neither creates the file nor migrates it."""
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True))
