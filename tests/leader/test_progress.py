"""A turn's progress beside questions, cards and backups. The test plays Telegram."""

import sqlite3
from contextlib import closing

import pytest

from bridge.leader.features.delivery import MAX_CARDS
from bridge.leader.outbound.cards import CardSender
from bridge.leader.restore import prepare_restored
from bridge.leader.store import Store
from bridge.protocol import methods
from tests.leader.test_questions import Thread
from tests.leader.test_steering import claim, offer


@pytest.fixture
def thread(profile):
    thread = Thread(profile)
    next(thread.ids)  # The first prompt's.
    return thread


def start_turn(profile, thread):
    offer(profile, "work")
    turn_id = claim(profile)["id"]
    profile.call(methods.ShowProgress(turn_id=turn_id, text=f"Working on {turn_id}"))
    profile.wiring.get(CardSender).advance_progress(profile.seat, thread)
    return turn_id


def finish_turn(profile, thread, turn_id):
    profile.call(methods.FinishTurn(turn_id=turn_id, text="Answer"))
    profile.wiring.get(CardSender).end(profile.seat, thread)


def copy_database(profile, path):
    with closing(sqlite3.connect(path.with_name("default.db"))) as source, closing(sqlite3.connect(path)) as copy:
        source.backup(copy)
    return path


@pytest.mark.parametrize(
    ("is_optional", "order"), [(False, ["Working on 1", "Deploy?"]), (True, ["Deploy?", "Working on 1"])]
)
def test_a_question_keeps_the_bottom_of_the_thread_and_a_menu_does_not(profile, thread, is_optional, order):
    start_turn(profile, thread)
    thread.ask(is_optional=is_optional)
    thread.deliver()
    profile.wiring.get(CardSender).advance_progress(profile.seat, thread)
    assert thread.deliver() == order


def test_progress_does_not_count_as_one_of_a_threads_cards(profile, thread):
    start_turn(profile, thread)
    answers = [profile.send(profile.key, methods.PutCard(name=str(each), text="Card")) for each in range(MAX_CARDS + 1)]
    assert [answer["ok"] for [answer] in answers] == [True] * MAX_CARDS + [False]


@pytest.mark.parametrize("is_replaced_readable", [True, False])
def test_a_restore_keeps_up_only_the_progress_of_a_turn_that_still_runs(
    profile, thread, tmp_path, is_replaced_readable
):
    over = start_turn(profile, thread)
    backup = copy_database(profile, tmp_path / "backup.db")
    finish_turn(profile, thread, over)
    running = start_turn(profile, thread)
    prepare_restored(backup, copy_database(profile, tmp_path / "replaced.db") if is_replaced_readable else None)
    with closing(Store(backup)) as store:
        kept = store.rows("SELECT name, message_id FROM cards")
    assert kept == ([(f"progress of turn {running}", max(thread.messages))] if is_replaced_readable else [])
