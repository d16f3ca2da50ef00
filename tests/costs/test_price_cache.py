import queue

import pytest

from actors.base import Address, Tick
from actors.price_cache import Configure, PriceBoard, PriceCache, Watch
from actors.timers import Timers
from bridge.config import ModelPrice, PricesConfig


@pytest.fixture
def board():
    return PriceBoard()


@pytest.fixture
def cache(board, home, server):
    address = Address(PriceCache, "prices", board, home, Timers(), on_crash=lambda _: None).launch()
    address.tell(Configure(PricesConfig(server.url)))
    yield address
    address.close()


def watch(cache, board, name="card"):
    seen = queue.SimpleQueue()
    cache.tell(Watch(name, lambda: seen.put(board.prices)))
    return lambda: seen.get(timeout=10)


def test_nothing_is_fetched_until_a_card_needs_it(cache, board, server):
    cache.ask(Tick())
    assert (board.refreshing, server.requests, cache.state) == (None, [], "not needed yet")


def test_many_cards_share_one_fetch_and_none_waits_for_it(cache, board, server):
    server.gate.clear()
    cards = [watch(cache, board, name) for name in "abc"]
    assert [card().status for card in cards] == ["loading"] * 3
    cache.ask(Tick())
    server.gate.set()
    assert [card().status for card in cards] == ["ok"] * 3
    assert len(server.requests) == 1


def test_a_failure_is_published_and_not_retried_at_once(cache, board, server):
    server.status = 500
    card = watch(cache, board)
    assert [card().status, card().status] == ["loading", "unavailable"]
    cache.ask(Tick())
    assert board.refreshing is not board.loader and len(server.requests) == 1 and "answered 500" in cache.state


def test_new_own_prices_apply_without_another_fetch(cache, board, server):
    card = watch(cache, board)
    assert [card().status, card().status] == ["loading", "ok"]
    cache.tell(Configure(PricesConfig(server.url, {"mine": ModelPrice(1, 1)})))
    prices = card()
    assert (prices.status, list(prices.own), len(server.requests)) == ("ok", ["mine"], 1)
