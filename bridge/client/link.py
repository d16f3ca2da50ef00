"""Finds the leader: through the home folder on its own machine, or at THREADLINE_URL."""

import logging
import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bridge.election import election
from bridge.election.leader_record import read_leader_record
from bridge.election.locks import is_locked
from bridge.election.watchdog import watch_leader
from bridge.errors import ThreadlineError
from bridge.home import Home

if TYPE_CHECKING:
    from bridge.election.start_leader import StartingLeader

log = logging.getLogger(__name__)

# Long enough to see a frozen leader replaced, and short for one that was stopped on purpose.
GAP_SECONDS = 20.0
HALTED_GAP_SECONDS = 5.0
STANDBY_SECONDS = 1.0
STOPPED = "the leader was stopped; start it again with `threadline leader`"


class LeaderAway(ThreadlineError):
    def __init__(self, message: str, worth_waiting: float = GAP_SECONDS) -> None:
        super().__init__(message)
        self.worth_waiting = worth_waiting


@dataclass(frozen=True, slots=True)
class Location:
    url: str
    operator_secret: str | None = field(default=None, repr=False)


class RemoteLink:
    def __init__(self, address: str) -> None:
        parts = re.fullmatch(r"(https?://[^\s?#]+?)/bot([0-9]+:[\w-]+)/?", address.strip())
        if not parts:
            raise ThreadlineError("THREADLINE_URL must be <base_url>/bot<key>, as `threadline key add` prints it")
        self.key: str | None = parts[2]
        self._location = Location(parts[1])

    def locate(self, *, away_for: float = 0, may_start: bool = True) -> Location:
        return self._location

    def close(self) -> None:
        pass


class LocalLink:
    key: str | None = None

    def __init__(self, home: Home, profile: str, announce: Callable[[str], object] = log.info) -> None:
        self.home = home
        self._profile = profile
        self._announce = announce
        self._has_met_leader = False
        self._launch: StartingLeader | None = None
        self._closed = threading.Event()
        self._is_watching = False

    def locate(self, *, away_for: float = 0, may_start: bool = True) -> Location:
        if record := read_leader_record(self.home):
            if may_start and not self._is_watching:
                self._is_watching = True
                watch_leader(self.home, self._closed)
            self._has_met_leader, self._launch = True, None
            return Location(record.url, record.secret)
        if not may_start:
            raise LeaderAway("no leader is running; start one with `threadline leader`", worth_waiting=0)
        halt = election.halted(self.home)
        has_standby = away_for < STANDBY_SECONDS and is_locked(election.standby_lock(self.home))
        if halt == election.Halt.STOP or (halt and self._has_met_leader):
            problem = election.halting_fault(self.home) or STOPPED
            raise LeaderAway(problem, HALTED_GAP_SECONDS if self._has_met_leader else 0)
        if service := election.read_service_record(self.home):
            raise LeaderAway(f"the leader's service is not running; run `{service.restart_hint}`")
        if not has_standby:
            self._start_leader()
        raise LeaderAway(f"the leader did not come up; see {self.home.log_file}")

    def close(self) -> None:
        self._closed.set()

    def _start_leader(self) -> None:
        from bridge.election.start_leader import start_leader

        if launch := self._launch:
            if launch.returncode is None:
                return
            self._launch = None
            launch.check()
        if launch := start_leader(self.home, self._profile):
            self._launch = launch
            self._announce(f"Started a leader in the background (pid {launch.pid}). `threadline stop` ends it.")


Link = LocalLink | RemoteLink


def find_link(profile: str, announce: Callable[[str], object] = log.info) -> Link:
    """Where THREADLINE_URL is set it is the only credential, so an agent's child cannot act as the operator."""
    if address := os.environ.get("THREADLINE_URL"):
        return RemoteLink(address)
    return LocalLink(Home.find(), profile, announce)
