"""Edits `roots` in the config, and leaves the rest as its owner wrote it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from bridge.config import read_text
from bridge.config_edit import spelling, table_at
from bridge.errors import ThreadlineError
from bridge.follower.launcher.settings import folder_of, load_projects
from bridge.home import write_private


def add_root(config_file: Path, folder: Path) -> str:
    """Returns the root as it is written there."""
    full = Path(os.path.abspath(folder))  # noqa: PTH100 (a link stays as the user typed it)
    if not str(full).isprintable():
        raise ThreadlineError(f"{str(full)!r} has a character that the chat cannot show; rename the folder")
    if known := [root for root in load_projects(config_file).roots if _is_same(root, folder)]:
        return known[0]
    root = str("~" / full.relative_to(Path.home()) if full.is_relative_to(Path.home()) else full)
    with _editing_roots(config_file) as roots:
        roots.append(root)
    return root


def remove_root(config_file: Path, folder: Path) -> None:
    places = [index for index, root in enumerate(load_projects(config_file).roots) if _is_same(root, folder)]
    if not places:
        raise ThreadlineError(f"{folder} is not one of the roots; see `threadline projects list`")
    with _editing_roots(config_file) as roots:
        for index in reversed(places):
            del roots[index]


def _is_same(root: str, folder: Path) -> bool:
    return os.path.realpath(folder_of(root)) == os.path.realpath(folder_of(str(folder)))


@contextmanager
def _editing_roots(config_file: Path) -> Iterator[Any]:
    document = tomlkit.parse(read_text(config_file) if config_file.exists() else "")
    table = table_at(document, "projects")
    key = spelling(table, "roots")
    if key not in table:
        table[key] = []
    yield table[key]
    line_end = "\r\n" if config_file.exists() and b"\r\n" in config_file.read_bytes() else "\n"
    write_private(config_file, tomlkit.dumps(document).replace("\n", line_end))
