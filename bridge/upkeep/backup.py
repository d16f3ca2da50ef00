"""Copies the config, the persona files and the databases while the leader runs, and puts such a copy back."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bridge.config import Config
from bridge.database.faults import check_pages, refuse_if_empty
from bridge.election import election
from bridge.election.locks import open_lock, try_lock
from bridge.errors import ThreadlineError
from bridge.follower.personas.config import persona_files
from bridge.follower.personas.store import PersonaStore
from bridge.home import Home
from bridge.leader.restore import prepare_restored
from bridge.leader.store import Store

MARKER = "threadline-backup"
_PROFILES = "profiles/*.db"
# Usage indexes and price lists are made again from their sources.
DATABASES = (_PROFILES, "personas/*.db")
_UPLOADS = "uploads/*/*.kept"
_BESIDE_CONFIG = "beside-config"


def back_up(home: Home, config: Config, folder: Path) -> tuple[int, list[Path]]:
    """Returns the number of databases, each copied as it stood at one moment, and the persona files left out."""
    if folder.exists() and any(folder.iterdir()):
        raise ThreadlineError(f"{folder} is not empty; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    _copy(home.config_file, folder / "config.toml")
    left_out = []
    for path in persona_files(config):
        name = Path(os.path.relpath(path, home.config_file.parent))
        # A restore must not write outside the config's folder.
        if ".." in name.parts or not path.is_file():
            left_out.append(path)
        else:
            _copy(path, folder / _BESIDE_CONFIG / name)
    databases = _relative_glob(home.state, *DATABASES)
    for name in databases:
        _copy_database(home.state / name, folder / name)
    for name in _relative_glob(home.state, _UPLOADS):
        with suppress(FileNotFoundError):  # Sent in the meantime.
            _copy(home.state / name, folder / name)
    (folder / MARKER).touch()  # Last, so that half a backup cannot be restored.
    return len(databases), left_out


def restore(home: Home, folder: Path) -> Path:
    """Returns the folder that holds what was there before."""
    if not (folder / MARKER).exists():
        raise ThreadlineError(f"{folder} is not a whole backup; name a folder made by `threadline backup`")
    end_personas = "personas are running; end them first, with Ctrl-C or `threadline followers stop personas`"
    with (
        _locked(election.leader_lock(home), "a leader is running; run `threadline stop` first"),
        _locked(PersonaStore.lock_in(home), end_personas),
        tempfile.TemporaryDirectory(prefix="restoring-", dir=home.state) as staged,
    ):
        return _stage_and_replace(home, folder, Path(staged))


@contextmanager
def _locked(path: Path, refusal: str) -> Iterator[None]:
    lock = open_lock(path)
    try:
        if not try_lock(lock):
            raise ThreadlineError(refusal)
        yield
    finally:
        os.close(lock)


def _stage_and_replace(home: Home, folder: Path, staged: Path) -> Path:
    """Nothing is replaced until every database in the backup has been read."""
    for name in _relative_glob(folder, *DATABASES):
        _copy_database(folder / name, staged / name)
    for name in _relative_glob(staged, _PROFILES):
        prepare_restored(staged / name, _copy_if_readable(home.state / name, staged / "replaced" / name))
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("before-restore-%Y%m%d-%H%M%S-"), dir=home.state))
    if home.config_file.exists():
        _copy(home.config_file, aside / "config.toml")
    _move_all(home.state, aside, [f"{pattern}*" for pattern in DATABASES])
    _move_all(staged, home.state, list(DATABASES))
    _copy(folder / "config.toml", home.config_file)
    for name in _relative_glob(folder / _BESIDE_CONFIG, "**/*"):
        if (saved := folder / _BESIDE_CONFIG / name).is_file():
            if (present := home.config_file.parent / name).exists():
                _copy(present, aside / _BESIDE_CONFIG / name)
            _copy(saved, present)
    for name in _relative_glob(folder, _UPLOADS):
        _copy(folder / name, home.state / name)
    return aside


def _copy_if_readable(source: Path, destination: Path) -> Path | None:
    """In the present format. None if the database is gone or damaged, which is the usual reason for a restore."""
    try:
        _copy_database(source, destination)
        Store(destination).close()
    except (ThreadlineError, FileNotFoundError):
        return None
    return destination


def _relative_glob(root: Path, *patterns: str) -> list[Path]:
    return sorted(path.relative_to(root) for pattern in patterns for path in root.glob(pattern))


def _move_all(source: Path, destination: Path, patterns: list[str]) -> None:
    for name in _relative_glob(source, *patterns):
        (destination / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (source / name).replace(destination / name)


def _create_private(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)


def _copy(source: Path, destination: Path) -> None:
    _create_private(destination)
    shutil.copyfile(source, destination)


def _copy_database(source: Path, destination: Path) -> None:
    _create_private(destination)
    try:
        refuse_if_empty(source)
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(destination)) as copy:
            original.backup(copy)
            check_pages(copy)
    except sqlite3.DatabaseError as error:
        raise ThreadlineError(f"{source} could not be copied ({error}); check it and the free space") from None
