"""The `[terminals]` table of the config."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from bridge.config import Seconds, load_config, read_table


class TerminalSettings(Struct, frozen=True):
    leave_out: Annotated[tuple[str, ...], Meta(description='a list of folders, as in ["~/private"]')] = ()
    ring_after: Seconds = 60.0

    def leaves_out(self, folder: Path) -> bool:
        """A folder that is listed takes those below it along."""
        return any(
            folder.resolve().is_relative_to((Path.home() / Path(each).expanduser()).resolve())
            for each in self.leave_out
        )


def load_terminal_settings(path: Path) -> TerminalSettings:
    return read_table(TerminalSettings, load_config(path).sections.get("terminals", {}), f"{path}: terminals.")
