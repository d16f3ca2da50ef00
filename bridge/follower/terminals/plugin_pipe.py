"""Lines of JSON to and from our plugin inside an agent, which has started this process."""

import asyncio
import itertools
import json
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from bridge.json_values import dig, text_at

# No plugin sends more at once.
MAX_LINE_BYTES = 64 * 2**20


class Rejected(Exception):
    """The agent would not make a call, in these words."""


class PluginPipe:
    def __init__(self) -> None:
        """Takes the standard streams for itself, and leaves the process group that the agent ends."""
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
            for number in (0, 1):
                os.dup2(nothing.fileno(), number)
        with suppress(PermissionError):
            os.setsid()
        self._writer: asyncio.WriteTransport | None = None
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Future[Any]] = {}

    async def events(self) -> AsyncIterator[tuple[str, Any]]:
        """Each one's name and data, until the agent has gone."""
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(MAX_LINE_BYTES)
        reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), self._input)
        self._writer, _ = await loop.connect_write_pipe(asyncio.Protocol, self._output)
        try:
            with suppress(ConnectionError):
                while (line := await reader.readline()).endswith(b"\n"):
                    message = json.loads(line)
                    if message["event"] != "reply":
                        yield message["event"], message["data"]
                    elif reply := self._replies.pop(message["data"]["id"], None):
                        reply.set_result(message["data"])
                        await asyncio.sleep(0)  # Its caller acts on it before the next event is read.
        finally:
            reading.close()
            self._writer.close()

    def tell(self, method: str, **args: object) -> int:
        assert self._writer
        call_id = next(self._ids)
        self._writer.write(json.dumps({"id": call_id, "method": method, "args": args}).encode() + b"\n")
        return call_id

    async def call(self, method: str, **args: object) -> Any:
        answer = self._replies[self.tell(method, **args)] = asyncio.Future[Any]()
        reply = await answer
        if words := text_at(reply, "error") or text_at(dig(reply, "result"), "drop"):
            raise Rejected(words)
        return dig(reply, "result")
