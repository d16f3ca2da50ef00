"""Reads a name's messages, from an attachment that is made only once somebody asks to read."""

import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from bridge.client.follower import Follower
from bridge.errors import ThreadlineError
from routing.calls import Json
from routing.failures import Refusal

_TAKEN = "another follower is running under this name, and the thread's messages go to it; the other tools still work"


class MessageReader:
    def __init__(self, attach: Callable[[], Follower]) -> None:
        self._attach = attach
        self._attaching = threading.Lock()
        self._follower: Follower | None = None
        self._offset = 0

    def peek(self, seconds: int) -> list[Json]:
        """The same updates come again until they are marked as returned."""
        try:
            return self._attached().poll(self._offset, seconds)
        except Refusal as refusal:
            if refusal.status == HTTPStatus.UNAUTHORIZED:
                self.close()
            # A guest key may not poll, and a live name may not be attached to.
            problem = _TAKEN if refusal.status in (HTTPStatus.FORBIDDEN, HTTPStatus.CONFLICT) else refusal.message
            raise ThreadlineError(f"cannot read messages: {problem}") from None

    def download(self, file_id: str) -> bytes:
        return self._attached().download(file_id)

    def mark_returned(self, updates: list[Json]) -> None:
        """The leader hears of it at the next read or on closing, so a crash before then loses nothing."""
        if updates:
            self._offset = updates[-1]["update_id"] + 1

    def close(self) -> None:
        follower, self._follower = self._follower, None
        if follower:
            with suppress(Refusal):
                follower.call("getUpdates", offset=self._offset, limit=1)
            follower.close()

    def _attached(self) -> Follower:
        with self._attaching:
            self._follower = self._follower or self._attach()
            return self._follower
