"""Paths, regexes, globs and formulas that a model did not put in code keep every character."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents.events import Planned
from bridge.follower.agents.outgoing.card_rows import CardRows
from bridge.render import render


def shown(source):
    return "".join(chunk.visible for chunk in render(source, "markdown"))


@pytest.mark.parametrize(
    "source",
    [
        r"C:\Users\me\_build\.cache",
        r"C:\a\__pycache__\x and C:\_a_\_b and C:\a\*.txt or C:\b\*.md",
        r"C:\Program Files (x86)\_app and C:\My Documents\[old]",
        r"\\server\share\_x and \\nas\_x and \\?\C:\a and \\.\pipe\x",
        r".\_build or ..\..\_a or %APPDATA%\_x or ~\.ssh or src\.cache",
        "in C:\\dir\\\nthen make \\\nall",
        r"^\d+\.\d+$ or \(a\|b\) or foo\.bar or \w+\-\w+ or ^\[a\]",
        r"s/\./_/g and \.py$ and (\.|\,)",
        r"""find . -exec rm {} \; and echo \$HOME "a\"b" now""",
        ".*foo.* or a.*b.*c or (a*)(b*) or [a-z]*_[0-9]*",
        "*.py,*.md and *.{js,ts} and src/* or lib/*",
        "**/node_modules/** and **/*.py,**/*.md",
        "*_test.py or foo*",
        "*foo*.txt and ls */ or */*",
        "a*b*c and 2**3 + 4**5 and x**n + y**n and (a+b)**2 - (c+d)**2",
        "__init__.py _private_.py pkg/_a_/b",
        "SELECT count(*), max(*) FROM t",
        "handlers[name](event) and a[0][1](x) and [a-z](foo|bar)",
    ],
)
def test_stays_as_written(source):
    assert shown(source) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"snake\_case \*a\* \# \<b\> \$5 \[x\] a\\b done\. \`c\`", r"snake_case *a* # &lt;b&gt; $5 [x] a\b done. `c`"),
        (r"1\. not a list", "1. not a list"),
        (r"C:\\Users\\me\\\_build", r"C:\Users\me\_build"),
        ("a\\\nb", "a\nb"),
        (r"**C:\dir\** and *C:\a\_b*", r"<b>C:\dir\</b> and <i>C:\a\_b</i>"),
        (r"[log](C:\a\_b\.c) [x](a\_b)", r"log (<code>C:\a\_b\.c</code>) x (<code>a_b</code>)"),
        ("**.env** **src/** **/etc/hosts** (*a*)", "<b>.env</b> <b>src/</b> <b>/etc/hosts</b> (<i>a</i>)"),
        ("*a*/*b* _c_/_d_ un**believ**able", "<i>a</i>/<i>b</i> <i>c</i>/<i>d</i> un<b>believ</b>able"),
        ("_**both**_ **(**", "<i><b>both</b></i> <b>(</b>"),
        ("see[1](https://a.com)", 'see<a href="https://a.com">1</a>'),
    ],
)
def test_real_escapes_and_emphasis_still_work(source, expected):
    assert render(source, "markdown")[0].params["text"] == expected


@given(
    st.sampled_from(["C:", r"\\nas", "..", "%TEMP%"]),
    st.lists(st.from_regex(r"[_.$#(+!-]?[a-zé]{1,3}( [a-z])?[_)]?|__[a-z]__", fullmatch=True), min_size=1, max_size=4),
)
def test_any_windows_path_is_shown_whole(root, folders):
    source = "It is in " + "\\".join([root, *folders]) + " now."
    assert shown(source) == source


@given(st.text(r"a1\*_`[]()<|.^$&;:C", min_size=1, max_size=12))
def test_a_step_of_a_plan_is_shown_as_the_agent_wrote_it(step):
    progress = CardRows()
    progress.plan(Planned(((step, "pending"),)))
    [note] = progress.take()
    assert shown(note.text) == f"☐ {step}"
