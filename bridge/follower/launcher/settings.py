"""The `[projects]` table of the config."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from bridge.config import load_config, read_table
from bridge.errors import ConfigError

YEAR_SECONDS = 365 * 86_400

Root = Annotated[str, Meta(pattern=r"^[^\x00]+$")]


class ProjectSettings(Struct, frozen=True):
    roots: Annotated[tuple[Root, ...], Meta(description='a list of folders, as in ["~/code"]')] = ()
    park_after: Annotated[
        float, Meta(gt=0, le=YEAR_SECONDS, description=f"a number of seconds, above 0 and at most {YEAR_SECONDS}")
    ] = 1800.0
    max_running: Annotated[int, Meta(ge=1, le=1000, description="a whole number of agents, from 1 to 1000")] = 8


def load_projects(path: Path) -> ProjectSettings:
    """A launcher that has only a key needs no config."""
    table = load_config(path).sections["projects"] if path.exists() else {}
    settings = read_table(ProjectSettings, table, f"{path}: projects.")
    roots = tuple(root.strip() for root in settings.roots)
    for root in roots:
        if not folder_of(root).is_absolute():
            raise ConfigError(f"{path}: projects.roots has {root!r}, which is not a full path; begin it with / or ~/")
    return replace(settings, roots=roots)


def folder_of(root: str) -> Path:
    """Unlike Path's, this expanduser does not raise on an unknown user."""
    return Path(os.path.expanduser(root))  # noqa: PTH111
