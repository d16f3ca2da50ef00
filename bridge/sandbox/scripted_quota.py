"""The scripted agent's subscription: one five-hour limit, which only the small model draws on."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from bridge.sandbox.scripted_session import RpcError, session
from routing.calls import Json

LIMIT_REACHED = "You've hit your 5-hour limit"
QUOTA_EXCEEDED = -32003
WINDOW_SECONDS = 5 * 3600


@dataclass
class ScriptedQuota:
    used_percent: float = 0.0
    resets_at: float = 0.0

    def status(self) -> Json:
        if time.time() >= self.resets_at:
            return {"pools": []}
        meter = {"meterId": "five_hour", "window": "PT5H", "usedPercent": self.used_percent}
        meter["resetsAt"] = datetime.fromtimestamp(self.resets_at, UTC).isoformat()
        return {"pools": [{"poolId": "plan", "meters": [meter]}]}

    def set(self, argument: str) -> None:
        """`PERCENT [SECONDS]`. At 100, the prompts after this one are refused until the seconds have passed."""
        percent, _, seconds = argument.partition(" ")
        self.used_percent, self.resets_at = float(percent or 100), time.time() + float(seconds or 60)
        session.write(method="quota/status_update", params=self.status())
        session.say(f"The quota is {self.used_percent:g}% used.")

    def draw_on(self, percent: float) -> None:
        """It stays below the wall, which only `set` brings."""
        if time.time() >= self.resets_at:
            self.used_percent, self.resets_at = 0.0, time.time() + WINDOW_SECONDS
        if self.used_percent + percent < 100:
            self.used_percent += percent
        session.write(method="quota/status_update", params=self.status())

    def require_room(self) -> None:
        """Like the real agents, it says its error before it reports it."""
        if self.used_percent >= 100 and time.time() < self.resets_at and session.chosen["model"] == "small":
            session.say(LIMIT_REACHED)
            raise RpcError(LIMIT_REACHED, QUOTA_EXCEEDED)


quota = ScriptedQuota()
