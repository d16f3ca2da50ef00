import os
import signal
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import requests
from playwright.sync_api import expect

from bridge.cards.events import Call
from bridge.leader.dashboard.visits import TICKET_SECONDS, Visits
from bridge.sandbox import Ending, Fault
from bridge.sandbox.errors import ApiError
from bridge.sandbox.rig import eventually
from tests.support import StockBot, holding, in_background, texts

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def tabs(browser):
    with browser.new_context(viewport={"width": 360, "height": 740}, color_scheme="dark") as context:
        yield context


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.fixture
def other_site():
    """An empty page on another port of the leader's host. `heard` has the headers of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.heard.append(dict(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def link(rig):
    return rig.operator.call_leader("dashboard", may_wait=True)["url"]


def call(model, days_ago=0):
    """$0.15 on the small model."""
    return Call(model=model, input=100_000, cached=0, cache_write=0, output=10_000, at=time.time() - days_ago * 86_400)


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_page_shows_the_leader_live_on_a_phone_and_names_stay_text(rig, tabs):
    rig.list_prices({"small": (1, 5, 0.1)})
    agent, bot = rig.attach("agent"), StockBot.add(rig, MARKUP)
    agent.report([call("small", 10), call("unlisted", 3), call("small"), call("small")])
    bot.call("reportActivity", events=[{"type": "call", "model": MARKUP, "input": 5, "output": 5}])
    rig.call("setBudget", name="agent", daily=2)
    rig.bot.inject(Fault("sendMessage", Ending.RESET, when=holding("private")))
    bot.attempt("sendMessage", text="private words")
    rig.bot.inject(Fault("sendMessage", ApiError(400, f"{MARKUP} {rig.bot.token}"), when=holding("card")))
    bot.call("putCard", text="card")
    eventually(lambda: rig.inspect()["followers"][0]["today"]["cost_usd"])

    page, fetched, errors = tabs.new_page(), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(link(rig))
    for part, words in {
        "#followers": MARKUP,
        "#actors li li li": "Leader default",
        "#chats": "of 2 calls in hand",
        "#caps": "$0.30 of $2.00",
        "#unknown": f"{MARKUP} · sendMessage",
        "#failures": f"Telegram said: {MARKUP}",
        "#total": "≥$0.45 · 5 calls",
        "#by-agent": f"agent≥$0.45{MARKUP}?",
        "#by-model": "small$0.45",
        "#caveats": "List-price estimate, not a bill.",
    }.items():
        expect(page.locator(part).first).to_contain_text(words)
    expect(page.locator("#by-day li").nth(-4).locator("b")).to_have_text("?")
    older, today = (bar.bounding_box()["height"] for bar in page.locator("#by-day i").all())
    assert today == pytest.approx(2 * older, rel=0.05)

    in_background(agent.call, "askQuestion", id="q", text="Deploy?", options=["Yes"])
    page.get_by_label("7 days").check()
    expect(page.locator("#total")).to_have_text("≥$0.30 · 4 calls")
    expect(page.locator("#tiles")).to_contain_text("Waiting for you1agent")
    in_background(rig.call, "askQuestion", id="unnamed", text="Publish?", options=["Yes"])
    expect(page.locator("#tiles")).to_contain_text("Waiting for you2agent, a script")
    assert "a script is waiting for you" in rig.run("inspect").stdout

    assert page.locator("main img").count() == 0 and errors == []
    assert all(secret not in page.content() for secret in ("private words", rig.bot.token, rig.leader.secret))
    assert all(url.startswith(f"{rig.leader.url}/dashboard/") for url in fetched)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 22, 33)")

    os.kill(rig.leader.pid, signal.SIGKILL)
    rig.start_leader()
    expect(page.get_by_role("alert")).to_contain_text("inspect --web")


def test_another_site_in_the_same_browser_can_neither_read_nor_drive_the_leader(rig, tabs, other_site):
    dashboard, url, bot = tabs.new_page(), link(rig), StockBot.add(rig, "bot")
    dashboard.goto(url)
    expect(dashboard.locator("#status")).to_have_text("live")
    dashboard.reload()
    expect(dashboard.locator("#status")).to_have_text("live")
    address, token = dashboard.url, dashboard.evaluate("() => sessionStorage.getItem(location.pathname)")
    assert address == url.partition("#")[0]

    dashboard.goto(other_site.url)
    assert dashboard.evaluate("() => [document.cookie, sessionStorage.length, localStorage.length]") == ["", 0, 0]
    assert not any("Cookie" in headers or "dashboard" in str(headers) for headers in other_site.heard)

    # Even a page that had somehow learnt the token, or a key, would get nowhere with it.
    attempt = "([url, options]) => fetch(url, options).then((answer) => answer.text(), () => 'blocked')"
    for target, options in (
        (address, {}),
        (f"{address}state", {"headers": bearing(token)}),
        (f"{rig.leader.url}/leader/inspect", {"method": "POST", "headers": bearing(rig.leader.secret)}),
    ):
        assert dashboard.evaluate(attempt, [target, options]) == "blocked"
    for verb in ("GET", "POST"):
        dashboard.evaluate(attempt, [f"{bot.url}/sendMessage?text=driven", {"method": verb, "mode": "no-cors"}])
    bot.call("sendMessage", text="by its owner")
    assert "by its owner" in texts(rig, bot.thread_id) and "driven" not in texts(rig, bot.thread_id)
    with dashboard.expect_response(address) as framed:
        dashboard.set_content(f'<iframe src="{address}"></iframe>')
    assert framed.value.status == 403

    second = tabs.new_page()
    second.goto(url)
    expect(second.get_by_role("alert")).to_contain_text("has been used")
    expect(second.locator("main")).to_be_hidden()


def test_a_link_works_once_and_its_session_only_reads(make_rig, http, tmp_path):
    rig = make_rig()
    rig.environment["THREADLINE_DEBUG"] = "1"
    leader = rig.start_leader()
    (opener := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    printed = rig.run("inspect", "--web", env={"BROWSER": str(opener)}).stdout.strip()
    opened = (tmp_path / "opened").read_text().strip()
    assert opened.startswith(f"{rig.leader.url}/dashboard/") and opened != printed
    address, ticket = printed.split("#")

    def status(verb, url, token="", **headers):
        return http.request(verb, url, headers=bearing(token) | headers).status_code

    assert status("GET", f"{address}state", ticket) == status("POST", f"{address}session") == 401
    token = http.post(f"{address}session", headers=bearing(ticket)).json()["token"]
    assert status("POST", f"{address}session", ticket) == 401
    assert [status("GET", address + path, token) for path in ("state", "costs", "costs?days=x")] == [200, 200, 400]
    for path in ("/leader/reload", "/leader/dashboard", "/operator/default/unpair"):
        assert status("POST", rig.leader.url + path, token) == 401
    for url in (f"{address}state", f"{address}costs", f"{address}..%2Fsite.py", f"{rig.leader.url}/dashboard"):
        assert status("GET", url) == 401

    for host, expected in (("localhost:9000", 200), ("rebound.invalid", 403), ("127.0.0.1.invalid", 403), ("[", 403)):
        assert status("GET", f"{address}state", token, Host=host) == expected
    assert status("GET", f"{address}state", token, Origin="null") == 403
    headers = http.get(address).headers
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"] and not http.cookies
    assert not any(name.lower().startswith("access-control") for name in headers)

    logged = rig.home.log_file.read_text() + rig.output_of(leader)
    assert all(secret not in logged for secret in (ticket, token, rig.leader.secret))
    assert rig.leader.secret not in printed + opened


def test_a_ticket_expires_unless_it_is_redeemed(monkeypatch):
    visits = Visits()
    unused, used = visits.invite(), visits.invite()
    used.redeem()
    later = time.time() + TICKET_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert (visits.find(unused.id), visits.find(used.id)) == (None, used)
