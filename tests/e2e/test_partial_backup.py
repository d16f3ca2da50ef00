"""A damaged database costs a backup that database alone."""

from click.testing import CliRunner

from bridge.cli.backup import backup, restore
from bridge.leader.store import Store


def create(path, owner):
    store = Store(path)
    store.bot.set_owner(owner, "Owner")
    store.close()


def owner_in(path):
    store = Store(path)
    owner = store.bot.chats().owner_id
    store.close()
    return owner


def test_the_healthy_ones_are_saved_and_a_restore_leaves_the_other_in_place(tmp_path, monkeypatch):
    home, folder = tmp_path / "home", str(tmp_path / "backup")
    monkeypatch.setenv("THREADLINE_HOME", str(home))
    (home / "profiles").mkdir(parents=True)
    (home / "config.toml").touch(mode=0o600)
    damaged, empty, healthy = (home / "profiles" / f"{name}.db" for name in ("damaged", "empty", "healthy"))
    damaged.write_bytes(b"not a database" * 100)
    empty.touch()
    create(healthy, 1)
    taken = CliRunner().invoke(backup, [folder])
    assert taken.exit_code == 1 and all(words in taken.output for words in ("1 database", "damaged.db", "empty.db"))

    damaged.unlink()
    create(damaged, 2)
    healthy.unlink()
    restored = CliRunner().invoke(restore, [folder])
    assert restored.exit_code == 0 and "damaged.db" in restored.output
    assert (owner_in(healthy), owner_in(damaged)) == (1, 2)
