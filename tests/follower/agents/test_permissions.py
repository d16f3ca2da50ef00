import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents.events import Diff, Option, ToolCall
from bridge.follower.agents.outgoing import permissions
from bridge.render import render


def pi(tool_input):
    return {"method": "confirm", "title": "tool", "message": json.dumps(tool_input)}


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (ToolCall("1", "Run", input={"command": ["sh", "-c", "rm a"], "call_id": "c"}), "Run\nsh -c 'rm a'"),
        (ToolCall("1", "Run", input={"cmd": "ls", "sandbox": False}), "Run\nls\nsandbox: false"),
        (ToolCall("1", "Save", input={"path": "é.txt", "content": "a\nb"}), "Save\npath: é.txt\ncontent:\na\nb"),
        (ToolCall("1", "bash", input=pi({"command": "rm a"})), "bash\nrm a"),
        (
            ToolCall("1", "edit", input=pi({"path": "a", "edits": [{"oldText": "x", "newText": "y"}]})),
            "edit\npath: a\nedits:\n--- a\n+++ a\n@@ -1 +1 @@\n-x\n+y",
        ),
        (
            ToolCall("1", "Write", input={"content": "x"}, content=(Diff("a", None, "x"),)),
            "Write\n--- /dev/null\n+++ a\n@@ -0,0 +1 @@\n+x",
        ),
        (ToolCall("1", "ls\nrm -rf ~"), "ls rm -rf ~\nls\nrm -rf ~"),
        (ToolCall("1", "Run", input={"command": "echo \u202egnp.\rsh"}), "Run\necho \\u202egnp.\\rsh"),
        (ToolCall("1", "`ls`", "execute", input={"command": "ls"}, content=("Lists",)), "execute\nls"),
        (ToolCall("1"), "The agent did not say what for."),
    ],
)
def test_a_request_shows_all_that_it_would_allow(call, shown):
    assert permissions.describe(call, ()) == shown


@given(st.text(max_size=40), st.text(st.sampled_from("<>&;`*_ab \n\u202e\x00"), max_size=200))
def test_any_command_reaches_the_chat_as_text(title, command):
    description = permissions.describe(ToolCall("1", title, input={"command": f"[{command}]"}), ())
    view = permissions.question(description, "")
    [chunk] = render(view.text, view.parse_mode)
    assert "[" + command.replace("\u202e", "\\u202e").replace("\x00", "\\x00") + "]" in chunk.visible
    assert not any(unicodedata.category(each) == "Cf" for each in chunk.visible)


def test_allowing_once_comes_first_and_a_name_that_is_cut_is_given_in_full():
    always = Option("a", "Yes, and do not ask again for commands that start with git push", "allow_always")
    options = permissions.in_order((Option("?", "Other", "new"), always, Option("y", "Yes", "allow_once")))
    assert [each.id for each in options] == ["y", "a", "?"]
    assert permissions.label(always).endswith("…") and always.name in permissions.describe(ToolCall("1"), options)
