"""A log that catches up on an earlier day's calls leaves today's spend as it is."""

import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta

import pytest

from bridge.cards import events as e
from bridge.sandbox.rig import eventually


@pytest.mark.parametrize("model", ["flat", "priced-later"])
def test_what_a_second_source_saw_yesterday_is_not_taken_off_today(start_capped, model):
    rig = start_capped(daily=50)
    agent, database = rig.attach("agent"), rig.home.state / "profiles" / "default.db"
    agent.report([e.Witness("run"), e.Witness("run", [e.Call(dollars=3)])])
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.execute("UPDATE unlogged SET day = ?", [str(date.today() - timedelta(days=1))])
    agent.report([e.Witness("run", [e.Call(dollars=2)])])
    agent.report([e.Call(at=time.time() - 86_400, model=model, input=1, cached=0, cache_write=0, output=300_000)])
    rig.config["prices"]["models"]["priced-later"] = {"input": 0, "output": 10}
    rig.write_config()
    with closing(sqlite3.connect(database)) as db:
        eventually(lambda: db.execute("SELECT cost_usd FROM model_calls").fetchall()[0][0])
    assert rig.call("setBudget")["caps"][0]["spent_usd"] == pytest.approx(2)
    assert rig.run_json("usage")["totals"]["cost_usd"] == pytest.approx(5)
