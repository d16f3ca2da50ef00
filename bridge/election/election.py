"""Becoming the leader, standing by to become it, and the marker that says a leader was stopped on purpose."""

import errno
import fcntl
import logging
import os
import secrets
import socket
import threading
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import msgspec
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from bridge.config import Config
from bridge.election.leader_record import LeaderRecord, read_leader_record
from bridge.election.locks import open_lock, try_lock
from bridge.election.watchdog import watch_leader
from bridge.errors import ThreadlineError
from bridge.home import Home

log = logging.getLogger(__name__)


class Halt(StrEnum):
    STOP = "stop"  # `threadline stop`: nothing starts a leader, and standbys leave.
    SIGNAL = "signal"  # Followers that knew the leader leave it be. A standby or a new command may start one.


def leader_lock(home: Home) -> Path:
    return home.folder() / "leader.lock"


def standby_lock(home: Home) -> Path:
    return home.folder() / "standby.lock"


def service_record(home: Home) -> Path:
    return home.state / "service.json"


class ServiceRecord(msgspec.Struct, frozen=True):
    environment: dict[str, str]
    restart_hint: str


def read_service_record(home: Home) -> ServiceRecord | None:
    try:
        return msgspec.json.decode(service_record(home).read_bytes(), type=ServiceRecord)
    except FileNotFoundError:
        return None
    except ValueError:
        raise ThreadlineError(f"{service_record(home)} is damaged; run `threadline service install` again") from None


def halted(home: Home) -> Halt | None:
    return next((halt for halt in Halt if _marker(home, halt).exists()), None)


def halt(home: Home, how: Halt, fault: str = "") -> None:
    """`fault` says why a leader stopped itself."""
    # First an empty file, which a full disk still has room for.
    _marker(home, how).touch(mode=0o600)
    if fault:
        _marker(home, how).write_text(fault)


def halting_fault(home: Home) -> str | None:
    """Why the last leader stopped itself, if it did."""
    try:
        return _marker(home, Halt.STOP).read_text() or None
    except FileNotFoundError:
        return None


def resume(home: Home) -> None:
    for how in Halt:
        _marker(home, how).unlink(missing_ok=True)


def wait_to_lead(home: Home) -> bool:
    """Waits as a standby for as long as another leader runs. False if `threadline stop` ended the wait."""
    lock = open_lock(leader_lock(home))
    if not try_lock(lock):
        log.info("another leader is running; standing by")
        waiting, elected = open_lock(standby_lock(home)), threading.Event()
        fcntl.flock(waiting, fcntl.LOCK_SH)
        watch_leader(home, elected)
        fcntl.flock(lock, fcntl.LOCK_EX)
        elected.set()
        os.close(waiting)
    return halted(home) != Halt.STOP


def open_listeners(home: Home, config: Config) -> tuple[list[socket.socket], LeaderRecord]:
    """Binds the ports, and makes the next epoch's record of them."""
    previous = read_leader_record(home, even_if_dead=True)
    listeners = bind_all(config, previous)
    url = f"http://{config.listen.rpartition(':')[0]}:{listeners[0].getsockname()[1]}"
    return listeners, LeaderRecord(os.getpid(), previous.epoch + 1 if previous else 1, url, secrets.token_urlsafe(32))


def bind_all(config: Config, previous: LeaderRecord | None) -> list[socket.socket]:
    """The loopback listener, then the one for other machines if there is one."""
    local = None
    if previous and config.listen.endswith(":0"):
        # Any free port will do, but the last one keeps the addresses that were handed out working.
        with suppress(ThreadlineError):
            local = _listen(config, "listen", config.listen[:-1] + previous.url.rpartition(":")[2])
    local = local or _listen(config, "listen", config.listen)
    return [local, _listen(config, "remote.listen", config.remote.listen)] if config.remote.listen else [local]


def _listen(config: Config, setting: str, address: str) -> socket.socket:
    # The kernel can hand over a killed leader's lock a moment before it closes that leader's port.
    retrying = Retrying(
        retry=retry_if_exception(lambda error: getattr(error, "errno", None) == errno.EADDRINUSE),
        wait=wait_fixed(0.002),
        stop=stop_after_delay(0.5),
        reraise=True,
    )
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        return retrying(socket.create_server, (host.strip("[]"), int(port)), family=family, backlog=1024)
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        cause = "the port is taken" if is_taken else "this machine has no such address, or may not use it"
        raise ThreadlineError(f"cannot listen on {address} ({cause}); change {setting} in {config.path}") from None


def _marker(home: Home, how: Halt) -> Path:
    return home.folder() / f"halted-by-{how}"
