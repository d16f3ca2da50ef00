"""An agent is held to its cap in a turn, after it, and with no leader to say so. Each ordered call costs a dollar."""

import json
import resource
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
import requests

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.otlp import export, record
from tests.follower.agents.running import AGENT, Running, is_gone

TOKENS = 100_000


class Orders:
    def __init__(self, folder):
        self.file = folder / "orders"
        self.file.touch()
        self.argument = f"{TOKENS} {self.file}"

    def begin(self, agent):
        """Returns once the agent has the prompt. The thread shows typing sooner, before the cap has been checked."""
        prompt = agent.send(f"!calls {self.argument}")
        eventually(self.file.with_suffix(".billed").exists)
        return prompt

    def add(self, *lines):
        with self.file.open("a") as orders:
            print(*lines, sep="\n", file=orders)

    def call(self, times=1):
        wanted = self.billed + times
        self.add(*["call"] * times)
        eventually(lambda: self.billed == wanted)

    @property
    def billed(self):
        bill = self.file.with_suffix(".billed")
        return len(bill.read_text().split()) if bill.exists() else 0


@pytest.fixture
def orders(tmp_path):
    return Orders(tmp_path)


@pytest.fixture
def rig(make_rig, tmp_path):
    rig = make_rig(budget={"daily": 2.5})
    theirs = ("CLAUDE_", "GEMINI_", "OTEL_")
    rig.environment = {key: value for key, value in rig.environment.items() if not key.startswith(theirs)}
    rig.environment["HOME"] = str(tmp_path)
    rig.list_prices({"scripted-model": (0, 10, 0)})
    rig.start_leader()
    rig.pair()
    return rig


def standing_in_for(name, rig, *options):
    return Running(rig, agent=(name,), settings={"commands": {name: (*AGENT, *options)}})


def spent(rig):
    [cap] = rig.run_json("budget")["caps"]
    return round(cap["spent_usd"], 6)


def test_a_turn_that_a_cap_stops_says_so_and_goes_on_after_add(rig, orders):
    agent = Running(rig)
    prompt = orders.begin(agent)
    orders.call(3)
    agent.says("⏸ Paused, since the shared daily cap is reached. This goes on by itself", after=prompt)
    assert agent.reply_to(prompt)["text"] == "I have begun."
    assert agent.command("/status", "Session: ")["text"].startswith("⏸ Paused, since the shared daily cap is reached")

    rig.run("budget", "--add", "5")
    assert "Go on from where" in eventually(lambda: agent.replies_to(prompt)[1:])[0]["text"]


def test_work_in_the_background_is_charged_and_is_stopped_by_stop_and_at_the_cap(rig, orders):
    agent = Running(rig)
    for calls, reason in ((1, "."), (2, ", since the shared daily cap is reached.")):
        orders.file.write_text("")
        prompt, [process] = agent.send(f"!background {orders.argument}"), agent.descendants
        agent.reply_to(prompt)
        time.sleep(1.1)  # Anything sooner is taken for the tail of the turn.
        orders.call(calls)
        if reason == ".":
            agent.card("working in the background")
            agent.send("/stop")
        agent.says(f"Stopped the work in the background{reason}", after=prompt)
        assert is_gone(process)
        eventually(lambda: agent.descendants)
    assert spent(rig) == 3 and "Nothing is running" not in str(agent.sent) and "⚠️" not in str(agent.sent)


@contextmanager
def stopped(rig):
    rig.run("stop")
    yield
    rig.start_leader()


@contextmanager
def frozen(rig):
    (leader := psutil.Process(rig.leader.pid)).suspend()
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            leader.resume()


@contextmanager
def full_disk(rig):
    if sys.platform != "linux":
        pytest.skip("needs prlimit to shrink another process's disk")
    resource.prlimit(rig.leader.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    resource.prlimit(rig.leader.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@pytest.mark.parametrize("outage", [stopped, frozen, full_disk])
def test_with_no_leader_to_count_it_stops_by_itself_and_reports_afterwards(rig, orders, outage):
    agent = Running(rig)
    prompt = orders.begin(agent)
    with outage(rig):
        orders.call(3)
        eventually(orders.file.with_suffix(".stopped").exists)
    agent.says("⏸ Paused, since it has spent what it had left", after=prompt)
    assert spent(rig) == orders.billed == 3


def test_a_short_outage_allows_all_that_is_left_and_a_long_one_a_share(rig, orders):
    other = rig.attach("other")
    rig.owner.say(rig.chat, "work", other.target.thread_id)
    next(other.turns())
    agent = Running(rig)
    orders.begin(agent)
    has_stopped = orders.file.with_suffix(".stopped").exists
    with frozen(rig):
        orders.call(2)
        time.sleep(1)
        assert not has_stopped()
        eventually(has_stopped)
    # There was room after all.
    agent.said("Go on from where")


def test_an_agent_with_no_log_is_held_by_the_limit_that_it_is_given(rig, orders):
    agent = standing_in_for("claude", rig, "--totals")
    agent.ask("hello")
    agent.card("total ~$0.0057")
    prompt = orders.begin(agent)
    orders.add(*["call"] * 9)
    agent.says("⏸ Paused, since the shared daily cap is reached", after=prompt)
    assert agent.reply_to(prompt)["text"] == "I have begun." and orders.billed == 3

    rig.run("budget", "--add", "5")
    assert "Go on from where" in eventually(lambda: agent.replies_to(prompt)[1:])[0]["text"]
    agent.card("total ~$3.01")


def test_a_cancel_an_error_and_a_kill_each_mark_their_session_though_the_agents_totals_agree(rig, orders):
    agent = standing_in_for("claude", rig, "--totals")
    for order, reason in (("/stop", "cut short"), ("!error", "in an error"), ("!crash", "while it was at work")):
        if order == "/stop":
            orders.begin(agent)
            agent.command(order, "Stopped")
        else:
            agent.ask(order)
        agent.ask("hello")
        agent.card("total ≥$0.0057")
        agent.card(reason)
        agent.command("/new", "new session")
        agent.card("total ?")


def test_a_cap_that_is_raised_during_a_turn_gives_the_agent_a_new_limit_with_no_pause(rig, orders):
    agent = standing_in_for("claude", rig, "--totals")
    prompt = orders.begin(agent)
    rig.run("budget", "--add", "5")
    orders.add(*["call"] * 3)
    assert "Go on from where" in visible_text(agent.reply_to(prompt)) and "Paused" not in str(agent.sent)


def test_calls_that_only_telemetry_shows_are_charged_and_reach_the_cap(rig, orders):
    agent = standing_in_for("gemini", rig)
    endpoint = json.loads(agent.ask("!env"))["GEMINI_TELEMETRY_OTLP_ENDPOINT"]

    def post_call(dollars):
        counts = {"input_token_count": 1, "cached_content_token_count": 0, "output_token_count": dollars * TOKENS}
        call = record("gemini_cli.api_response", time.time(), model="scripted-model", **counts)
        requests.post(f"{endpoint}/v1/logs", json=export(call), proxies={"http": ""}, timeout=5).raise_for_status()

    post_call(1)
    agent.card("total ~$1.00")
    prompt = orders.begin(agent)
    post_call(2)
    agent.says("This goes on by itself", after=prompt)
    agent.card("total ≥$3.00")
