"""The `[agents]` table of the config."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from bridge.config import Seconds, load_config, read_table

Words = Annotated[tuple[str, ...], Meta(min_length=1)]


class AgentSettings(Struct, frozen=True):
    transcriber: Annotated[
        tuple[str, ...], Meta(description='a list of arguments, as in ["python", "transcribe.py", "{file}"]')
    ] = ()
    drafts: Annotated[bool, Meta(description="true or false")] = False
    progress_seconds: Seconds = 4.0
    stop_seconds: Seconds = 5.0
    unasked: Annotated[tuple[str, ...], Meta(description='a list of short names, as in ["pi"]')] = ()
    commands: Annotated[
        dict[str, Words], Meta(description='a [table] of argument lists, as in pi = ["npx", "pi-acp"]')
    ] = {}


def load_settings(path: Path) -> AgentSettings:
    """A follower that has only a key needs no config."""
    table = load_config(path).sections.get("agents", {}) if path.exists() else {}
    return read_table(AgentSettings, table, f"{path}: agents.")
