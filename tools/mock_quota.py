"""A subscription's five-hour limit on the mock model, as Anthropic and OpenAI tell of it."""

import time
from dataclasses import dataclass

from aiohttp import web

WINDOW_MINUTES = 300
WARNING_PERCENT = 90


@dataclass(frozen=True)
class MockQuota:
    used_percent: int
    resets_at: int

    def now(self):
        """After its reset, a new window."""
        return self if time.time() < self.resets_at else MockQuota(1, self.resets_at + WINDOW_MINUTES * 60)

    @property
    def is_spent(self):
        return self.used_percent >= 100

    def headers(self):
        is_near = self.used_percent >= WARNING_PERCENT
        anthropic = {
            "status": "rejected" if self.is_spent else "allowed_warning" if is_near else "allowed",
            "representative-claim": "five_hour",
            "reset": self.resets_at,
            "5h-reset": self.resets_at,
            "5h-utilization": self.used_percent / 100,
        } | ({"5h-surpassed-threshold": WARNING_PERCENT / 100} if is_near else {})
        openai = {"used-percent": self.used_percent, "window-minutes": WINDOW_MINUTES, "reset-at": self.resets_at}
        headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in anthropic.items()}
        return headers | {f"x-codex-primary-{name}": str(value) for name, value in openai.items()}

    def refusal(self, path):
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": self.resets_at}
        if path.endswith("/messages"):
            error = {"type": "rate_limit_error", "message": "This request would exceed your account's rate limit."}
        return web.json_response({"type": "error", "error": error}, status=429, headers=self.headers())

    def chatgpt_usage(self):
        window = {"used_percent": self.used_percent, "limit_window_seconds": WINDOW_MINUTES * 60}
        window |= {"reset_at": self.resets_at, "reset_after_seconds": self.resets_at - int(time.time())}
        limit = {"allowed": not self.is_spent, "limit_reached": self.is_spent, "primary_window": window}
        return web.json_response({"plan_type": "plus", "rate_limit": limit})


def provider_error(status, kind, message):
    """What an API key gets. The header spares the test an agent's own retries, where it is heeded."""
    body = {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_mock"}
    return web.json_response(body, status=status, headers={"x-should-retry": "false", "retry-after": "0"})
