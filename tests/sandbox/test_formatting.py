import random

import pytest

from bridge.sandbox import formatting
from bridge.telegram.html import parse_html
from tests import oracle

TAGS = ["b", "i", "u", "s", "tg-spoiler", "code", "pre", "blockquote", 'a href="a.com"', 'tg-emoji emoji-id="1"']


def stored(html):
    fields = formatting.as_fields(parse_html(html))
    return fields.get("text"), [(each["type"], each["offset"], each["length"]) for each in fields.get("entities", ())]


@pytest.mark.parametrize(
    ("html", "text", "entities"),
    [
        ("😀<b>x😀</b>", "😀x😀", [("bold", 2, 3)]),
        ("<pre>a\tb\x01c\r\nd</pre>", "a b c\nd", [("pre", 0, 7)]),
        ("a\u2028\u202e\u030a\u0333\u033f<b>b</b>", "ab", [("bold", 1, 1)]),
        (" \n a <b>b \n</b> ", "a b", [("bold", 2, 1)]),
        ("\n<pre>  a</pre>", "  a", [("pre", 0, 3)]),
        ("<b> \xa0\u200b\u2800\n</b>", None, []),
        ("<code>a<b>b</b></code>", "ab", [("code", 0, 2)]),
        ("<b>a<code>b</code>c</b>", "abc", [("bold", 0, 1), ("code", 1, 1), ("bold", 2, 1)]),
        ('<a href="a.com"><code>a</code></a>', "a", [("code", 0, 1)]),
        ('<a href="a.com">a<code>b</code></a>', "ab", [("text_link", 0, 2)]),
        ('<a href="/srv/a">a</a>', "a", []),
        ("<blockquote>a<blockquote>b</blockquote></blockquote>", "ab", [("blockquote", 0, 2)]),
        ("<blockquote>a<pre>b</pre></blockquote>", "ab", [("blockquote", 0, 2), ("pre", 1, 1)]),
        ("<b>a</b><b>b</b>", "ab", [("bold", 0, 2)]),
        ("<b>a<i>b</i>c</b>", "abc", [("bold", 0, 1), ("bold", 1, 2), ("italic", 1, 1)]),
        (
            "main.py /cmd <code>a.md</code>",
            "main.py /cmd a.md",
            [("url", 0, 7), ("bot_command", 8, 4), ("code", 13, 4)],
        ),
    ],
)
def test_mends_as_telegram_does(html, text, entities):
    assert stored(html) == (text, entities)


@pytest.mark.parametrize(
    ("html", "details"),
    [
        ('<a href="README.md">x</a>', {"url": "http://readme.md/"}),
        ("<a>a.com/B</a>", {"url": "http://a.com/B"}),
        ('<a href="tg://user?id=42">x</a>', {"user": {"id": 42, "is_bot": False, "first_name": "User"}}),
        ('<pre><code class="language-py">x</code></pre>', {"language": "py"}),
        ('<pre><code class="language-py">x</code>\n</pre>.', {}),
        ('<code class="language-py">x</code>', {}),
        ('<tg-time unix="5">x</tg-time>', {"unix_time": 5}),
    ],
)
def test_entities_carry_the_bot_apis_fields(html, details):
    [entity] = formatting.as_fields(parse_html(html))["entities"]
    assert {key: entity[key] for key in entity.keys() - {"type", "offset", "length"}} == details


def test_formatting_past_the_hundredth_piece_is_lost():
    text, entities = stored("<b>a<i>b</i>c</b> " * 40)
    assert (text, len(entities)) == (" ".join(["abc"] * 40), 100)


def test_too_much_link_is_refused():
    with pytest.raises(Exception, match="ENTITIES_TOO_LONG"):
        stored(f'<a href="https://a.com/{"x" * 500}">a</a> ' * 20)


def markup(rng, depth=0):
    if depth > 3 or rng.random() < 0.3:
        return rng.choice(["a", "b c", "😀", "d\te", "f\r\ng"])
    tag = rng.choice(TAGS)
    return f"<{tag}>{''.join(markup(rng, depth + 1) for _ in range(rng.randint(1, 3)))}</>"


@oracle.needs_oracle
def test_agrees_with_telegram_on_nesting():
    rng = random.Random(3)
    for _ in range(2000):
        html = markup(rng) + markup(rng)
        (text, entities), (expected_text, expected) = stored(html), oracle.parse(html, repair=True)
        assert (text, sorted(entities)) == (expected_text, sorted(entity[:3] for entity in expected)), html
