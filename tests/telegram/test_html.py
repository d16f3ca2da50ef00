import random

import pytest

from bridge.telegram.html import MarkupError, checked_url, parse_html
from tests import oracle

TAGS = [
    *("b", "B", "strong", "i", "em", "u", "ins", "s", "strike", "del", "tg-spoiler", "span", "blockquote"),
    *("a", "a", "code", "code", "pre", "pre", "tg-emoji", "tg-time"),
]
ATTRIBUTES = [
    *("", "", "", " ", " x", " x = y", " HREF='a.com'", " href", ' href=""', " href=A.com", ' href="/rel"'),
    *(' href="https://a.com/?x=1&amp;y"', ' href="tg://user?id=42"', ' class="tg-spoiler"', " class=tg-spoiler"),
    *(' class="language-py"', ' class="language-"', " expandable", ' expandable="false"', ' emoji-id="5"'),
    *(' emoji-id="05"', ' emoji-id="9999999999999999999"', ' unix="7"', ' unix="0"', " unix=7 format=r", " format=q"),
]
WORDS = [
    *("x", " ", "\n", "é", "😀", "a.com", ">", "&", "&lt;", "&gt", "&amp;", "&quot;", "&nbsp;", "&LT;", "&ltx"),
    *("&#65;", "&#x41", "&#X41;", "&#0;", "&#;", "&#0000065;", "&#00000065;", "&#x10FFFF;", "&#128512;"),
]
DAMAGE = [*"<>/='\" \0\t\fÉ", "</", "</>", "<br>", "<!-- -->"]
URL_PARTS = [
    *("http://", "HTTPS://", "ftp://", "tg:", "tg://", "ton://", "tonsite://", "mailto:", "user", "?id=42", "a.com"),
    *("A", "É", "localhost", "[::1]", "[x]", ":80", ":080", ":0", ":70000", "%41", "%", *"/?#@:.-_ \n\\+[|"),
]
SURROGATES = (
    "Text contains invalid Unicode characters after decoding HTML entities, check for unmatched surrogate code units"
)


def markup(rng, depth=0):
    if depth > 3 or rng.random() < 0.3:
        return rng.choice(WORDS)
    tag, inner = rng.choice(TAGS), "".join(markup(rng, depth + 1) for _ in range(rng.choice((0, 1, 1, 1, 2, 3))))
    needed = {"span": ' class="tg-spoiler"', "tg-emoji": ' emoji-id="1"'}.get(tag, "")
    return f"<{tag}{needed}{rng.choice(ATTRIBUTES)}>{inner}</{rng.choice((tag, tag, '', f'{tag} '))}>"


def damaged(rng, source):
    at = rng.randrange(len(source) + 1)
    return source[:at] + rng.choice(["", *DAMAGE]) + source[at + rng.choice((0, 1, 1000)) :]


def ours(source):
    try:
        parsed = parse_html(source)
    except MarkupError as error:
        return str(error)

    def units(end):
        return len(parsed.text[:end].encode("utf-16-le")) // 2

    return parsed.text, sorted(
        (span.kind, units(span.start), units(span.end) - units(span.start), detail(span)) for span in parsed.spans
    )


def detail(span):
    return "" if span.kind == "code" else next(iter(span.attributes.values()), "")


def telegrams(source):
    try:
        text, entities = oracle.parse(source)
    except oracle.Rejection as rejection:
        return str(rejection)
    return text, sorted(entities)


@oracle.needs_oracle
def test_agrees_with_telegram_on_markup():
    rng, accepted = random.Random(1), 0
    for _ in range(6000):
        source = markup(rng) if rng.random() < 0.4 else damaged(rng, markup(rng))
        verdict = telegrams(source)
        assert ours(source) == verdict, source
        accepted += isinstance(verdict, tuple)
    assert 2000 < accepted < 5000


@oracle.needs_oracle
def test_agrees_with_telegram_on_addresses():
    rng = random.Random(2)
    for _ in range(6000):
        source = f'<a href="{"".join(rng.choices(URL_PARTS, k=rng.randint(1, 5)))}">x</a>'
        assert ours(source) == telegrams(source), source


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a<br>b", 'Unsupported start tag "br" at byte offset 1'),
        ("é < b", 'Unsupported start tag "" at byte offset 3'),
        ("a<b", "Unclosed start tag at byte offset 1"),
        ("&#xD83D;&#xDE00;", SURROGATES),
        ('<a href="a.com/&#xD83D;">a</a>', SURROGATES),
        ("<b>x", 'Can\'t find end tag corresponding to start tag "b"'),
        ("x</b>", "Unexpected end tag at byte offset 1"),
        ("<b>x</b", "Unclosed end tag at byte offset 4"),
        ("<b><i>x</b></i>", 'Unmatched end tag at byte offset 7, expected "</i>", found "</b>"'),
        ("<span>x</span>", 'Tag "span" must have class "tg-spoiler" at byte offset 0'),
        ("<b />x", 'Empty attribute name in the tag "b" at byte offset 0'),
        ("<a href=https://example.com>x</a>", "Unexpected end of name token at byte offset 8"),
        ('<tg-emoji emoji-id="x">a</tg-emoji>', "Invalid custom emoji identifier specified"),
        ('<tg-time unix="1" format="q">a</tg-time>', "Invalid date format used"),
    ],
)
def test_rejects_in_telegrams_words(source, words):
    assert ours(source) == words


@pytest.mark.parametrize("link", ["/rel", "#a", "src/main.py", "file:///a", "ftp://a.com", "http://localhost:8000/"])
def test_knows_which_links_are_dropped(link):
    assert checked_url(link) is None
