import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.follower.review import patches
from bridge.follower.review.diff_view import COLUMNS, show_diff
from bridge.follower.review.patches import PATCH_OPTIONS, read_patch
from bridge.follower.secret_files import is_secret_file
from bridge.telegram.html import parse_html
from tests.follower.review.scratch_repository import Scratch

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/KcwggSjAgEAAoIBAQC7/JTUt9Us8cKj"


def added(path, *lines):
    body = "".join(f"+{line}\n" for line in lines)
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n{body}"


def everything(shown):
    return shown.view.text + (shown.file[1].decode() if shown.file else "")


def test_every_kind_of_change_that_git_reports_is_named(tmp_path):
    before = {"old.txt": "a\nb\nc\n", "gone": "x\n", "run": "r\n", "plan b/n.md": "1\n-- 2\n3\n", "crlf": "a\r\nb\r\n"}
    scratch = Scratch.create(tmp_path / "shop", before)
    scratch.git("mv", "old.txt", 'né "w".txt')
    (scratch.folder / "gone").unlink()
    (scratch.folder / "run").chmod(0o755)
    (scratch.folder / "link").symlink_to("run")
    scratch.write({"plan b/n.md": "1\n++ 2\n3", "logo\n.png": b"\0\1", "empty": "", "crlf": "a\r\nc\r\n"})
    scratch.git("add", "-A")

    files = {file.path: file for file in read_patch(scratch.git("diff", "--cached", *PATCH_OPTIONS)).files}

    assert {path: (file.notes, file.added, file.removed) for path, file in files.items()} == {
        'né "w".txt': (["renamed from old.txt"], 0, 0),
        "gone": (["deleted"], 0, 1),
        "run": (["now executable"], 0, 0),
        "link": (["new link"], 1, 0),
        "logo\\n.png": (["new", "binary"], 0, 0),
        "empty": (["new"], 0, 0),
        "crlf": ([], 1, 1),
        "plan b/n.md": ([], 2, 2),
    }
    numbered = [(line.sign, line.number, line.text) for line in files["plan b/n.md"].lines if line.number]
    assert numbered == [(" ", 1, "1"), ("-", 2, "-- 2"), ("-", 3, "3"), ("+", 2, "++ 2"), ("+", 3, "3")]
    assert [line.text for line in files["crlf"].lines] == ["", "a", "b", "c"]


@pytest.mark.parametrize("padding", [0, 100], ids=["chat", "page"])
def test_no_secret_leaves_and_code_stays_readable(padding):
    code = ["token = read()", 'password = "hunter2hunter2"', "url = 'pg://me:s3cr3t@db'", f"k = 'ghp_{'a1' * 12}'"]
    patch = added(".env", "PLAIN=swordfish") + added("a.py", *code, KEY_LINE, "tail0fKey==", *["# more"] * padding)
    shown = show_diff("Turn", patch + added("db.yml", "password: opensesame"))

    assert bool(shown.file) == bool(padding)
    assert "token = read()" in everything(shown)
    assert not re.search("swordfish|hunter2|s3cr3t|a1a1|MIIE|tail0f|opensesame", everything(shown))


def test_secret_files_are_known_by_name():
    assert all(map(is_secret_file, [".env", "a/.env.local", "ID_RSA", ".ssh/config", "k8s/secrets.yaml", "tls.key"]))
    assert not any(map(is_secret_file, [".env.example", "id_rsa.pub", "secrets.py", "env.ts", "keys.md", ""]))


@settings(max_examples=40)
@given(st.lists(st.text(st.sampled_from("<>&\"' /bi\u202e\x1b\r\t"), max_size=60), min_size=1, max_size=4))
def test_any_text_stays_text(lines):
    small, large = (show_diff("<i>", added("<u>.py", *lines, *["x"] * more)) for more in (0, 100))

    parse_html(small.view.text)
    assert not re.search("[\u202e\x1b\r]", everything(small) + everything(large))
    body = large.file[1].decode().partition("</style>")[2]
    assert body.count("<i>") == len(lines) + 100
    assert body.count("<b>") == 2
    assert "<u>" not in body


def test_long_lines_wrap_in_the_chat_and_changed_words_are_marked_on_the_page():
    words = "total = round(price * rate, {}) + shipping + handling"
    patch = f"diff --git a/t b/t\n@@ -7 +7 @@\n-{words.format(1)}\n+{words.format(2)}\n"

    block = re.search('diff">(.*)</code></pre>', show_diff("Turn", patch).view.text, re.DOTALL)[1]
    assert max(map(len, block.split("\n"))) <= COLUMNS
    page = show_diff("Turn", patch + added("more", *["x"] * 100)).file[1].decode()
    assert re.findall("<mark>(.*?)</mark>", page) == ["1", "2"]


def test_a_patch_past_the_limits_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(patches, "MAX_FILES", 2)
    monkeypatch.setattr(patches, "MAX_FILE_LINES", 50)
    shown = show_diff("Turn", added("a", *["x"] * 60) + added("b", "y " * 10**5) + added("c", "z"))

    assert "3 files +62" in shown.view.text
    assert "too long to show in full" in shown.view.text
    assert "and 1 more file" in shown.view.text
    assert len(shown.file[1]) < 10_000
