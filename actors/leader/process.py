"""The leader process, from taking the port to draining."""

import asyncio
import logging
import os
import resource
import signal
import socket
import ssl
from contextlib import suppress
from typing import NoReturn

from actors.leader.supervisor import Abandon, Directory
from bridge.config import load_config
from bridge.database.faults import RESTORE
from bridge.election import election
from bridge.election.leader_record import LeaderRecord, leader_record_path, publish
from bridge.home import Home
from bridge.leader.http.connections import Connections
from bridge.leader.http.remote import keys_only, tls_context
from bridge.leader.http.server import HttpServer

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.25
WANTED_OPEN_FILES = 10_240


def serve(home: Home) -> NoReturn:
    config = load_config(home.config_file)
    tls = tls_context(config.remote) if config.remote.listen else None
    listeners, record = election.open_listeners(home, config)
    # Each follower holds a connection or two, and macOS starts a process with room for 256.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, WANTED_OPEN_FILES)), hard))
    asyncio.run(_serve(home, listeners, tls, record))


async def _serve(
    home: Home, listeners: list[socket.socket], tls: ssl.SSLContext | None, record: LeaderRecord
) -> NoReturn:
    stopping = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)
    heartbeat = publish(home, record)
    if election.halted(home) == election.Halt.SIGNAL:
        election.resume(home)
    directory = Directory(home)
    directory.supervisor.launch()
    directory.reload()
    connections = Connections(open_file_limit=resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    server = HttpServer(directory, record, connections)
    await connections.serve(server.application(), listeners[0], None)
    for listener in listeners[1:]:
        (app := server.application()).middlewares.append(keys_only)
        await connections.serve(app, listener, tls)
    log.info("leading at %s (pid %d, epoch %d)", record.url, record.pid, record.epoch)
    _beat(heartbeat, directory, stopping)
    await stopping.wait()
    with suppress(OSError):
        election.halt(home, election.Halt.SIGNAL)
    server.is_draining = True
    await asyncio.to_thread(directory.drain)
    log.info("stopped")
    # All is on disk. An orderly exit would wait for the long poll, and for any call that hangs.
    os._exit(0)


def _beat(heartbeat: int, directory: Directory, stopping: asyncio.Event) -> None:
    """On the event loop, so that it stops if the loop does."""
    if not leader_record_path(directory.home).exists():
        _step_down(directory)
        stopping.set()
        return
    asyncio.get_running_loop().call_later(HEARTBEAT_SECONDS, _beat, heartbeat, directory, stopping)
    with suppress(OSError):
        os.utime(heartbeat)
    directory.supervisor.launch()  # Somebody has to restart the Supervisor.


def _step_down(directory: Directory) -> None:
    """No command can find this leader any more, and a new one would take the owner's messages for a stranger's."""
    problem = (
        f"the leader stopped because its state in {directory.home.state} was deleted; "
        f"{RESTORE}, or run `threadline leader` and `threadline pair` to start afresh"
    )
    with suppress(OSError):
        election.halt(directory.home, election.Halt.STOP, problem)
    directory.supervisor.tell(Abandon(problem))
