"""What each chat has used of its allowance, so that a restart neither forgets a 429 nor starts with a clean slate."""

import msgspec

from bridge.database.tables import SqlTable, Tables
from routing.allowance import ChatUsage

_decode = msgspec.json.Decoder(ChatUsage).decode


class ChatUsageTable(Tables):
    """Callers give and get times on the monotonic clock. That does not outlast a reboot, so Unix times are stored."""

    _usage = SqlTable("chat_usage")

    def save(self, chat_id: int, usage: ChatUsage) -> None:
        encoded = msgspec.json.encode(usage.shifted(self._clock_gap())).decode()
        self._db.run("INSERT OR REPLACE INTO chat_usage VALUES (?, ?)", chat_id, encoded)

    def all(self) -> dict[int, ChatUsage]:
        stored = self._usage.mapping("chat_id", "usage")
        return {chat_id: _decode(usage).shifted(-self._clock_gap()) for chat_id, usage in stored.items()}

    def clear(self) -> None:
        self._usage.delete()

    def carry_over(self) -> None:
        self._db.run("INSERT OR REPLACE INTO main.chat_usage SELECT * FROM replaced.chat_usage")

    def _clock_gap(self) -> float:
        return self._db.clock.time() - self._db.clock.monotonic()
