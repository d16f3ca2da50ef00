import time
from contextlib import suppress

import pytest

from bridge.errors import StoreUnavailable
from bridge.leader.jobs import retry_until_stored
from bridge.leader.store import Store
from bridge.leader.store.offers import OfferKind
from bridge.leader.store.operations import Operation, OperationKind, OperationState
from bridge.leader.store.turns import TurnState
from bridge.leader.ticks import DAY, Ticks
from routing.calls import ApiCall, Upload
from routing.reconcile import Progress
from routing.targets import Room, Target


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "profile.db")


def test_a_store_is_in_wal_mode_with_full_sync(store):
    assert (store.value("PRAGMA journal_mode"), store.value("PRAGMA synchronous")) == ("wal", 2)


def test_a_script_is_cut_only_at_the_ends_of_statements_and_commits_nothing(store):
    script = """
        CREATE TABLE notes (text);  -- Not here; nor in a trigger or a string.
        CREATE TRIGGER echo AFTER INSERT ON notes WHEN new.text != ';' BEGIN INSERT INTO notes VALUES (';'); END;
        INSERT INTO notes VALUES ('a;b')  -- No semicolon ends this.
    """.rstrip()
    with suppress(ZeroDivisionError), store.transaction(), store.locked() as db:
        db.executescript(script)
        assert store.column("SELECT text FROM notes") == ["a;b", ";"]
        raise ZeroDivisionError
    assert not store.value("SELECT name FROM sqlite_master WHERE name = 'notes'")


def test_an_unsynced_transaction_leaves_every_later_one_synced(store):
    levels = []

    def note_level():
        levels.append(store.value("PRAGMA synchronous"))

    with store.transaction(is_synced=False):
        note_level()
        store.after_commit(note_level)
    with pytest.raises(ZeroDivisionError), store.transaction(is_synced=False):
        raise ZeroDivisionError
    note_level()
    assert levels == [1, 2, 2]


def test_a_failed_inner_transaction_is_undone_alone_and_nobody_hears_of_it(store):
    heard = []

    def add(name):
        store.seats.add(name, Room.PRIVATE)
        store.after_commit(lambda: heard.append(name))

    with store.transaction():
        add("kept")
        with pytest.raises(ZeroDivisionError), store.transaction():  # noqa: PT012
            add("undone")
            raise ZeroDivisionError
        assert heard == []
    assert heard == [seat.name for seat in store.seats.all()[1:]] == ["kept"]


def test_a_file_from_a_newer_version_or_a_damaged_one_is_refused_untouched(store, tmp_path):
    store.run("INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('threadline', 'later', '')")
    with pytest.raises(StoreUnavailable, match="newer Threadline"):
        Store(tmp_path / "profile.db")
    (damaged := tmp_path / "damaged.db").write_text("not a database " * 100)
    with pytest.raises(StoreUnavailable, match="cannot be opened"):
        Store(damaged)
    assert damaged.read_text() == "not a database " * 100


def test_old_rows_are_pruned_and_nothing_undelivered_is(profile):
    store, spool = profile.store, profile.spool
    for name in ("queued", "offered", "orphan"):
        (spool / name).touch()

    def document(name):
        return ApiCall("sendDocument", uploads={"document": Upload(str(spool / name), name, 1)})

    seat = profile.seat
    store.inbox.add(seat, "message", {"text": "unread"})
    store.operations.add(Operation(seat, OperationKind.POST, "guest", Progress(1)), [document("queued")])
    store.operations.add(
        Operation(seat, OperationKind.VIEW, "guest", Progress(1), state=OperationState.PARKED), [ApiCall("sendMessage")]
    )
    store.operations.set_result("done", {"ok": True})
    store.offers.add(OfferKind.RESEND, {"parts": [{"uploads": {"document": {"path": str(spool / "offered")}}}]})
    for update_id in (1, 2):
        store.turns.queue(seat, update_id, [])
    store.turns.move(1, TurnState.DONE, "generation")
    profile.attach()
    store.ownership.add_tap(seat, "tap")
    store.ownership.add_message(seat, "follower", Target(1, 2), {"message_id": 3})

    profile.clock.now = max(profile.clock.now, time.time()) + 400 * DAY
    profile.wiring.get(Ticks).prune()
    left = {
        "inbox": 1,
        "operations": 1,
        "parts": 1,
        "results": 0,
        "offers": 1,
        "turns": 1,
        "generations": 1,
        "taps": 0,
        "messages": 1,
    }
    assert {table: store.value(f"SELECT count(*) FROM {table}") for table in left} == left
    assert sorted(file.name for file in spool.iterdir()) == ["offered", "queued"]


def test_an_action_that_fails_after_a_commit_takes_no_other_with_it(store, caplog):
    heard = []
    with store.transaction():
        store.after_commit(lambda: 1 / 0)
        store.after_commit(lambda: heard.append("second"))
    assert heard == ["second"] and "ZeroDivisionError" in caplog.text


def test_memory_is_put_back_when_its_transaction_or_the_one_around_it_is_undone(store):
    undone = []
    with store.transaction():
        store.after_rollback(lambda: undone.append("committed"))
    with pytest.raises(ZeroDivisionError), store.transaction():  # noqa: PT012
        store.after_rollback(lambda: undone.append("outer"))
        with store.transaction():
            store.after_rollback(lambda: undone.append("inner"))
        raise ZeroDivisionError
    assert undone == ["inner", "outer"]


def test_an_outcome_is_not_recorded_again_and_again_when_the_query_itself_is_wrong(store):
    with pytest.raises(StoreUnavailable, match="no such table: nowhere"):
        retry_until_stored(lambda: store.run("DELETE FROM nowhere"))
