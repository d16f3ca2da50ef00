"""Every chunk of any input passes Telegram's own parser, within every limit, and no text goes missing."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.render import render
from bridge.sandbox import formatting
from bridge.telegram.html import parse_html
from tests import oracle

pytestmark = oracle.needs_oracle

LINK = "https://a.com/" + "&" * 150
SYNTAX = [
    *("*", "**", "_", "__", "~~", "`", "```", "[", "]", "![", "](", ")", "<", ">", "&", "\\", "|", "-|-", "#", ":"),
    *("\n", "\n", "\n\n", "\r\n", " ", " ", "\t", "    ", "\n- ", "\n1. ", "\n> ", "\n# ", "\n```\n", "\n|-|-|\n"),
    *(
        "[x] ",
        "](/a/b)",
        f"]({LINK})",
        "&#0;",
        "&#xD800;",
        "a.py",
        "😀",
        "👩‍👧",
        "\u0301",
        "\0",
        "\u200b",
        "---",
        "<b>",
    ),
]
TAGS = [
    *("b", "i", "u", "s", "tg-spoiler", "code", "pre", "blockquote", "blockquote expandable", f'a href="{LINK}"'),
    *('a href="/a"', 'a href="tg://user?id=1"', 'tg-emoji emoji-id="1"', 'tg-time unix="1"', 'code class="language-c"'),
]
WORD = "Ж"
# Enough for several messages, whichever limit fills them.
MAX_SOURCE = 24_000

repeats = st.sampled_from([1, 1, 3, 60, 250])
soup = st.lists(st.sampled_from([*SYNTAX, *[WORD] * 12]), min_size=4, max_size=40).map("".join)
markup = st.recursive(
    st.sampled_from(["a", "b c ", "\n", "\n\n", "&lt;&amp;" * 9, "😀", "é" * 40]),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</>", st.sampled_from(TAGS), st.lists(inner, min_size=1, max_size=3)
    ),
    max_leaves=8,
)


def repeated(source, times):
    return source * min(times, MAX_SOURCE // len(source))


def accepted(chunks):
    """Checks each chunk, and returns all that they show."""
    for chunk in chunks:
        assert len(chunk.visible.encode("utf-16-le")) <= 2 * 4096
        assert len(chunk.params.get("entities", ())) <= 100
        if "parse_mode" in chunk.params:
            html = chunk.params["text"]
            text, entities = oracle.parse(html)
            assert text == chunk.visible
            assert formatting.as_fields(parse_html(html))["text"]
            assert sum(len(detail) + 20 for *_, detail in entities) <= 9500
            # With its Markdown signs masked, the text can go through the oracle's second stage.
            masked = re.sub(r"[*_~|`\[]", ".", html)
            assert len(oracle.parse(masked, repair=True)[1]) <= 100
    return "".join(chunk.visible for chunk in chunks)


@settings(max_examples=400)
@given(soup, repeats)
def test_markdown(source, times):
    source = repeated(f"{source}{WORD}", times)
    shown = accepted(chunks := render(source, "markdown"))
    languages = re.findall('language-([^"]*)', "".join(chunk.params["text"] for chunk in chunks))
    assert (shown + "".join(languages)).count(WORD) >= source.count(WORD)


@settings(max_examples=200)
@given(st.lists(markup, max_size=3).map("".join), repeats)
def test_html(source, times):
    source = repeated(f"{source}.", times)
    assert accepted(render(source, "html")).split() == parse_html(source).text.split()


@given(soup, repeats)
def test_plain(source, times):
    source = repeated(f"{source}.", times)
    chunks = render(source, "plain")
    assert accepted(chunks) == source == "".join(chunk.params["text"] for chunk in chunks)


@given(st.text(st.characters(exclude_categories=())), st.sampled_from(["plain", "markdown"]))
def test_any_characters(source, mode):
    assert accepted(render(f"{source}\n\n{WORD}", mode)).endswith(WORD)
