"""A cap cannot be loosened unseen by removing its name first."""

from contextlib import closing

import pytest

from bridge.leader.restore import prepare_restored
from bridge.leader.store import Store
from bridge.protocol import methods as m
from tests.leader.in_process import Profile


def leader(folder, before=None, **own):
    """`before` is the leader whose database it starts with."""
    folder.mkdir()
    if before:
        before.store.run("VACUUM INTO ?", str(folder / "default.db"))
    return Profile(folder, budget={"followers": {"api": own}})


def use_name(profile):
    profile.wait(60)
    assert profile.send(None, m.AddKey("api"))[0]["ok"]


def remove_name(profile):
    assert profile.send(None, m.RemoveFollower("api"))[0]["ok"]


@pytest.mark.parametrize(
    ("own", "news"),
    [
        ({"daily": 9}, "the daily cap of api went from $1.00 to $9.00"),
        ({}, "the daily cap of api went from $1.00 to off"),
        ({"daily": 1, "exempt": True}, "api is now left out of every cap"),
        ({"daily": 1}, None),
    ],
)
def test_what_was_loosened_while_a_name_was_removed_is_announced_when_it_comes_back(tmp_path, own, news):
    first = leader(tmp_path / "first", daily=1)
    use_name(first)
    remove_name(first)
    second = leader(tmp_path / "second", first, **own)
    use_name(second)
    second.wait(3)
    assert second.has_said(news) if news else not second.has_said("outside this chat")


def test_a_restore_does_not_forget_the_cap_of_a_removed_name(tmp_path):
    first = leader(tmp_path / "first", daily=1)
    backup, present = tmp_path / "backup.db", tmp_path / "present.db"
    first.store.run("VACUUM INTO ?", str(backup))
    use_name(first)
    remove_name(first)
    first.store.run("VACUUM INTO ?", str(present))
    prepare_restored(backup, present)
    with closing(Store(backup)) as first.store:
        second = leader(tmp_path / "second", first, daily=9)
    use_name(second)
    second.wait(3)
    assert second.has_said("went from $1.00 to $9.00")
