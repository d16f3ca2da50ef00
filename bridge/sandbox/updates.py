"""A bot's queue of updates, and `getUpdates` on it."""

import asyncio
import json
import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from bridge.sandbox.errors import ApiError
from bridge.sandbox.params import Params
from routing.calls import Json

REPEAT_SECONDS = 3
RAPID_REPEAT_SECONDS = 0.5
KEPT_SECONDS = 24 * 3600
TAP_KEPT_SECONDS = 150
DEFAULT_KINDS = frozenset(
    {"message", "edited_message", "channel_post", "edited_channel_post", "callback_query", "my_chat_member"}
    | {"business_connection", "business_message", "edited_business_message", "deleted_business_messages"}
    | {"inline_query", "chosen_inline_result", "shipping_query", "pre_checkout_query", "purchased_paid_media"}
    | {"poll", "poll_answer", "chat_join_request", "chat_boost", "removed_chat_boost", "stopped_message_generation"}
)
KINDS = DEFAULT_KINDS | {"message_reaction", "message_reaction_count", "chat_member"}

RIVAL = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
WEBHOOK = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"


class UpdateQueue:
    def __init__(self, lock: threading.Condition) -> None:
        self._lock = lock
        self._pending = deque[tuple[float, Json]]()
        self._next_id = random.randint(2_000_001, 1_000_000_000)
        self._allowed = DEFAULT_KINDS
        self._end_wait: Callable[[ApiError | None], object] | None = None
        self._last_poll = (0, -math.inf)
        self._last_conflict_at = -math.inf
        self.webhook_url = ""

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def is_polled(self) -> bool:
        return self._end_wait is not None

    def push(self, kind: str, body: object) -> None:
        """Takes any body, so that a test can hand over a malformed one."""
        with self._lock:
            if kind in self._allowed:
                kept = TAP_KEPT_SECONDS if kind == "callback_query" else KEPT_SECONDS
                self._pending.append((time.monotonic() + kept, {"update_id": self._next_id, kind: body}))
                self._next_id += 1
                self.interrupt(None)

    def restart_ids(self, first: int) -> None:
        """What Telegram does after a week without updates."""
        with self._lock:
            self._pending.clear()
            self._next_id = first

    def set_webhook(self, url: str, *, drop_pending: bool = False) -> None:
        with self._lock:
            self.webhook_url = url
            if drop_pending:
                self._pending.clear()
            if url:
                self.interrupt(ApiError(409, "Conflict: terminated by setWebhook request"))

    def interrupt(self, error: ApiError | None) -> None:
        if end_wait := self._end_wait:
            self._end_wait = None
            end_wait(error)

    async def poll(self, params: Params) -> list[Json]:
        now, loop = time.monotonic(), asyncio.get_running_loop()
        if self.webhook_url:
            await self._fail(ApiError(409, WEBHOOK))
        offset = params.integer("offset")
        limit, timeout = (min(max(params.integer("limit", 100), 1), 100), min(max(params.integer("timeout"), 0), 50))
        repeated_after = now - self._last_poll[1] if offset == self._last_poll[0] else math.inf
        self._last_poll = offset, now
        # Telegram slows a bot that asks for the same offset again and again.
        if repeated_after < REPEAT_SECONDS:
            timeout = max(timeout, REPEAT_SECONDS)
        if repeated_after < RAPID_REPEAT_SECONDS:
            limit = 1
        ended: asyncio.Future[ApiError | None] = loop.create_future()

        def end_wait(error: ApiError | None) -> None:
            loop.call_soon_threadsafe(lambda: None if ended.done() else ended.set_result(error))

        with self._lock:
            self._set_allowed(params.text("allowed_updates"))
            self._confirm(offset)
            if (ready := self._oldest(limit)) or not timeout:
                return ready
            self.interrupt(ApiError(409, RIVAL))
            self._end_wait = end_wait
            self._lock.notify_all()
        try:
            with suppress(TimeoutError):
                if error := await asyncio.wait_for(ended, timeout):
                    await self._fail(error)
        finally:
            with self._lock:
                if self._end_wait is end_wait:
                    self._end_wait = None
        with self._lock:
            return self._oldest(limit)

    async def _fail(self, error: ApiError) -> None:
        if error.status == 409 and time.monotonic() < self._last_conflict_at + 3:
            await asyncio.sleep(3)
        elif error.status == 409:
            self._last_conflict_at = time.monotonic()
        raise error

    def _set_allowed(self, listed: str) -> None:
        with suppress(ValueError, TypeError):
            if isinstance(kinds := json.loads(listed), list):
                self._allowed = KINDS.intersection(kinds) or DEFAULT_KINDS

    def _confirm(self, offset: int) -> None:
        if offset < 0:
            offset += self._next_id
        while offset <= self._next_id + 10 and self._pending and self._pending[0][1]["update_id"] < offset:
            self._pending.popleft()

    def _oldest(self, limit: int) -> list[Json]:
        now = time.monotonic()
        return list(islice((update for expires_at, update in self._pending if expires_at > now), limit))
