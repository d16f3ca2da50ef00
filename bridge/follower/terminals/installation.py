"""Which agents' terminals are followed, and what was written for each."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bridge.errors import ThreadlineError
from bridge.follower.launcher.background import stop_launcher
from bridge.follower.launcher.children import all_children
from bridge.follower.launcher.environment import environment_file, store_environment, when_stored
from bridge.follower.terminals.kind import TerminalKind, serve_command
from bridge.home import Home, write_private


class Installation(Struct, frozen=True):
    profile: str
    files: list[str]
    # Those that had to be made for the files.
    folders: list[str]
    # When the launcher's environment was stored, in nanoseconds, if that was for these terminals alone.
    environment_stored_at: int | None = None


def installation_of(agent: str, home: Home) -> Installation | None:
    try:
        return msgspec.json.decode(_record_file(agent, home).read_bytes(), type=Installation)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise ThreadlineError(f"{_record_file(agent, home)} is damaged; delete it, and install again") from None


def install(kind: TerminalKind, home: Home, profile: str) -> Installation:
    files, last = kind.files(serve_command(kind.name, home)), installation_of(kind.name, home)
    for path, text in files.items():
        is_ours = last is not None and str(path) in last.files
        if os.path.lexists(path) and not (is_ours or _holds(path, text)):
            raise ThreadlineError(f"{path} is there already, and this home did not write it; move it away")
    if last:
        _delete(last)
    missing = {str(folder) for path in files for folder in path.parents if not folder.exists()}
    installation = Installation(profile, [*map(str, files)], sorted(missing))
    if kind.watch:
        is_only_user = not environment_file(home).exists() or (last is not None and _has_own_launcher(last, home))
        store_environment(home, os.environ)
        installation = replace(installation, environment_stored_at=when_stored(home) if is_only_user else None)
    # First, so that `uninstall` knows of whatever a crash leaves.
    write_private(_record_file(kind.name, home), msgspec.json.encode(installation).decode())
    for path, text in files.items():
        write_private(path, text)
    return installation


def uninstall(agent: str, home: Home) -> Installation | None:
    """The followers of its live terminals see that the record has gone, and let go."""
    if installation := installation_of(agent, home):
        _delete(installation)
        if _has_own_launcher(installation, home):
            stop_launcher(home)
            environment_file(home).unlink()
        _record_file(agent, home).unlink()
    return installation


def is_intact(kind: TerminalKind, home: Home) -> bool:
    """False after an upgrade or a move of Threadline that changes the files."""
    return all(_holds(path, text) for path, text in kind.files(serve_command(kind.name, home)).items())


def _has_own_launcher(installation: Installation, home: Home) -> bool:
    """A project or a service stores the environment again, and a detached follower is a child of the launcher's."""
    return installation.environment_stored_at == when_stored(home) and not any(all_children(home))


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _delete(installation: Installation) -> None:
    for file in installation.files:
        Path(file).unlink(missing_ok=True)
    for folder in reversed(installation.folders):
        with suppress(OSError):  # Something else has been put there since.
            Path(folder).rmdir()


def _record_file(agent: str, home: Home) -> Path:
    return home.state / "terminals" / f"{agent}.json"
