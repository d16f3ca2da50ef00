"""A follower's calls are dated by the leader's clock, however far behind its own is."""

import time
from datetime import date, timedelta
from types import SimpleNamespace

from bridge.cards import events as e

DAY = 86_400


def test_live_calls_reach_todays_cap_and_history_keeps_its_day(start_capped, monkeypatch):
    def slow_time():
        return time.time() - 3 * DAY

    def call(name, at):
        return e.Call(id=name, at=at, model="flat", input=1, cached=0, cache_write=0, output=100_000)

    rig = start_capped(daily=1)
    monkeypatch.setattr("bridge.client.session.time", SimpleNamespace(time=slow_time, monotonic=time.monotonic))
    # The clock was still right for the second, since it lies ahead of the clock as it is now.
    history = [call("old", slow_time() - 5 * DAY), call("before the fault", time.time() - DAY)]
    live, origin = call("live", slow_time()), {"source": "lingtai", "session": "scout"}
    assert not rig.attach("first").report(history, origin=origin)
    for name in ("second", "third"):
        assert rig.attach(name).report([*history, live], origin=origin)
    days = {group["name"]: group["calls"] for group in rig.run_json("usage", "--by", "day")["groups"]}
    assert days == {str(date.today() - timedelta(days=ago)): 1 for ago in (5, 1, 0)}
