"""What an agent runs as `threadline mcp`: it gives its pipes to the spare server, or becomes a server itself.

    python -I -S mcp_relay.py SOCKET COMMAND...

It imports next to nothing, since the agent waits for it.
"""

import os
import socket
import sys
from contextlib import suppress

if __name__ == "__main__":
    path, *command = sys.argv[1:]
    with socket.socket(socket.AF_UNIX) as spare, suppress(OSError):
        spare.connect(path)
        socket.send_fds(spare, [os.fsencode("\0".join(command))], [0, 1, 2])
        if spare.recv(1):
            spare.recv(1)  # Until that server ends.
            sys.exit(0)
    os.execv(command[0], command)
