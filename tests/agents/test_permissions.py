from concurrent.futures import Future

import pytest

from bridge.agents.events import Option, PermissionAsked
from bridge.agents.permissions import refuse


def request(title="Run", tool_input=None, kinds=()):
    return PermissionAsked(title, tool_input, tuple(Option(kind, kind, kind) for kind in kinds), Future())


def test_with_no_way_to_reject_once_no_option_is_picked():
    asked = request(kinds=("allow_once", "allow_always", "reject_always"))
    refuse(asked)
    assert asked.decision.result(0) is None


@pytest.mark.parametrize(
    ("title", "tool_input", "shown"),
    [
        ("`ls *`", {"command": "ls *"}, "`ls *`"),
        ("Run", {"command": ["sh", "-c", "rm a"]}, "Run\nsh -c 'rm a'"),
        ("", {"path": "é.txt"}, '{"path": "é.txt"}'),
        ("", None, "(it did not say what for)"),
        ("x" * 5000, None, "x" * 1000 + "…"),
    ],
    ids=["titled", "words", "other", "nothing", "long"],
)
def test_the_report_shows_what_was_asked_as_plain_text(title, tool_input, shown):
    report = refuse(request(title, tool_input))
    assert (report.text.partition("\n\n")[2], report.parse_mode) == (shown, "plain")
