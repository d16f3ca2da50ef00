"""One damaged file in the home is named, and stops nothing else."""

import json
import sys

from bridge.election import election
from bridge.election.leader_record import leader_record_path
from bridge.sandbox.rig import UNPACED, eventually
from tests.support import error_line, follower_row

AGENT = ("--", sys.executable, "-m", "bridge.sandbox.scripted_agent")


def test_the_other_detached_followers_start_and_each_damaged_record_is_named(rig, tmp_path):
    assert rig.run("follower", "--detach", "--name", "sound", *AGENT).returncode == 0
    assert rig.run("launcher", "--stop").returncode == 0
    folder = rig.home.folder("detached")
    record = (folder / "default+sound.json").read_bytes()
    damage = {"cut": record[:50], "empty": b"", "other": b"{}", "binary": b'["\xff"]'}
    for name, content in damage.items():
        (folder / f"default+{name}.json").write_bytes(content)
    (folder / "default+folder.json").mkdir()
    for name, launch in {"moved": {"folder": str(tmp_path / "gone")}, "nul": {"arguments": ["\0"]}}.items():
        (folder / f"default+{name}.json").write_text(json.dumps(["default", name, json.loads(record)[2] | launch]))

    boot = rig.run("service", "run", "followers")
    assert boot.returncode == 0
    eventually(lambda: follower_row(rig, "sound")["live"], 30)
    log = rig.run("logs", "--launcher").stdout
    assert "moved could not be started" in log and "nul could not be started" in log
    listing = rig.run("followers", "list")
    assert "sound" in listing.stdout
    for output in (boot.stderr, listing.stderr, rig.run("doctor").stdout):
        assert all(f"default+{name}.json" in output for name in (*damage, "folder"))
        assert "delete the file" in output
    assert rig.run("backup", str(tmp_path / "backup")).returncode == 0


def test_a_damaged_database_stops_its_own_profile_only(make_rig, telegram):
    rig = make_rig()
    rig.configure("another", telegram.add_bot("another_bot"), **UNPACED)
    (rig.home.folder("profiles") / "another.db").write_bytes(b"not a database" * 100)
    rig.start_leader()
    rig.pair()
    problems = {each["name"]: each["problem"] for each in rig.inspect()["profiles"]}
    assert problems["default"] is None and "another.db" in problems["another"]


def test_a_damaged_service_record_is_named_and_a_damaged_notice_is_replaced(make_rig):
    rig = make_rig()
    election.service_record(rig.home).write_text('{"environ')
    assert "service.json is damaged; run `threadline service install`" in error_line(rig.run("send", "hello"))
    assert "service.json is damaged" in rig.run("doctor").stdout
    leader_record_path(rig.home).write_text("{}")
    rig.start_leader()
    assert rig.leader
