"""What each chat has used of its allowance, so that a restart neither forgets a 429 nor starts with a clean slate."""

import msgspec

from bridge.database.connection import Tables
from routing.allowance import ChatUsage


class ChatUsageTable(Tables):
    """Callers give and get times on the monotonic clock. That does not outlast a reboot, so Unix times are stored."""

    def save(self, chat_id: int, usage: ChatUsage) -> None:
        encoded = msgspec.json.encode(usage.shifted(self._db.clock.time() - self._db.clock.monotonic())).decode()
        self._db.run("INSERT OR REPLACE INTO chat_usage VALUES (?, ?)", chat_id, encoded)

    def all(self) -> dict[int, ChatUsage]:
        return {
            chat_id: msgspec.json.decode(encoded, type=ChatUsage).shifted(
                self._db.clock.monotonic() - self._db.clock.time()
            )
            for chat_id, encoded in self._db.rows("SELECT chat_id, usage FROM chat_usage")
        }
