import json
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.follower.agents.events import Diff, Option, PermissionAsked, ToolCall
from bridge.follower.agents.outgoing import permissions
from bridge.follower.agents.outgoing.edits import show_edit
from bridge.follower.agents.outgoing.shell_lines import NARROW, broken_at_operators
from bridge.render import render
from bridge.telegram.html import parse_html

FOLDER = Path("/no/such/shop")
LONG = "x" * NARROW


def pi(tool_input):
    return {"method": "confirm", "title": "tool", "message": json.dumps(tool_input)}


def view_of(call, options=(), **more):
    return permissions.question(permissions.describe(PermissionAsked("1", call, options, **more), FOLDER, str), "")


def body_of(call, **more):
    """What a phone shows between our first line and our last."""
    [chunk] = render(view_of(call, **more).text, "html")
    return "\n".join(chunk.visible.split("\n")[1:-1])


def plan(markdown):
    return ToolCall("1", kind="switch_mode", input={"plan": markdown}, content=(markdown,))


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (ToolCall("1", "Run", input={"command": ["sh", "-c", "rm a"], "call_id": "c"}), "Run\n$ sh -c 'rm a'"),
        (
            ToolCall("1", "Run", input={"cmd": "ls", "sandbox": False, "cwd": "/"}),
            "Run\n$ ls\n· sandbox: false\n· cwd: /",
        ),
        (ToolCall("1", "Save", input={"path": "é.txt", "content": "a\nb"}), "Save\n· path: é.txt\n· content:\na\nb"),
        (ToolCall("1", "bash", input=pi({"command": "rm a"})), "bash\n$ rm a"),
        (
            ToolCall("1", "edit", input=pi({"path": "a", "edits": [{"oldText": "x", "newText": "y"}]})),
            "edit\n📄 a, line unknown\n- x\n+ y",
        ),
        (
            ToolCall("1", "Write", input={"content": "x"}, content=(Diff(f"{FOLDER}/a", None, "x"),)),
            "Write\n📄 a, the whole file\n+1 x",
        ),
        (ToolCall("1", "ls\nrm -rf ~"), "ls rm -rf ~\n· ls\nrm -rf ~"),
        (ToolCall("1", "Run", input={"command": "echo \u202egnp.\rsh"}), "Run\n$ echo \\u202egnp.\\rsh"),
        (ToolCall("1", input={"command": "echo a↵\nrm b"}), "$ echo a\\u21b5↵\nrm b"),
        (ToolCall("1", "`ls`", input={"command": "ls", "description": "To look"}, content=("Lists",)), "To look\n$ ls"),
        (ToolCall("1"), "The agent did not say what for."),
        (
            plan("# Steps\n\n1. Read [the **docs**](https://example.com/a)"),
            "Steps\n\n1. Read the docs (https://example.com/a)",
        ),
        (plan('[Tidy](https://example.com "and delete prod")'), '[Tidy](https://example.com "and delete prod")'),
    ],
)
def test_a_request_shows_all_that_it_would_allow(call, shown):
    assert body_of(call) == shown


@given(st.text(max_size=40), st.text(st.sampled_from("<>&;`*_ab \n\u202e\x00"), max_size=200))
def test_any_command_reaches_the_chat_as_text(title, command):
    shown = body_of(ToolCall("1", title, input={"command": f"[{command}]"}))
    spelled_out = command.replace("\u202e", "\\u202e").replace("\x00", "\\x00").replace("\n", "↵")
    assert "".join(f"[{spelled_out}]".split()) in "".join(shown.split())
    assert not any(unicodedata.category(each) == "Cf" for each in shown)


MARKDOWN = [
    "\n",
    "\n\n",
    "> ",
    "```",
    "`",
    "**",
    "[",
    "](https://a.example)",
    "</blockquote>",
    "&#x202e;",
    "| Ω |",
    "Ω",
]


@given(st.lists(st.sampled_from(MARKDOWN), max_size=12).map("".join))
def test_a_plan_loses_no_words_and_never_leaves_its_quote(markdown):
    parsed = parse_html(view_of(plan(markdown)).text)
    quotes = [parsed.text[span.start : span.end] for span in parsed.spans if span.kind == "blockquote"]
    languages = "".join(span.attributes.get("language", "") for span in parsed.spans)
    assert len(quotes) <= 1 and "".join([*quotes, languages]).count("Ω") >= markdown.count("Ω")
    assert "\u202e" not in parsed.text


@pytest.mark.parametrize(
    "pieces",
    [
        ["cd app &&", "make 2>&1 |", "tail -3 ||", "echo 'a && b';", 'echo "$(date) | \\" ; c" &', "ls >| out"],
        ["cd app &&", "cat <<EOF && ls\na && b\nEOF"],
        ["true;", 'echo "$(echo "a; b")" && ls'],
        ["true;", "find . -exec rm {} \\; # a && b"],
        ["true;", "case $a in a|b) ls;; esac"],
    ],
)
def test_a_command_is_broken_only_where_a_shell_would_not_mind(pieces):
    pieces = [f"{LONG} {pieces[0]}", *pieces[1:]]
    assert broken_at_operators(" ".join(pieces)) == pieces


