"""The database is taken away or fails under a running leader."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from bridge.errors import ThreadlineError
from bridge.protocol.views import View
from bridge.sandbox.rig import eventually
from tests.support import StockBot, error_line, in_background, leader_thread, said, settled


def database(rig):
    return rig.home.state / "profiles" / "default.db"


def findings(rig):
    done = rig.run("doctor", "--json")
    assert done.returncode == 1
    return [each for each in json.loads(done.stdout)["checks"] if each["status"] != "ok"]


def wait_until_paired(rig):
    eventually(lambda: any(each["state"].startswith("paired") for each in rig.inspect()["actors"]))
    settled(rig)


@pytest.mark.parametrize("fate", ["deleted", "emptied"])
def test_a_leader_whose_database_is_taken_away_confirms_nothing_and_says_why(rig, tmp_path, fate):
    bot = StockBot.add(rig, "bot")
    wait_until_paired(rig)
    assert rig.run("backup", str(tmp_path / "backup")).returncode == 0
    database(rig).unlink() if fate == "deleted" else database(rig).write_bytes(b"")
    rig.owner.say(rig.chat, "do not swallow this", bot.thread_id)
    said(rig, leader_thread(rig), f"was {fate} while it was open")
    found = findings(rig)
    assert fate in str(found) and "databases" in [each["check"] for each in found]
    assert len(rig.bot.updates) == 1

    rig.run("stop")
    if fate == "emptied":
        rig.start_leader()
        assert "it is empty" in rig.inspect()["profiles"][0]["problem"] and len(rig.bot.updates) == 1
        rig.run("stop")
    assert rig.run("restore", str(tmp_path / "backup")).returncode == 0
    rig.start_leader()
    assert bot.heard(1) == ["do not swallow this"]


def test_a_leader_whose_whole_state_is_deleted_stops_and_no_empty_one_takes_its_place(make_rig):
    rig = make_rig()
    leader = rig.start_leader()
    rig.pair()
    bot = StockBot.add(rig, "bot")
    wait_until_paired(rig)
    rig.home.state.rename(gone := rig.home.state.with_name("gone"))
    rig.write_config()
    shutil.rmtree(gone)
    rig.owner.say(rig.chat, "do not swallow this", bot.thread_id)
    said(rig, leader_thread(rig), "was deleted")
    assert leader.wait(15) == 0
    assert "was deleted" in error_line(rig.run("send", "hello")) and "was deleted" in str(findings(rig))
    assert rig.leader is None and len(rig.bot.updates) == 1


def test_an_sql_error_is_reported_as_itself_and_is_not_waited_out(rig):
    agent = rig.attach("agent")
    with closing(sqlite3.connect(database(rig))) as db:
        db.execute("DROP TABLE questions")
    with pytest.raises(ThreadlineError, match="no such table: questions") as raised:
        in_background(agent.ask, "q", View("Deploy?"), ["Yes"]).result(15)
    assert "disk" not in str(raised.value)
    assert rig.home.log_file.read_text().count("no such table: questions") == 1


def test_a_refused_change_of_a_cap_leaves_the_next_one_to_release_waiting_turns(rig):
    agent = rig.attach("agent")
    rig.call("setBudget", daily=0)
    rig.owner.say(rig.chat, "waiting", agent.target.thread_id)
    waiting = in_background(next, agent.turns())
    said(rig, agent.target.thread_id, "Paused")
    with pytest.raises(ThreadlineError, match="not an amount"):
        rig.call("setBudget", daily=5, monthly="lots")
    rig.call("setBudget", daily=5)
    assert waiting.result(2.5).text == "waiting"
