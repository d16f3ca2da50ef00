"""A loopback relay whose connections can go silent, as they do after a sleep or a change of network."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.support import in_background


class Relay:
    """Passes everything to one loopback server. That also makes it an HTTP proxy, and with `socks` a SOCKS proxy."""

    def __init__(self, url, *, socks=False):
        self._upstream = ("127.0.0.1", urlsplit(url).port)
        self._socks = socks
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._silences = []
        self.url = f"{'socks5h' if socks else 'http'}://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        in_background(self._accept)
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    @property
    def connections_made(self):
        return len(self._silences)

    def go_silent(self):
        """The connections made so far stay open and pass nothing on. New ones work."""
        for silence in self._silences:
            silence.set()

    def _accept(self):
        while True:
            client = self._listener.accept()[0]
            if self._socks:
                for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                    client.recv(512)
                    client.sendall(answer)
            upstream = socket.create_connection(self._upstream)
            self._sockets += [client, upstream]
            self._silences.append(silence := threading.Event())
            in_background(_pump, client, upstream, silence)
            in_background(_pump, upstream, client, silence)


def _pump(source, sink, silence):
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while (data := source.recv(65536)) and not silence.is_set():
        sink.sendall(data)
    if not silence.is_set():
        sink.shutdown(socket.SHUT_WR)
