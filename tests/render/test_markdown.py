import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.render import render

RULE = "─" * 12


def html(source):
    [chunk] = render(source, "markdown")
    assert chunk.params["parse_mode"] == "HTML"
    return chunk.params["text"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**b** *i* __b__ _i_ ~~s~~ `c`", "<b>b</b> <i>i</i> <b>b</b> <i>i</i> <s>s</s> <code>c</code>"),
        ("**b *c***", "<b>b <i>c</i></b>"),
        ("***a** b*", "<i><b>a</b> b</i>"),
        ("**a\nb**", "<b>a\nb</b>"),
        ("**see `x` now**", "<b>see </b><code>x</code><b> now</b>"),
        ("**注意：**这个", "<b>注意：</b>这个"),
        ("`` a`b `` `*a* <b>`", "<code>a`b</code> <code>*a* &lt;b&gt;</code>"),
        (r"\*a\* \_b\_ C:\dir", r"*a* _b_ C:\dir"),
        ("&copy; &#65; &notreal; &amp;", "© A &amp;notreal; &amp;"),
        ("List<String> a < b <br> <b>x</b>", "List&lt;String&gt; a &lt; b &lt;br&gt; &lt;b&gt;x&lt;/b&gt;"),
        ("edit pkg/__init__.py", "edit <code>pkg/__init__.py</code>"),
        ("Call datetime.now in kernel.cu", "Call <code>datetime.now</code> in <code>kernel.cu</code>"),
        ("I changed NOTES.md and deploy.sh.", "I changed <code>NOTES.md</code> and <code>deploy.sh</code>."),
        ("**https://a.com/_x_/b.md**", "<b>https://a.com/_x_/b.md</b>"),
        ("\ufeff# a\r\nb\rc\u2028d", "<b>a</b>\nb\nc\nd"),
    ],
)
def test_inline(source, expected):
    assert html(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        *("snake_case_name and _private", "__init__ and __name__", "x.__custom__ and __other__()", "2*3*4 and a * b"),
        *("**open", "a ` b", "~5 or ~6", "[a] [b](", "f(**kwargs) or g(**kwargs)", "src/**/*.txt src/*/a/*/b"),
        *("#hashtag", "#", "a | b", "-1", "[ERROR]: failed", "[^1]: a note", "```", "a\n    indented"),
    ],
)
def test_stays_literal(source):
    assert html(source) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('[a](https://a.com/?x=1&y="2" "title")', '<a href="https://a.com/?x=1&amp;y=&quot;2&quot;">a</a>'),
        ("[a](https://a.com/b_(c))", '<a href="https://a.com/b_(c)">a</a>'),
        ("[`a` **b**](https://a.com)", '<a href="https://a.com">a <b>b</b></a>'),
        (
            "<https://a.com> ![](https://b.com)",
            '<a href="https://a.com">https://a.com</a> <a href="https://b.com">https://b.com</a>',
        ),
        ("[![badge](https://a.com/i)](https://b.com)", '<a href="https://b.com">badge</a>'),
        ("see [app.py](/srv/demo/app.py#L3)", "see <code>app.py</code> (<code>/srv/demo/app.py#L3</code>)"),
        ("[notes](README.md)", "notes (<code>README.md</code>)"),
        ("[`src/a`](src/a)", "<code>src/a</code>"),
        ("[app](http://localhost:8000/)", "app (<code>http://localhost:8000/</code>)"),
        ("[me](mailto:a@a.com)", "me (<code>mailto:a@a.com</code>)"),
        ("[a](<my dir/b>)", "a (<code>my dir/b</code>)"),
        ("[a][X] [x]\n\n[x]: https://a.com", '<a href="https://a.com">a</a> <a href="https://a.com">x</a>'),
        ("a\n\n[unused]: https://a.com", "a\n\n[unused]: https://a.com"),
    ],
)
def test_links(source, expected):
    assert html(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## a *b* ##\nc\n\n\n\n# C#", "<b>a <i>b</i></b>\nc\n\n<b>C#</b>"),
        ("a\n===\nb\n\n* * *", f"<b>a</b>\nb\n\n{RULE}"),
        ("Steps:\n- a\n* b\n\n3. c\n4) d", "Steps:\n• a\n• b\n\n3. c\n4) d"),
        ("- a\n  - b\n     - c\n- d", "• a\n   ◦ b\n      • c\n• d"),
        ("1. a\n  - b\n2. c\n\n    d", "1. a\n   ◦ b\n2. c\n\n   d"),
        ("- a\n\t- b", "• a\n   ◦ b"),
        ("- [ ] a\n- [x] b\n1. [X] c", "☐ a\n☑ b\n1. ☑ c"),
        ("> a\n> b\n>\n> - c\n\n> d\ne", "<blockquote>a\nb\n\n• c</blockquote>\n\n<blockquote>d</blockquote>\ne"),
        ("> a\n> > b", "<blockquote>a\n› b</blockquote>"),
        ("> ```\n> >>> a\n> ```", "<blockquote><pre>&gt;&gt;&gt; a</pre></blockquote>"),
        (">= 3\n>>> a", "&gt;= 3\n&gt;&gt;&gt; a"),
        ("a\n```c++\n\tb < c\n\n\nd\n```\ne", 'a\n<pre><code class="language-c++">    b &lt; c\n\n\nd</code></pre>\ne'),
        ("1. a\n   ```\n   b\n     c\n   ```\n2. d", "1. a\n<pre>b\n  c</pre>\n2. d"),
        ("- ```\n  a\n  ```", "•\n<pre>a</pre>"),
        ("```py\n**a**", '<pre><code class="language-py">**a**</code></pre>'),
        ("````\n```\na\n```\n````", "<pre>```\na\n```</pre>"),
        ("~~~src/a.c\nb\n~~~", "<code>src/a.c</code>\n<pre>b</pre>"),
        ("```a```", "<code>a</code>"),
        ("a\n\n    *b*\n\n    > c\n\nd", "a\n\n<pre>*b*\n\n&gt; c</pre>\n\nd"),
    ],
)
def test_blocks(source, expected):
    assert html(source) == expected


