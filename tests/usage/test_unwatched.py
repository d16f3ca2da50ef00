"""A log leaves out side calls, so only a follower's second source can show that a session's total is whole."""

from tests.usage.machine import claude_line, row

REMARK = "no follower watched the whole session"


def follow(machine, session, *, has_second_source=True):
    machine.record({"source": "claude", "session": session})
    if has_second_source:
        machine.database.run(
            "INSERT INTO unlogged (seat_id, run, day, follower, source, session)"
            " VALUES (1, ?1, ?2, 'ci', 'claude', ?1)",
            *(session, "2026-12-10"),
        )


def test_a_session_with_no_follower_is_marked_and_a_ledger_is_not(machine):
    machine.ledger(row())
    machine.claude("one", claude_line("a"))
    shown = machine.run("--by", "source").stdout
    assert [line.split()[0] for line in shown.splitlines() if "≥" in line] == ["claude", "Total"] and REMARK in shown
    assert machine.groups("source", figure="unwatched_calls") == {"claude": 1, "lingtai": 0}


def test_a_watched_session_is_whole_until_it_grows_elsewhere(machine):
    machine.claude("one", claude_line("a"))
    follow(machine, "one")
    shown = machine.run().stdout
    assert "≥" not in shown and REMARK not in shown
    machine.claude("one", claude_line("b"), mode="a")
    assert machine.totals()["unwatched_calls"] == 2


def test_a_follower_that_only_read_the_log_does_not_make_it_whole(machine):
    machine.claude("one", claude_line("a"))
    follow(machine, "one", has_second_source=False)
    assert REMARK in machine.run().stdout
