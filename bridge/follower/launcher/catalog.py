"""What the chat may start on this machine. Only its own config and files decide that."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.follower.agents.program import commands_by_name
from bridge.follower.agents.settings import load_settings
from bridge.follower.launcher.environment import KEY_VARIABLE, outside_of, stored_environment
from bridge.follower.launcher.settings import ProjectSettings, folder_of, load_projects
from bridge.follower.launcher.worktrees import worktrees_folder
from bridge.home import Home
from bridge.known_agents import SHORT_NAMES
from bridge.protocol.launching import MAX_AGENTS, MAX_PROJECTS, Catalog, Project

MAX_NAME = 255
MAX_PROBLEM = 1024
NO_ROOTS = "No folder is open to the chat. On that machine, run: threadline projects add FOLDER"
NO_PROJECTS = "There is no git repository at, or directly below, {roots}."
NO_AGENTS = f"No agent is installed. For Claude Code, run: {SHORT_NAMES['claude'].install}"


@dataclass(frozen=True, slots=True)
class Machine:
    """How things stand at one moment. It is read again for every start."""

    settings: ProjectSettings
    # With every link resolved. Those that were worked in most lately come first.
    projects: list[Path]
    agents: list[str]
    # What an agent and git are given.
    environment: Mapping[str, str] = field(repr=False)

    @classmethod
    def read(cls, home: Home) -> "Machine":
        settings = load_projects(home.config_file)
        projects = find_projects(settings.roots)
        # A home folder that is a repository of dotfiles also holds the user's own programs.
        untrusted = {*projects, *map(worktrees_folder, projects)} - {Path.home().resolve()}
        environment = outside_of(untrusted, stored_environment(home))
        environment.pop(KEY_VARIABLE, None)
        commands = commands_by_name(load_settings(home.config_file).commands)
        path = environment.get("PATH", os.defpath)
        return cls(
            settings, projects, [name for name in commands if _is_installed(commands[name][0], path)], environment
        )

    def check(self, project: Path, agent: str) -> None:
        if project not in self.projects:
            raise ThreadlineError(
                f"{project} is not a git repository at, or directly below, one of the roots; "
                "`threadline projects add FOLDER` on that machine opens it to the chat"
            )
        if agent not in self.agents:
            raise ThreadlineError(
                f"no agent named {agent!r} is installed on that machine; see `threadline doctor` there"
            )

    @property
    def catalog(self) -> Catalog:
        offered = self.projects[:MAX_PROJECTS]
        names = _distinct_names(offered)
        projects = tuple(Project(name[-MAX_NAME:], str(path)) for name, path in zip(names, offered, strict=True))
        agents = tuple(name for name in self.agents if 0 < len(name) <= MAX_NAME)[:MAX_AGENTS]
        return Catalog(projects, agents, self._problem()[:MAX_PROBLEM])

    def _problem(self) -> str:
        if not self.settings.roots:
            return NO_ROOTS
        if not self.projects:
            return NO_PROJECTS.format(roots=", ".join(self.settings.roots))
        if len(self.projects) > MAX_PROJECTS:
            return f"Only the {MAX_PROJECTS:,} projects that were used last are offered."
        return "" if self.agents else NO_AGENTS


def find_projects(roots: Iterable[str]) -> list[Path]:
    used_at = {}
    for root in roots:
        for folder in _at_and_below(os.path.realpath(folder_of(root))):
            # A name that is not UTF-8, or holds a line break, could be neither shown nor typed.
            if folder.isprintable():
                with suppress(OSError):
                    used_at[folder] = Path(folder, ".git").stat().st_mtime
    return [Path(folder) for folder in sorted(used_at, key=lambda folder: (-used_at[folder], folder))]


def _at_and_below(root: str) -> Iterator[str]:
    """Not links, which may lead anywhere, nor hidden folders such as `.nvm`."""
    yield root
    with suppress(OSError), os.scandir(root) as entries:
        yield from (each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name[0] != ".")


def _is_installed(program: str, path: str) -> bool:
    """A relative path would be a project's own file."""
    return ("/" not in program or program.startswith("/")) and shutil.which(program, path=path) is not None


def _distinct_names(projects: list[Path]) -> list[str]:
    """Each folder's name, with as many of its parents' as tell it from the others."""
    names = [path.name or "/" for path in projects]
    for depth in range(2, max((len(path.parts) for path in projects), default=0) + 1):
        uses = Counter(name.lower() for name in names)
        names = [
            str(Path(*path.parts[-depth:])) if uses[name.lower()] > 1 else name
            for name, path in zip(names, projects, strict=True)
        ]
    return names
