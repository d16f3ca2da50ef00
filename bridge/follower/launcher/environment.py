"""The environment that agents get. It is stored, because no shell runs at boot to set PATH and the API keys again."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.follower.agents.process.environment import Secrets
from bridge.home import Home, write_private

KEY_VARIABLE = "THREADLINE_URL"
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
# These describe one shell, or would turn an agent's git to another repository.
_NOT_STORED = ("PWD", "OLDPWD", "CLAUDECODE", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# These name something that a reboot or a logout takes away.
_PASSING_PATHS = ("TMPDIR", "SSH_AUTH_SOCK")


def environment_file(home: Home) -> Path:
    return home.state / "launcher.json"


def when_stored(home: Home) -> int:
    """In nanoseconds, and 0 if none is."""
    path = environment_file(home)
    return path.stat().st_mtime_ns if path.exists() else 0


def without_tokens(environment: Mapping[str, str], home: Home) -> dict[str, str]:
    """A key in THREADLINE_URL stays."""
    key = {KEY_VARIABLE: environment[KEY_VARIABLE]} if environment.get(KEY_VARIABLE) else {}
    return Secrets.find(environment, home.config_file).withheld_from(environment) | key


def store_environment(home: Home, environment: Mapping[str, str]) -> None:
    """A launcher's key is kept until another is given."""
    stored = {name: value for name, value in environment.items() if name not in _NOT_STORED}
    # Version managers such as fnm put a link on PATH that lasts only as long as the shell.
    folders = [each for each in os.get_exec_path(environment) if Path(each).is_absolute()]
    stored["PATH"] = os.pathsep.join(dict.fromkeys([*folders, *map(os.path.realpath, folders)]))
    if not stored.get(KEY_VARIABLE):
        try:
            stored[KEY_VARIABLE] = stored_environment(home).get(KEY_VARIABLE, "")
        except ThreadlineError:
            stored[KEY_VARIABLE] = ""
    write_private(environment_file(home), json.dumps(without_tokens(stored, home)))


def stored_environment(home: Home) -> dict[str, str]:
    """This process's own, if none has been stored."""
    path = environment_file(home)
    try:
        stored = {name: str(value) for name, value in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        stored = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    except (OSError, ValueError, AttributeError):
        raise ThreadlineError(f"{path} is damaged; run `threadline projects add FOLDER` again") from None
    return revived(stored, home)


def revived(stored: Mapping[str, str], home: Home) -> dict[str, str]:
    """A stored environment, fit for use now."""
    environment = without_tokens(stored, home) | home.variables
    for name in _PASSING_PATHS:
        if name in environment and not os.path.exists(environment[name]):  # noqa: PTH110
            del environment[name]
            environment |= {name: os.environ[name]} if name in os.environ else {}
    return environment


def outside_of(folders: Collection[Path], environment: Mapping[str, str]) -> dict[str, str]:
    """Takes out each place to look for a program or a module that a repository's own files could fill."""

    def is_safe(entry: str) -> bool:
        places = (Path(entry), Path(os.path.realpath(entry)))
        return places[0].is_absolute() and not any(up in folders for each in places for up in (each, *each.parents))

    safe = dict(environment)
    for name in _SEARCH_PATHS:
        # An empty list would stand for the current folder.
        if entries := [entry for entry in safe.pop(name, "").split(os.pathsep) if is_safe(entry)]:
            safe[name] = os.pathsep.join(entries)
    return safe
