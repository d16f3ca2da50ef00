"""Serves the dashboard: its files, and the two reports that it draws. Nothing here changes the leader."""

import asyncio
import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from bridge.leader.access.operator import bears
from bridge.leader.dashboard.alerts import alerts
from bridge.leader.dashboard.costs import cost_report
from bridge.leader.dashboard.visits import TICKET_SECONDS, Visit, Visits
from bridge.leader.inspection import Inspection
from bridge.leader.profiles import Profiles
from bridge.pages import PAGE_HEADERS, page_file
from routing.calls import Json

ASSETS = Path(__file__).with_name("page")
PERIODS = ("7", "30", "90")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = PAGE_HEADERS | {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
NOT_ADMITTED = "This link is no longer good. Run `threadline inspect --web` for a new one."


class Site:
    def __init__(self, profiles: Profiles, inspection: Inspection, url: str) -> None:
        self._profiles = profiles
        self._inspection = inspection
        self._url = url
        self._visits = Visits()

    def invite(self) -> Json:
        """The ticket is in the fragment, which a browser sends to no server or proxy."""
        visit = self._visits.invite()
        return {"url": f"{self._url}/dashboard/{visit.id}/#{visit.ticket}", "expires_in": TICKET_SECONDS}

    async def serve(self, request: web.Request) -> web.Response:
        if not self._is_own_host(request.host):
            response = web.Response(status=403, text=f"The dashboard is served at {self._url} and at localhost only.")
        else:
            visit_id, _, name = request.match_info["path"].removeprefix("/").partition("/")
            visit = self._visits.find(visit_id)
            admitted = await self._answer(request, visit, name or "index.html") if visit else None
            response = web.Response(status=401, text=NOT_ADMITTED) if admitted is None else admitted
        response.headers.update(HEADERS)
        return response

    async def _answer(self, request: web.Request, visit: Visit, name: str) -> web.Response | None:
        match request.method, name:
            case "POST", "session" if bears(request, visit.ticket):
                return web.json_response({"token": visit.redeem()})
            case "GET", "state" if bears(request, visit.token):
                visit.prolong()
                report = await self._inspection.report()
                return web.json_response(report | {"alerts": list(alerts(report))})
            case "GET", "costs" if bears(request, visit.token):
                return await self._costs(request.query.get("days", "30"))
            case "GET", _:
                return page_file(ASSETS, name)
        return None

    async def _costs(self, days: str) -> web.Response:
        if days not in PERIODS:
            return web.Response(status=400, text=f"days is one of {', '.join(PERIODS)}.")
        databases = {profile.name: profile.database for profile in self._profiles.running()}
        return web.json_response(await asyncio.to_thread(cost_report, databases, self._profiles.prices(), int(days)))

    def _is_own_host(self, host: str) -> bool:
        """Another site can point its own name at this machine, but not an address. Any port will do, for tunnels."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", urlsplit(self._url).hostname) or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
