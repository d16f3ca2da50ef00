"""Where config, state and logs live. Everything here is private to the user."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Home:
    config_file: Path
    state: Path

    @classmethod
    def at(cls, folder: Path) -> "Home":
        return cls(folder / "config.toml", folder)

    @classmethod
    def find(cls) -> "Home":
        if folder := os.environ.get("THREADLINE_HOME"):
            return cls.at(Path(folder).expanduser().absolute())
        import platformdirs

        return cls(
            platformdirs.user_config_path("threadline") / "config.toml", platformdirs.user_state_path("threadline")
        )

    @property
    def variables(self) -> dict[str, str]:
        """What another process needs in its environment to find this home from any folder."""
        return {"THREADLINE_HOME": str(self.state)} if self == Home.at(self.state) else {}

    def folder(self, *parts: str) -> Path:
        """A folder in the state, made on first use."""
        path = self.state
        for part in ("", *parts):
            path /= part
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    @property
    def log_file(self) -> Path:
        return self.state / "leader.log"


def write_private(path: Path, text: str, mode: int = 0o600) -> None:
    """Replaces a file in one step, so that no reader sees half of it and no other user sees any."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fchmod(draft.fileno(), mode)
        os.fsync(draft.fileno())
    Path(draft.name).replace(path.resolve())