SHELL = [" a", " a", " ", ";", " && ", " | ", "&", "'", '"', "\\", "\n", "$", "(", ")", "`", "#", ">", "<<", "${a", "}"]


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is the judge")
@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(SHELL), max_size=8).map("".join))
def test_bash_reads_a_broken_command_as_it_reads_the_whole(tmp_path_factory, ending):
    script = tmp_path_factory.getbasetemp() / "command.sh"

    def as_read(command):
        """`--pretty-print` only parses."""
        script.write_text(f"f() {{ {command}\n}}\n")
        done = subprocess.run(["bash", "--pretty-print", script], capture_output=True)
        return None if done.returncode else b" ".join(done.stdout.replace(b";", b" ").split())

    command = f": {LONG} && :{ending}"
    assert as_read(command) in (None, as_read("\n".join(broken_at_operators(command))))


def test_an_edit_has_its_real_line_numbers_and_context_or_none(tmp_path):
    (tmp_path / "tax.py").write_text("".join(f"rate_{n} = {n % 290}\n" for n in range(1, 301)))
    edit = show_edit(Diff("tax.py", "_282 = 2", "_282 = 9\nmore = 2"), tmp_path)
    assert edit.place == "line 282"
    assert edit.lines.split("\n")[2:7] == [
        *(" 281 rate_281 = 281", "-282 rate_282 = 282", "+282 rate_282 = 9", "+283 more = 282", " 284 rate_283 = 283")
    ]
    twice = Diff("tax.py", "= 7\n", "= 8\n")
    assert show_edit(twice, tmp_path).place == "line unknown"
    everywhere = show_edit(twice, tmp_path, replaces_all=True).lines
    assert "+  7 rate_7 = 8" in everywhere and "+297 rate_297 = 8" in everywhere
    overwritten = show_edit(Diff("tax.py", None, "new\n"), tmp_path)
    assert overwritten.place == "the whole file is replaced" and "-300 rate_300 = 10" in overwritten.lines


def shown_in(folder, diff):
    return permissions.describe(PermissionAsked("1", ToolCall("1", content=(diff,)), ()), folder, str).text


SETTINGS = "DB=hunter2\nPORT=80 # or hunter3\n"


@pytest.mark.parametrize("path", [".env", ".aws/config", "../outside", "link"])
@pytest.mark.parametrize(("old", "new"), [("PORT=80", "PORT=81"), (None, "PORT=81\n")])
def test_nothing_is_quoted_from_a_hidden_file_or_one_outside_the_folder(tmp_path, path, old, new):
    (folder := tmp_path / "shop").joinpath(".aws").mkdir(parents=True)
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / path).write_text(SETTINGS)
    shown = shown_in(folder, Diff(path, old, new))
    assert "hunter" not in shown and "PORT=81" in shown and ("line 2" if old else "is replaced") in shown


def test_secrets_around_an_edit_are_hidden_but_never_what_is_written(tmp_path):
    (tmp_path / "app.py").write_text(before := "password = 'hunter2'\nport = 80\n")
    for old, new in (("port = 80", "token = 'new'"), (None, "token = 'new'\n")):
        shown = shown_in(tmp_path, Diff("app.py", old, new))
        assert "hunter2" not in shown and "password = " in shown and "token = 'new'" in shown
    assert "hunter2" not in shown_in(tmp_path, Diff("app.py", before, before.replace("80", "81")))
    assert "hunter2" not in shown_in(tmp_path, Diff(".env", SETTINGS, SETTINGS.replace("80 # or hunter3", "81")))


def test_an_edit_names_the_file_that_is_really_written_and_says_that_one_is_lost(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (tmp_path / "photo").write_bytes(b"\xff")
    (folder / "notes.txt").symlink_to(tmp_path / "photo")
    assert shown_in(folder, Diff("notes.txt", None, "x")) == f"{tmp_path}/photo, the whole file is replaced\n+1 x"


def test_a_huge_change_is_shown_as_one_replacement():
    old = [f"line {number}\n" for number in range(6000)]
    new = [line.upper() if 100 <= number <= 5900 and number % 2 == 0 else line for number, line in enumerate(old)]
    signs = "".join(line[0] for line in show_edit(Diff("a", "".join(old), "".join(new)), FOLDER).lines.split("\n"))
    assert signs == " " * 3 + "-" * 5801 + "+" * 5801 + " " * 3


def test_allowing_once_comes_first_and_a_name_that_is_cut_is_given_in_full():
    always = Option("a", "Yes, and do not ask again for commands that start with git push", "allow_always")
    options = permissions.in_order((Option("?", "Other", "new"), always, Option("y", "Yes", "allow_once")))
    assert [each.id for each in options] == ["y", "a", "?"]
    assert permissions.label(always).endswith("…") and always.name in body_of(ToolCall("1"), options=options)
