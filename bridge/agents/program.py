"""An agent's command line, and the names that follow from it."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from bridge.errors import ThreadlineError
from routing.callers import MAX_NAME_LENGTH

# Words that start an agent without saying which one.
_LAUNCHER = re.compile(r"-.*|\w+=.*|env|npx|npm|pnpm|bunx?|node|deno|uvx?|pipx|python[\d.]*|(ba|z)?sh|run|exec|dlx")
_PACKAGING = re.compile(r"(-agent)?(-acp|-cli)?(\.(py|[cm]?js|ts|sh))?(@.*)?$")


@dataclass(frozen=True, slots=True)
class Program:
    command: tuple[str, ...]
    folder: Path

    def __str__(self) -> str:
        return shlex.join(self.command)

    def check(self) -> None:
        if not shutil.which(program := self.command[0]):
            if "/" in program and Path(program).is_file():
                raise ThreadlineError(f"{program} is not executable; run `chmod +x` on it, or name its interpreter")
            raise ThreadlineError(f"there is no program {program!r}; install it, or give its full path")

    @property
    def agent_name(self) -> str:
        """`claude` for `npx -y @agentclientprotocol/claude-agent-acp@latest`."""
        words = (word.rstrip("/").rpartition("/")[2] for word in self.command)
        word = next((word for word in words if not _LAUNCHER.fullmatch(word)), "")
        return _PACKAGING.sub("", word, count=1).rpartition(".")[2][: MAX_NAME_LENGTH // 2] or "agent"

    @property
    def default_name(self) -> str:
        suffix = f"-{self.agent_name}"
        return (self.folder.name or "root")[: MAX_NAME_LENGTH - len(suffix)] + suffix
