"""Ends a leader that holds the lock but has stopped answering, so that another can take over."""

import logging
import os
import signal
import threading
import time
from contextlib import closing, suppress
from http import HTTPStatus

from bridge.election.leader_record import LeaderRecord, leader_record_path, read_leader_record
from bridge.home import Home
from bridge.http_client.endpoint import Endpoint, Interrupted

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
# Two heartbeats missed.
LATE_SECONDS = 0.5
PROBE_SECONDS = 1.0
# Counted in probes rather than on a clock: after a laptop wakes, hours have passed and one probe has failed.
FROZEN_AFTER_PROBES = 8


def watch_leader(home: Home, stop: threading.Event) -> None:
    threading.Thread(target=_watch, args=(home, stop), name="watchdog", daemon=True).start()


def answers(url: str) -> bool:
    with closing(Endpoint(url)) as endpoint, suppress(Interrupted):
        return endpoint.get("/health", timeout=PROBE_SECONDS)[0] == HTTPStatus.OK
    return False


def _watch(home: Home, stop: threading.Event) -> None:
    while not stop.wait(LOOK_SECONDS):
        # The heartbeat spares a healthy leader a probe from every follower.
        is_late = abs(time.time() - (beat := _heartbeat(home))) > LATE_SECONDS
        if is_late and (record := read_leader_record(home)) and _is_frozen(home, record, beat):
            log.warning("the leader (pid %d) has not answered for %d s; ending it", record.pid, FROZEN_AFTER_PROBES)
            with suppress(ProcessLookupError):
                os.kill(record.pid, signal.SIGKILL)


def _is_frozen(home: Home, record: LeaderRecord, beat: float) -> bool:
    for _ in range(FROZEN_AFTER_PROBES):
        began = time.monotonic()
        if answers(record.url):
            return False
        time.sleep(max(0, began + PROBE_SECONDS - time.monotonic()))
        if _heartbeat(home) != beat or read_leader_record(home) != record:
            return False
    return True


def _heartbeat(home: Home) -> float:
    try:
        return leader_record_path(home).stat().st_mtime
    except FileNotFoundError:
        return 0.0
