"""The leader's record of where it listens.

The leader holds a lock on the record itself, so a reader knows that its author is alive. Nobody sends a secret to
whatever has since taken a dead leader's port, or a signal to whatever has taken its pid.
"""

import fcntl
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bridge.election.locks import open_lock, try_lock
from bridge.home import Home


@dataclass(frozen=True, slots=True)
class LeaderRecord:
    pid: int
    epoch: int
    url: str
    secret: str = field(repr=False)


def leader_record_path(home: Home) -> Path:
    return home.state / "leader.json"


def read_leader_record(home: Home, *, even_if_dead: bool = False) -> LeaderRecord | None:
    try:
        with leader_record_path(home).open("rb") as file:
            if not even_if_dead and try_lock(file.fileno(), fcntl.LOCK_SH):
                return None
            return LeaderRecord(**json.load(file))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def publish(home: Home, record: LeaderRecord) -> int:
    """Returns the descriptor that holds the lock. Touching it is the leader's heartbeat."""
    draft = leader_record_path(home).with_suffix(".new")
    fd = open_lock(draft)
    fcntl.flock(fd, fcntl.LOCK_EX)
    os.ftruncate(fd, 0)
    os.write(fd, json.dumps(asdict(record)).encode())
    os.fsync(fd)
    draft.replace(leader_record_path(home))
    return fd
