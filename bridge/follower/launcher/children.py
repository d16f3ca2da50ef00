"""The followers that a launcher runs, and the files through which it knows them.

Everything that a launcher needs to know of a child is on disk, and the child holds a lock on its pid file from before
it starts until it has gone. So children outlive a killed launcher, and the next adopts them and starts none twice.
"""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from bridge.follower.launcher.pid_file import PidFile
from bridge.follower.own_command import COMMAND
from bridge.home import Home

ASSIGNMENT_VARIABLE = "THREADLINE_ASSIGNMENT"
PARK_SIGNAL = signal.SIGUSR1
# The link of a launcher's key. No profile has this name.
REMOTE_LINK = "_remote"
STOP_SECONDS = 15.0
MAX_LOG_BYTES = 5 * 2**20


class Exit(StrEnum):
    """Why a child ended. One that was killed says nothing."""

    PARKED = "parked"
    # It was replaced, revoked or closed, and is not wanted back.
    RELEASED = "released"
    NAME_TAKEN = "name taken"
    LEADER_AWAY = "leader away"
    FAILED = "failed"


class Status(Struct, frozen=True):
    # Of the record that it was started for. None if it was started before it had one.
    revision: int | None = None
    is_ready: bool = False
    # By the wall clock. None while it could not park.
    idle_since: float | None = None
    exit: Exit | None = None
    problem: str = ""


class Assignment(Struct, frozen=True):
    """What a child is told by the launcher that starts it."""

    key: str
    lock: int
    # Whether the chat chose its folder, whose files must then have no say in what is run.
    is_from_chat: bool


class Launch(Struct, frozen=True):
    """A child's command. It is given the descriptor that holds its lock."""

    key: str
    arguments: list[str]
    folder: Path
    environment: dict[str, str]
    log: Path
    is_from_chat: bool = False

    def variables(self, lock: int) -> dict[str, str]:
        assignment = Assignment(self.key, lock, self.is_from_chat)
        return self.environment | {ASSIGNMENT_VARIABLE: msgspec.json.encode(assignment).decode()}

    def spawn(self, lock: int) -> None:
        with open(open_log(self.log), "wb") as output:
            process = subprocess.Popen(
                [*COMMAND, *self.arguments],
                cwd=self.folder,
                env=self.variables(lock),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock],
                start_new_session=True,
            )
        threading.Thread(target=process.wait, name="reaper", daemon=True).start()


def key_for_name(profile: str, name: str) -> str:
    """A follower that was started with `--detach` is known by its name."""
    return quote(f"{profile}+{name.lower()}", safe="+")


def key_for_record(link: str, record_id: int) -> str:
    """An agent that the chat started is known by its record, and so may be renamed."""
    return f"{link}@{record_id}"


def children_folder(home: Home) -> Path:
    return home.folder("detached")


def all_children(home: Home) -> list["Child"]:
    return [Child(path.parent, path.stem) for path in children_folder(home).glob("*.pid")]


def log_file(home: Home, profile: str, name: str) -> Path:
    return home.folder("logs") / f"{key_for_name(profile, name)}.log"


def open_log(path: Path) -> int:
    """For a run that is beginning."""
    with suppress(FileNotFoundError):
        if path.stat().st_size > MAX_LOG_BYTES:
            path.replace(f"{path}.1")
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def start_line() -> str:
    return f"{time.strftime('%F %T')} started, as pid {os.getpid()}"


class Child:
    def __init__(self, folder: Path, key: str) -> None:
        self.key = key
        self.pid_file = PidFile(folder / f"{key}.pid")
        self.command_file = folder / f"{key}.json"
        self._status_file = folder / f"{key}.status"

    def read_status(self) -> Status:
        """A follower of release 0.1.0 writes none, and has its lock only once it is ready."""
        try:
            return msgspec.json.decode(self._status_file.read_bytes(), type=Status)
        except (OSError, ValueError):
            return Status(is_ready=self.command_file.exists())

    def write_status(self, status: Status) -> None:
        """Only with the lock. It is not synced, since a child that a power cut ended has nothing to say."""
        draft = self._status_file.with_name(f"{self.key}.draft")
        with suppress(OSError):  # A full disk must not end an agent.
            draft.write_bytes(msgspec.json.encode(status))
            draft.replace(self._status_file)

    def clear_status(self) -> None:
        self._status_file.unlink(missing_ok=True)

    def forget(self) -> None:
        """Unless a new process has taken its place. The pid file stays, since one may be waiting for its lock."""
        if (lock := self.pid_file.take()) is not None:
            self.command_file.unlink(missing_ok=True)
            self.clear_status()
            os.close(lock)


def take_assignment() -> Assignment | None:
    """Set in a launcher's child. Its own children do not get it."""
    written = os.environ.pop(ASSIGNMENT_VARIABLE, None)
    return msgspec.json.decode(written, type=Assignment) if written else None
