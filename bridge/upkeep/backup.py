"""Copies the config, the persona files and the databases while the leader runs, and puts such a copy back."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from bridge.config import Config
from bridge.database.faults import check_pages, refuse_if_empty
from bridge.election import election
from bridge.election.locks import open_lock, try_lock
from bridge.errors import ThreadlineError
from bridge.follower.personas.config import persona_files
from bridge.follower.personas.store import PersonaStore
from bridge.home import Home, write_private
from bridge.leader.restore import prepare_restored
from bridge.leader.store import Store

# It lists the databases that could not be copied, one a line.
MARKER = "threadline-backup"
_PROFILES = "profiles/*.db"
# Usage indexes and price lists are made again from their sources.
DATABASES = (_PROFILES, "personas/*.db")
_UPLOADS = "uploads/*/*.kept"
_BESIDE_CONFIG = "beside-config"


class Backup(Struct, frozen=True):
    databases: int
    persona_files_left_out: list[Path]
    # Why each database that it lacks could not be copied.
    problems: list[str]


def back_up(home: Home, config: Config, folder: Path) -> Backup:
    """Each database is copied as it stood at one moment. One that cannot be does not stop the others."""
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
    problems = {}
    for name in databases:
        try:
            _copy_database(home.state / name, folder / name)
        except ThreadlineError as error:
            (folder / name).unlink()
            problems[name] = str(error)
    for name in _relative_glob(home.state, _UPLOADS):
        with suppress(FileNotFoundError):  # Sent in the meantime.
            _copy(home.state / name, folder / name)
    # Last, so that half a backup cannot be restored.
    write_private(folder / MARKER, "".join(f"{name}\n" for name in problems))
    return Backup(len(databases) - len(problems), left_out, list(problems.values()))


def databases_missing_from(folder: Path) -> list[str]:
    """A restore leaves these as they are, since it has nothing to put in their place."""
    return (folder / MARKER).read_text(encoding="utf-8").splitlines()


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
    with_journals = _relative_glob(home.state, *(f"{pattern}*" for pattern in DATABASES))
    kept = databases_missing_from(folder)
    _move_all(home.state, aside, [name for name in with_journals if str(name.with_suffix(".db")) not in kept])
    _move_all(staged, home.state, _relative_glob(staged, *DATABASES))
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
    except ThreadlineError:
        return None
    return destination


def _relative_glob(root: Path, *patterns: str) -> list[Path]:
    return sorted(path.relative_to(root) for pattern in patterns for path in root.glob(pattern))


def _move_all(source: Path, destination: Path, names: list[Path]) -> None:
    for name in names:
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
    except (sqlite3.DatabaseError, OSError) as error:
        raise ThreadlineError(f"{source} could not be copied ({error}); check it and the free space") from None
