"""Admission to the dashboard: the operator is given a link, and the page trades its ticket for a token, once.

Browsers send a host's cookies to all of its ports, so there is no cookie. The page keeps the token in storage that
belongs to its own origin and tab. Visits are kept in memory: whoever takes a dead leader's port learns nothing of use.
"""

import secrets
import time
from dataclasses import dataclass, field

TICKET_SECONDS = 120
IDLE_SECONDS = 24 * 3600


@dataclass
class Visit:
    # Part of the page's address, and good for the page's own files alone.
    id: str = field(default_factory=lambda: secrets.token_urlsafe(12))
    ticket: str | None = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    token: str | None = field(default=None, repr=False)
    expires_at: float = field(default_factory=lambda: time.time() + TICKET_SECONDS)

    def redeem(self) -> str:
        self.ticket, self.token = None, secrets.token_urlsafe(32)
        self.prolong()
        return self.token

    def prolong(self) -> None:
        self.expires_at = time.time() + IDLE_SECONDS


class Visits:
    def __init__(self) -> None:
        self._visits: dict[str, Visit] = {}

    def invite(self) -> Visit:
        visit = Visit()
        self._visits = {key: each for key, each in self._visits.items() if self.find(key)} | {visit.id: visit}
        return visit

    def find(self, visit_id: str) -> Visit | None:
        visit = self._visits.get(visit_id)
        return visit if visit and time.time() < visit.expires_at else None
