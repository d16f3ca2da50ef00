"""Who is asking: the operator, a scraper of metrics, or a page that has no business here."""

import secrets
from contextlib import suppress

from aiohttp import web

from bridge.home import Home, write_private

METRICS_TOKEN_FILE = "metrics.token"


def bears(request: web.Request, secret: str | None) -> bool:
    offered = request.headers.get("Authorization", "").encode(errors="replace")
    return bool(secret) and secrets.compare_digest(offered, f"Bearer {secret}".encode())


def is_from_another_site(request: web.Request) -> bool:
    """Browsers set these headers, and no page can forge them. Another port of this host is another site too."""
    origin = request.headers.get("Origin")
    if origin is not None and origin != f"{request.scheme}://{request.host}":
        return True
    return request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")


def issue_metrics_token(home: Home) -> None:
    """It outlasts the leader, as a scraper's config does. A full disk should not keep a leader from starting."""
    with suppress(OSError):
        if not (file := home.state / METRICS_TOKEN_FILE).exists():
            write_private(file, secrets.token_urlsafe(32))


def metrics_token(home: Home) -> str | None:
    """Read for each scrape, so that replacing or emptying the file takes effect at once."""
    try:
        return (home.state / METRICS_TOKEN_FILE).read_text(errors="replace").strip()
    except OSError:
        return None
