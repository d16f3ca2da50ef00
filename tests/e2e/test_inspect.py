import json
import os
import pty
import re
import signal
import stat
import subprocess
import sys
from contextlib import suppress

import requests
from prometheus_client.parser import text_string_to_metric_families

from bridge.cards.events import Call
from bridge.sandbox import Ending, Fault
from bridge.sandbox.errors import ApiError
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import StockBot, error_line, holding

# The real leader. SIGUSR1 makes its PriceCache take the store's lock, and hang with it until SIGUSR2.
HANGING_LEADER = """
import gc, signal, threading, pykka
from actors.price_cache import PriceCache
from bridge.cli import main
from bridge.leader.store import Store

class Hang: ...

def handle(actor, message, usual=PriceCache.handle):
    if not isinstance(message, Hang):
        return usual(actor, message)
    with next(each for each in gc.get_objects() if type(each) is Store).lock:
        released.wait()

released, PriceCache.handle = threading.Event(), handle
signal.signal(signal.SIGUSR1, lambda *_: pykka.ActorRegistry.broadcast(Hang(), PriceCache))
signal.signal(signal.SIGUSR2, lambda *_: released.set())
main()
"""


def ask(rig, path, token, verb="GET"):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(verb, rig.leader.url + path, headers={"Authorization": f"Bearer {token}"}, timeout=15)


