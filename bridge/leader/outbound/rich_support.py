"""Whether posts go as rich messages. The owner can turn them off, and an older Bot API server does not have them."""

import math

from msgspec import Struct

from bridge.clock import Clock

# A server that lacked the method may be upgraded, so it is tried again after this long.
RETRY_SECONDS = 6 * 3600


class RichSupport(Struct):
    clock: Clock
    is_enabled: bool = True
    missing_until: float = -math.inf

    @property
    def is_usable(self) -> bool:
        return self.is_enabled and self.clock.monotonic() >= self.missing_until

    def configure(self, *, is_enabled: bool) -> None:
        """A new config may name another server."""
        self.is_enabled, self.missing_until = is_enabled, -math.inf

    def note_missing(self) -> None:
        self.missing_until = self.clock.monotonic() + RETRY_SECONDS
