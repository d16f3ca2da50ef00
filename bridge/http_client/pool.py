"""Keeps connections for the next request of a burst, and no longer.

A sleep or a change of network ends a connection without a word. A send written to such a connection cannot be told from
one that arrived, and so is never repeated. A connection is therefore used again only if it has answered a moment ago,
which is as much as a handshake proves of a new one.
"""

import socket
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection

FRESH_SECONDS = 0.1

SocketOption = tuple[int, int, int]

# The kernel probes a connection that has been quiet for 5 s, and ends it after three probes, 2 s apart, go unanswered.
KEEPALIVE_PROBES: Sequence[SocketOption] = (
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    (socket.IPPROTO_TCP, getattr(socket, "TCP_KEEPALIVE" if sys.platform == "darwin" else "TCP_KEEPIDLE"), 5),
    (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 2),
    (socket.IPPROTO_TCP, socket.TCP_KEEPCNT, 3),
)


class _Adapter(HTTPAdapter):
    """Holds one connection, direct or through any kind of proxy. urllib3's own pool cannot say how old each is."""

    def __init__(self, socket_options: Sequence[SocketOption]) -> None:
        super().__init__(pool_maxsize=1)
        self._socket_options = [*HTTPConnection.default_socket_options, *socket_options]

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, options = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**options, "socket_options": self._socket_options}


class ConnectionPool:
    """Safe to share among threads."""

    def __init__(self, socket_options: Sequence[SocketOption] = ()) -> None:
        self._socket_options = socket_options
        # When each answered, on the wall clock, because the monotonic one stops while the machine sleeps.
        self._idle: dict[HTTPAdapter, float] = {}
        self._lock = threading.Lock()

    @contextmanager
    def connection(self) -> Iterator[HTTPAdapter]:
        """For one request and the whole of its answer."""
        adapter = self._take_fresh() or _Adapter(self._socket_options)
        try:
            yield adapter
        except BaseException:
            # Whatever ended this connection has probably ended the others.
            adapter.close()
            self.close()
            raise
        with self._lock:
            self._idle[adapter] = time.time()

    def close(self) -> None:
        with self._lock:
            for adapter in self._idle:
                adapter.close()
            self._idle.clear()

    def _take_fresh(self) -> HTTPAdapter | None:
        with self._lock:
            for adapter, answered_at in list(self._idle.items()):
                if not 0 <= time.time() - answered_at < FRESH_SECONDS:
                    del self._idle[adapter]
                    adapter.close()
            return self._idle.popitem()[0] if self._idle else None
