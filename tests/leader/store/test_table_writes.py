"""Writes by column name keep the store's guarantees, and each table has one module that writes it."""

import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from threading import Thread

import pytest

from bridge.errors import StoreUnavailable
from bridge.leader.store import Store
from bridge.leader.store.offers import OfferKind
from routing.targets import LEADER_SEAT

ROOT = Path(__file__).parents[3]
WRITE = re.compile(
    r"""(?:\bINTO|\bDELETE FROM|(?<!DO )\bUPDATE(?: OR \w+)?) (?:main\.)?([a-z_{][\w{]*)"""
    r"""|(?:SqlTable|replaced\.copy)\("(\w+)\""""
)
# Each has a file of its own, whose tables may share a name with another's.
DATABASES = ("bridge/leader/store", "bridge/follower/personas/store", "bridge/usage")
# These write the table that their caller names.
HELPERS = {"bridge/database/tables.py", "bridge/leader/store/restoring.py"}

TABLE_CALLS = {
    "insert": lambda offers: offers.add(OfferKind.ROUTE, {}),
    "update": lambda offers: offers.update(1, {"text": "changed"}),
    "delete": lambda offers: offers.delete(1),
    "read": lambda offers: offers.since(OfferKind.ROUTE),
}
each_table_call = pytest.mark.parametrize("call", TABLE_CALLS.values(), ids=TABLE_CALLS)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "profile.db")) as opened:
        opened.offers.add(OfferKind.ROUTE, {"text": "kept"})
        yield opened


@each_table_call
def test_a_table_write_in_a_failed_transaction_is_never_seen_and_is_rolled_back(store, tmp_path, call):
    before = store.rows("SELECT * FROM offers")
    with pytest.raises(ZeroDivisionError), store.transaction():  # noqa: PT012
        call(store.offers)
        with closing(sqlite3.connect(tmp_path / "profile.db")) as other:
            assert other.execute("SELECT * FROM offers").fetchall() == before
        raise ZeroDivisionError
    assert store.rows("SELECT * FROM offers") == before


@each_table_call
def test_a_table_call_waits_for_another_threads_transaction(store, call):
    other = Thread(target=call, args=[store.offers])
    with store.transaction():
        other.start()
        other.join(0.05)
        assert other.is_alive()
    other.join()


@each_table_call
def test_a_table_that_has_gone_is_a_fault_and_is_not_made_anew(store, call):
    store.run("DROP TABLE offers")
    with pytest.raises(StoreUnavailable, match="no such table: offers"):
        call(store.offers)


def test_a_json_column_keeps_half_a_surrogate_pair(store):
    store.seats.set_note(LEADER_SEAT, {"text": "\ud83d"})
    assert store.seats.note(LEADER_SEAT) == {"text": "\ud83d"}


def test_one_module_writes_each_table():
    writers = defaultdict(set)
    for path in (*ROOT.glob("bridge/**/*.py"), *ROOT.glob("actors/**/*.py")):
        module = path.relative_to(ROOT).as_posix()
        database = next((folder for folder in DATABASES if module.startswith(folder)), None)
        for table in map("".join, WRITE.findall(path.read_text())):
            is_named_by_caller = table.startswith("{")
            if path.name != "schema.py" and not (is_named_by_caller and module in HELPERS):
                assert database, f"{module} writes {table} from outside a store"
                assert database == "bridge/usage" or not is_named_by_caller, f"{module} hides which table it writes"
                writers[database, table].add(path.name)
    assert writers["bridge/leader/store", "seats"] == {"seats.py"}
    assert {table: names for table, names in writers.items() if len(names) > 1} == {}


def test_no_feature_imports_the_whole_store():
    features = list(ROOT.glob("bridge/leader/features/**/*.py"))
    whole = re.compile(r"^ *(from|import) .*\b(Store|Database)\b", re.MULTILINE)
    assert features and [path.name for path in features if whole.search(path.read_text())] == []
