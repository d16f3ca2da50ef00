"""Connections that die without a word while new ones work."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from bridge.client.follower import Follower
from bridge.client.link import RemoteLink
from bridge.client.session import Session
from bridge.http_client import endpoint, pool
from bridge.protocol.views import View
from bridge.sandbox.faults import Ending, Fault
from bridge.sandbox.rig import UNPACED
from bridge.telegram.api import BotApi
from routing.calls import Accepted, ApiCall, Unknown
from tests.relay import Relay
from tests.support import StockBot, in_background, said, sends, settled, texts

GET_ME = ApiCall("getMe")


def idle_briefly():
    time.sleep(0.2)


@pytest.fixture
def clock(monkeypatch):
    """The pool's wall clock, which moves only when a test moves it."""
    clock = SimpleNamespace(now=time.time())
    monkeypatch.setattr(pool, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.fixture
def bot(telegram):
    return telegram.add_bot()


def open_two_connections(api, bot, telegram):
    held = bot.inject(Fault("getMe", Ending.ANSWER, times=2))
    with ThreadPoolExecutor(2) as threads:
        threads.map(api.call, [GET_ME] * 2)
        telegram.wait_for(lambda: held.struck == 2)
        held.clear()


def test_the_next_answer_arrives_promptly_and_once(make_rig):
    rig = make_rig()
    with Relay(rig.sandbox.url) as relay:
        rig.configure("default", rig.bot, **UNPACED, api_url=relay.url, overview_card=False)
        rig.start_leader()
        rig.pair()
        bot = StockBot.add(rig, "bot")
        bot.call("sendPost", text="before")
        settled(rig)
        idle_briefly()
        relay.go_silent()
        bot.call("sendPost", text="after", timeout=0)
        said(rig, bot.thread_id, "after", timeout=5)
        settled(rig)
    assert texts(rig, bot.thread_id)[-2:] == ["before", "after"] and len(sends(rig, "after")) == 1


@pytest.mark.parametrize("socks", [False, True], ids=["http", "socks"])
def test_a_connection_through_a_proxy_is_trusted_no_longer(telegram, bot, monkeypatch, socks):
    with Relay(telegram.url, socks=socks) as proxy:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        api = BotApi("http://telegram.invalid", bot.token, 2)
        assert isinstance(api.call(GET_ME), Accepted)
        idle_briefly()
        proxy.go_silent()
        assert isinstance(api.call(GET_ME), Accepted)


@pytest.mark.parametrize("jump", [3600, -3600], ids=["sleep", "clock set back"])
def test_a_burst_shares_one_connection_until_the_wall_clock_jumps(telegram, bot, clock, jump):
    with Relay(telegram.url) as relay:
        api = BotApi(relay.url, bot.token, 2)
        assert all(isinstance(api.call(GET_ME), Accepted) for _ in range(20))
        assert relay.connections_made == 1
        relay.go_silent()
        clock.now += jump
        assert isinstance(api.call(GET_ME), Accepted)


def test_a_busy_connection_does_not_vouch_for_an_idle_one(telegram, bot, clock):
    with Relay(telegram.url) as relay:
        api = BotApi(relay.url, bot.token, 2)
        open_two_connections(api, bot, telegram)
        for _ in range(3):
            clock.now += pool.FRESH_SECONDS / 2
            api.call(GET_ME)
        open_two_connections(api, bot, telegram)
        assert relay.connections_made == 3


def test_one_dead_connection_ends_the_others_and_its_call_is_not_repeated(telegram, bot, clock):
    with Relay(telegram.url) as relay:
        api = BotApi(relay.url, bot.token, 0.5)
        open_two_connections(api, bot, telegram)
        relay.go_silent()
        assert isinstance(api.call(GET_ME), Unknown)
        assert relay.connections_made == 2
        assert isinstance(api.call(GET_ME), Accepted)


def test_a_dead_poll_is_given_up_soon_after_its_hold(telegram, bot, monkeypatch):
    monkeypatch.setattr(endpoint, "HELD_GRACE_SECONDS", 0.2)
    with Relay(telegram.url) as relay:
        poll = in_background(BotApi(relay.url, bot.token, 20).call, ApiCall("getUpdates", {"timeout": 1}), held_for=1)
        telegram.wait_for(lambda: bot.updates.is_polled)
        relay.go_silent()
        assert isinstance(poll.result(5), Unknown)


def test_a_follower_whose_link_to_a_remote_leader_died_answers_and_hears_again(rig, monkeypatch):
    monkeypatch.setattr(endpoint, "HELD_GRACE_SECONDS", 0.5)
    bot = StockBot.add(rig, "far")
    with Relay(rig.leader.url) as relay:
        session = Session.over(RemoteLink(f"{relay.url}/bot{bot.key}"), "default")
        with closing(Follower(session)) as follower:
            poll = in_background(follower.poll, 0, timeout=1)
            follower.post(View("before"))
            idle_briefly()
            relay.go_silent()
            rig.owner.say(rig.chat, "hello", bot.thread_id)
            in_background(follower.post, View("after")).result(5)
            assert [update["message"]["text"] for update in poll.result(5)] == ["hello"]
    settled(rig)
    assert len(sends(rig, "after")) == 1
