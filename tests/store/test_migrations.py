import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bridge.store import Store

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
    store = Store(released)
    assert sum(map(len, queries.values())) > 50
    assert {sql: set(store.rows(sql)) for sql in queries} == queries
    assert store.rows("PRAGMA foreign_key_check") == []


def test_an_answer_from_the_first_release_is_not_handed_over_again(released):
    questions = Store(released).questions
    assert [(each.state, each.is_collected) for each in map(questions.get, (1, 2))] == [("answered", 1), ("open", 0)]