def metrics(rig):
    """Each sample, under its name and its labels' values in the order of the labels' names."""
    scraped = ask(rig, "/metrics", (rig.home.state / "metrics.token").read_text())
    assert scraped.status_code == 200, scraped.text
    return {
        (sample.name.removeprefix("threadline_"), *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(scraped.text)
        for sample in family.samples
    }


def test_inspect_names_the_actor_that_hangs_with_the_stores_lock(make_rig):
    rig = make_rig()
    leader = rig.spawn(sys.executable, "-c", HANGING_LEADER, "leader")
    eventually(lambda: rig.leader)
    rig.pair()
    rig.bot.inject(Fault("sendMessage", Ending.RESET, when=holding("lost")))
    StockBot.add(rig, "bot").attempt("sendMessage", text="lost")

    def stuck():
        return {actor["kind"]: actor for actor in rig.inspect()["actors"] if actor["stuck"]}

    leader.send_signal(signal.SIGUSR1)
    found = eventually(lambda: {"PriceCache", "Profile"} <= (now := stuck()).keys() and now)
    assert found["PriceCache"]["stuck"]["holds_store"] and found["PriceCache"]["busy_seconds"] >= 2
    assert not found["Profile"]["stuck"]["holds_store"] and found["Profile"]["stuck"]["at"].startswith(
        "bridge.database"
    )
    lines = rig.run("inspect").stdout.splitlines()
    assert re.match(r"! PriceCache prices is stuck: \d+s on one Hang message, .* holding the lock", lines[1])
    assert "commit-unknown" in str(lines) and "No followers yet" not in str(lines)
    scraped = metrics(rig)
    assert scraped["profile_up", "default"] == 0 and scraped["actor_busy_seconds", "PriceCache", "prices"] >= 2
    assert ("followers", "default", "away") not in scraped

    leader.send_signal(signal.SIGUSR2)
    eventually(lambda: not stuck() and rig.inspect()["followers"])


def test_watch_redraws_a_terminal_and_rides_out_a_restart(rig):
    reader, terminal = pty.openpty()
    os.set_blocking(reader, False)
    watcher = rig.spawn(*COMMAND, "inspect", "--watch", env={"TERM": "xterm", "COLUMNS": "120"}, stdout=terminal)
    piped = rig.spawn(*COMMAND, "inspect", "--watch", "--json", stdout=subprocess.PIPE)
    seen = bytearray()

    def shows(words):
        with suppress(BlockingIOError):
            seen.extend(os.read(reader, 2**16))
        return words.encode() in seen

    eventually(lambda: shows("epoch 1"))
    os.kill(rig.leader.pid, signal.SIGKILL)
    eventually(lambda: shows("Waiting for a leader"))
    assert next(report for report in map(json.loads, piped.stdout) if not report["leader"])["problem"]
    assert rig.leader is None
    rig.start_leader()
    rig.call("addKey", name="[red]late")
    eventually(lambda: shows("epoch 2") and shows("[red]late"))
    assert next(report for report in map(json.loads, piped.stdout) if report["leader"])["leader"]["epoch"] == 2

    assert shows("\x1b[?1049h") and watcher.poll() is None, "it draws on the alternate screen"
    assert "Choose one" in error_line(rig.run("inspect", "--watch", "--web"), 2)
    for descriptor in (reader, terminal):
        os.close(descriptor)


def test_metrics_count_calls_429s_queues_and_spend_and_leave_out_what_is_unknown(rig):
    rig.list_prices({"small": (1, 5, 0.1)})
    bot, chat = StockBot.add(rig, "bot"), str(rig.chat.id)
    for name, model in (("priced", "small"), ("unpriced", "unlisted")):
        rig.attach(name).report([Call(model=model, input=100_000, cached=0, cache_write=0, output=10_000)])
    rig.call("setBudget", name="priced", daily=2)
    rig.owner.say(rig.chat, "unread", bot.thread_id)
    rig.bot.inject(Fault("sendDocument", Ending.RESET))
    sent = [bot.request("sendDocument", files={"document": ("a.txt", b"a")}).ok for _ in range(3)]
    assert sent == [False, True, True]
    rig.bot.inject(Fault("sendMessage", ApiError.flood(60), when=holding("held")))
    bot.call("sendPost", text="held", timeout=0)
    bot.call("getMe", stray=1)

    expected = {
        ("telegram_calls_total", "sendDocument", "accepted", "default"): 2,
        ("telegram_calls_total", "sendDocument", "unknown", "default"): 1,
        ("telegram_calls_total", "sendMessage", "throttled", "default"): 1,
        ("telegram_throttled_total", "default"): 1,
        ("unknown_outcomes_total", "default"): 1,
        ("dropped_parameters_total", "bot", "getMe", "stray", "default"): 1,
        ("poll_up", "default"): 1,
        ("followers", "default", "idle"): 2,
        ("queue_depth", "bot", "default", "inbox"): 1,
        ("actor_restarts_total", "Leader", "default"): 0,
        ("inexact_calls_today", "priced", "default"): 0,
        ("inexact_calls_today", "unpriced", "default"): 1,
        ("cap_limit_dollars", "priced", "daily", "default"): 2,
    }
    eventually(lambda: metrics(rig).get(("chat_flood_wait_seconds", chat, "default"), 0) > 30)
    scraped = eventually(lambda: (now := metrics(rig)).get(("spend_today_dollars", "priced", "default")) and now)
    assert {key: scraped.get(key) for key in expected} == expected
    assert round(scraped["spend_today_dollars", "priced", "default"], 6) == 0.15
    assert ("spend_today_dollars", "unpriced", "default") not in scraped
    assert scraped["queue_depth", "bot", "default", "outbox"] and scraped["last_poll_timestamp_seconds", "default"]
    assert re.search(rf"{chat} +flood wait, \d+ s", rig.run("inspect").stdout)


def test_the_metrics_token_outlasts_a_leader_and_opens_nothing_else(rig):
    file = rig.home.state / "metrics.token"
    token = file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for path in ("/leader/inspect", "/leader/dashboard", "/leader/reload", "/operator/default/getStatus"):
        assert ask(rig, path, token, "POST").status_code == 401
    for other in ("", "None", StockBot.add(rig, "bot").key):
        assert ask(rig, "/metrics", other).status_code == 401

    os.kill(rig.leader.pid, signal.SIGKILL)
    eventually(lambda: not rig.leader)
    rig.start_leader()
    assert ask(rig, "/metrics", token).status_code == 200
    file.write_text("")
    assert [ask(rig, "/metrics", each).status_code for each in (token, "")] == [401, 401]


def test_a_leader_starts_without_the_dashboard_or_the_prometheus_client():
    program = "import sys, actors.leader.process; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "bridge.leader.http.server" in loaded and not {"bridge.leader.dashboard", "prometheus_client"} & set(loaded)
