"""An agent's command line, from its short name if it has one, and the names and advice that follow from it."""

import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.known_agents import SHORT_NAMES
from routing.callers import MAX_NAME_LENGTH

# Words that start an agent without saying which one.
_LAUNCHER = re.compile(r"-.*|\w+=.*|env|npx|npm|pnpm|bunx?|node|deno|uvx?|pipx|python[\d.]*|(ba|z)?sh|run|exec|dlx")
_PACKAGING = re.compile(r"(-agent)?(-acp|-cli)?(\.(py|[cm]?js|ts|sh))?(@.*)?$")


def commands_by_name(own_commands: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    return {name: agent.command for name, agent in SHORT_NAMES.items()} | dict(own_commands)


def installed_agents(own_commands: Mapping[str, tuple[str, ...]]) -> list[str]:
    """The short names whose programs this machine has."""
    return [name for name, command in commands_by_name(own_commands).items() if shutil.which(command[0])]


@dataclass(frozen=True, slots=True)
class Program:
    command: tuple[str, ...]
    folder: Path
    short_name: str = ""
    # Why it may well not start, if Node.js is too old for it.
    node_problem: str = ""
    # False where it would say that it is logged out, and work all the same.
    knows_its_login: bool = True
    # False where the chat chose the folder, whose files must then have no say in what is run.
    trusts_folder: bool = True
    # A session that opens in one of these modes, where the agent acts unasked, is changed to the other.
    asking_modes: Mapping[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def expand(cls, words: tuple[str, ...], folder: Path, own_commands: Mapping[str, tuple[str, ...]]) -> "Program":
        """A short name becomes its command, and any words after it are passed on."""
        name, rest = words[0], words[1:]
        known = SHORT_NAMES.get(name)
        if known and known.command[0] == name and known.command[1] in rest:
            return cls(words, folder, name)
        if command := own_commands.get(name) or (known and known.command):
            return cls((*command, *rest), folder, name)
        return cls(words, folder)

    @property
    def commands_folder(self) -> Path:
        """Where a command from the config starts. `npx` or `python -m` would look in that folder first."""
        return self.folder if self.trusts_folder else Path("/")

    @property
    def start_folder(self) -> Path:
        """The agent is told its session's folder over ACP, wherever it starts."""
        known = SHORT_NAMES.get(self.short_name)
        return self.folder if known and known.command == self.command else self.commands_folder

    def __str__(self) -> str:
        return shlex.join(self.command)

    def require(self, program: str) -> None:
        if shutil.which(program):
            return
        if "/" in program and Path(program).is_file():
            raise ThreadlineError(f"{program} is not executable; run `chmod +x` on it, or name its interpreter")
        known = SHORT_NAMES.get(self.agent_name)
        if known and program in (known.command[0], self.agent_name):
            raise ThreadlineError(f"there is no program {program!r}; run `{known.install}`")
        raise ThreadlineError(f"there is no program {program!r}; install it, or give its full path")

    @property
    def login_advice(self) -> str:
        known = SHORT_NAMES.get(self.agent_name)
        return f"to log in, {known.login}" if known else "log in with the agent's own command"

    @property
    def start_advice(self) -> str:
        if self.node_problem:
            return f"{self.node_problem}, so install a newer Node.js"
        return f"check that `{self}` starts an ACP agent here"

    @property
    def agent_name(self) -> str:
        """`claude` for `npx -y @agentclientprotocol/claude-agent-acp@latest`."""
        words = (word.rstrip("/").rpartition("/")[2] for word in self.command)
        word = next((word for word in words if not _LAUNCHER.fullmatch(word)), "")
        guess = _PACKAGING.sub("", word, count=1).rpartition(".")[2]
        return (self.short_name or guess)[: MAX_NAME_LENGTH // 2] or "agent"

    @property
    def default_name(self) -> str:
        suffix = f"-{self.agent_name}"
        return (self.folder.name or "root")[: MAX_NAME_LENGTH - len(suffix)] + suffix
