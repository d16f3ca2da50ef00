"""A server that was started ahead of need takes over the pipes that the agent made for `mcp_relay.py`."""

import os
import socket

# An agent that has not asked by then uses no MCP server.
WAIT_SECONDS = 60.0
MAX_COMMAND_BYTES = 2**16


def listen(path: str) -> socket.socket:
    """Before the slow imports, so that an agent which comes early waits for this server and starts no other."""
    listener = socket.create_server(path, family=socket.AF_UNIX)
    listener.settimeout(WAIT_SECONDS)
    return listener


def take_over(listener: socket.socket) -> str | None:
    """Makes the first relay's pipes this process's own, and returns the instructions in its command, if any."""
    with listener:
        relay, _ = listener.accept()
    command, streams, _, _ = socket.recv_fds(relay, MAX_COMMAND_BYTES, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    relay.sendall(b"1")
    relay.detach()  # It stays open, and the relay alive, for as long as this process is.
    return os.fsdecode(command).partition("\0--instructions\0")[2] or None