def test_a_narrow_table_is_a_grid():
    source = "Sizes:\n| Name | n |\n|---|--:|\n| **日本** | 100 |\n| `a|b` | 2 | x |\nafter"
    assert html(source) == "Sizes:\n<pre>Name    n\n────  ───  ─\n日本  100\na|b     2  x</pre>\nafter"


def test_a_wide_table_is_a_record_for_each_row():
    source = f"Name | Use\n-|-\na | {'word ' * 9}\nb \\| c | [d](https://a.com)"
    assert html(source) == (
        f'<b>Name: a</b>\nUse: {" ".join(["word"] * 9)}\n\n<b>Name: b | c</b>\nUse: <a href="https://a.com">d</a>'
    )


def test_a_heading_over_an_empty_column_is_kept():
    assert html(f"| a | b |\n|-|-|\n| {'c' * 40} | |") == f"<b>a | b</b>\n{'c' * 40} | "


@pytest.mark.parametrize("piece", [">", "> ", "- ", "[", "![", "*a ", "[a](", "_*"])
def test_depth_never_exhausts_the_stack(piece):
    assert "".join(chunk.visible for chunk in render(piece * 3000 + "end", "markdown")).endswith("end")


def test_a_much_cited_address_cannot_swell_the_answer():
    chunks = render(f"[a]: https://a.com/{'b' * 3000}\n\n" + "[a] " * 5000, "markdown")
    assert sum(len(chunk.params["text"]) for chunk in chunks) < 400_000


def test_a_document_leaves_nothing_for_the_next():
    assert html("[a]\n\n[a]: https://a.com") == '<a href="https://a.com">a</a>'
    assert html("[a]") == "[a]"


def test_threads_do_not_share_references():
    def link(number):
        return html("[a]\n\n" * 20 + f"[a]: https://a.com/{number}").count(f'"https://a.com/{number}"')

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(link, range(200))) == {20}


def test_the_parser_is_imported_only_for_markdown():
    script = "import sys, bridge.render as r; r.render('a', 'plain'); r.render('a', 'html'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "bridge.render" in modules and "markdown" not in modules
