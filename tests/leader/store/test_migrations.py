import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bridge.cards.fold import Activity
from bridge.cards.layout import draw
from bridge.costs.prices import Prices
from bridge.leader.store import Store

RELEASED = Path(__file__).with_name("profile-0.1.0.sql")


@pytest.fixture
def released(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "default.db")) as db:
        db.executescript(RELEASED.read_text())
    return path


def test_every_row_that_the_first_release_stored_is_still_there(released):
    with closing(sqlite3.connect(released)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        found = {table: db.execute(f"SELECT * FROM {table}") for table in tables if "sqlite_" not in table}
        queries = {
            f"SELECT {', '.join(column[0] for column in rows.description)} FROM {table}": set(rows)
            for table, rows in found.items()
        }
    # The next test is for the one table that is meant to change.
    queries = {sql: rows for sql, rows in queries.items() if not sql.endswith(" activities")}
    store = Store(released)
    assert sum(map(len, queries.values())) > 50
    assert {sql: set(store.rows(sql)) for sql in queries} == queries
    assert store.rows("PRAGMA foreign_key_check") == []


def test_a_key_of_the_first_release_still_sees_its_threads_and_has_its_commands(released):
    commands = [{"command": "go", "description": "Goes"}]
    with closing(sqlite3.connect(released)) as db, db:
        db.execute("UPDATE seats SET commands = ? WHERE name = 'echo'", [json.dumps(commands)])
    store = Store(released)
    [key] = store.credentials.standing_keys().values()
    assert not key.hides_threads and store.seats.command_lists(key.seat_id) == {"default/": commands}


def test_a_command_that_the_first_release_put_on_a_card_is_cut_and_all_else_is_kept(released):
    with closing(sqlite3.connect(released)) as db:
        [(seat_id, cursor, before)] = db.execute("SELECT seat_id, cursor, checkpoint FROM activities")
    activities = Store(released).activities
    assert b"mysql -pSECRET shop" in before
    expected = before.replace(b"mysql -pSECRET shop", "mysql -p…".encode())
    assert (json.loads(activities.checkpoint(seat_id)), activities.cursor(seat_id)) == (json.loads(expected), cursor)


def test_a_checkpoint_from_the_first_release_opens_whole_and_is_drawn_in_either_form(released):
    activities = Store(released).activities
    [seat_id] = activities.reporters()
    activity = Activity.restore(activities.checkpoint(seat_id))
    assert activities.settings(seat_id).is_brief is None and activity.timeline.groups
    for is_brief in (True, False):
        assert "$2.00" in draw(activity, Prices(), 0, is_brief=is_brief).visible.splitlines()[0]


def test_an_answer_from_the_first_release_is_not_handed_over_again(released):
    questions = Store(released).questions
    assert [(each.state, each.is_collected) for each in map(questions.get, (1, 2))] == [("answered", 1), ("open", 0)]


def test_a_card_from_the_first_release_keeps_its_pin_and_no_chat_starts_slowed(released):
    store = Store(released)
    assert set(store.rows("SELECT wants_pin, wants_repost FROM cards")) == {(1, 0)}
    assert store.bot.usage() == {}


def test_a_question_that_the_first_release_left_open_has_its_messages_looked_up(released):
    questions = Store(released).questions
    assert [(each.id, each.is_optional, questions.parts(each.id)) for each in questions.posting()] == [(2, 0, [])]
