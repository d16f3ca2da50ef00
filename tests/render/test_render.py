import pytest

from bridge.render import render, without_formatting
from bridge.render.names import ENDINGS
from routing.calls import ApiCall
from routing.failures import Reason, Refusal
from tests import oracle

MODES = ["plain", "html", "markdown"]


def visible(source, mode):
    return [chunk.visible for chunk in render(source, mode)]


def texts(source, mode):
    return [chunk.params["text"] for chunk in render(source, mode)]


@pytest.mark.parametrize("mode", MODES)
def test_the_halves_of_an_emoji_are_rejoined_and_a_stray_one_is_replaced(mode):
    assert visible("a\ud83d\ude00 b\ud83d", mode) == ["a😀 b\ufffd"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("blank", ["", " \n\t", "\u200b\u2800\xa0\x01"])
def test_blank_text_is_invalid(blank, mode):
    with pytest.raises(Refusal, match="empty") as caught:
        render(blank, mode)
    assert caught.value.reason is Reason.INVALID_VIEW


@pytest.mark.parametrize(
    ("source", "reason"), [("<b> </b>", "empty"), ("a" * 5000 + "<br>", '"br" at byte offset 5000')]
)
def test_html_that_telegram_would_reject_is_invalid(source, reason):
    with pytest.raises(Refusal, match=reason):
        render(source, "html")


def test_html_that_fits_goes_as_written():
    source = "<STRONG>a</> &#65; <span class=tg-spoiler>b</span>"
    assert [chunk.params for chunk in render(source, "html")] == [{"text": source, "parse_mode": "HTML"}]


def test_html_over_the_raw_limit_is_written_anew():
    assert texts("<b></b>" * 5000 + "<em>a</em>", "html") == ["<i>a</i>"]


def test_cut_html_is_balanced():
    first, second = texts(f"<blockquote expandable><b>{'a' * 4096}b</b></blockquote>", "html")
    assert first.endswith("a</b></blockquote>") and second == "<blockquote expandable><b>b</b></blockquote>"


def test_equal_custom_emoji_stay_apart():
    emoji = '<tg-emoji emoji-id="1">👍</tg-emoji>'
    assert texts(emoji * 150, "html") == [emoji * 100, emoji * 50]


@pytest.mark.parametrize(("mode", "link"), [("html", '<a href="{}">a</a>'), ("markdown", "[a]({})")])
def test_an_address_too_long_to_link_is_shown(mode, link):
    address = "https://a.com/" + "b" * 20_000
    assert "".join(visible(link.format(address), mode)) == f"a ({address})"


def test_plain_text_is_untouched():
    assert [chunk.params for chunk in render("**a** <b>\t&amp;", "plain")] == [{"text": "**a** <b>\t&amp;"}]


def test_plain_file_names_are_code_and_addresses_are_not():
    [chunk] = render("😀 NOTES.md, ./bin/deploy.sh. https://a.com/b.py docs.rs/a me@a.pl a.com", "plain")
    assert chunk.params["entities"] == [
        {"type": "code", "offset": 3, "length": 8},
        {"type": "code", "offset": 13, "length": 15},
    ]


@oracle.needs_oracle
def test_every_guarded_ending_is_one_that_telegram_links():
    assert [ending for ending in ENDINGS.split("|") if not oracle.detect(f"a.{ending}")] == []


@pytest.mark.parametrize("mode", MODES)
class TestCuts:
    def test_a_full_message_is_not_cut(self, mode):
        assert visible("a" * 4096, mode) == ["a" * 4096]
        assert visible("😀" * 2049, mode) == ["😀" * 2048, "😀"]

    def test_between_paragraphs(self, mode):
        short, long = "a b\n" * 200 + "\n", "c d\n" * 900 + "e"
        assert visible(short + long, mode) == [short, long]

    def test_between_lines_and_then_words(self, mode):
        assert all(part.endswith("c\n") for part in visible("a b c\n" * 2000, mode)[:-1])
        assert all(part.endswith(" ") for part in visible("abcdef " * 2000, mode)[:-1])

    @pytest.mark.parametrize("sign", ["👨‍👩‍👧‍👦", "👍🏽", "🇫🇷", "1️⃣", "e\u0301", "क्षि", "\u1112\u1161\u11ab", "🏴󠁧󠁢󠁳󠁣󠁴󠁿"])
    def test_never_inside_a_sign(self, mode, sign):
        for lead in range(4082, 4097):
            parts = visible("a" * lead + sign * 9, mode)
            assert {part.lstrip("a").replace(sign, "") for part in parts} == {""}

    def test_no_message_is_blank(self, mode):
        assert [part.strip() for part in visible("a" + " " * 20_000 + "b", mode)] == ["a", "b"]


def test_a_cut_code_block_reopens_with_its_language():
    code = "\n".join(f"    line({number})" for number in range(900))
    chunks = render(f"```python\n{code}\n```", "markdown")
    assert len(chunks) > 2 and "".join(chunk.visible for chunk in chunks) == code
    assert all(chunk.params["text"].startswith('<pre><code class="language-python">    line') for chunk in chunks)


def test_a_code_block_that_fits_stays_whole_under_its_heading():
    code = "a\n\n" * 1000 + "b"
    assert visible(f"{'c' * 2500}\n\n# Title\n\n```\n{code}\n```", "markdown") == [
        "c" * 2500 + "\n\n",
        f"Title\n\n{code}",
    ]


def test_styles_are_counted_as_telegram_splits_them():
    assert [part.count("abc") for part in visible("<b>a<i>b</i>c</b> " * 40, "html")] == [33, 7]


@pytest.mark.parametrize(
    ("params", "plain"),
    [
        ({"text": "<b>a</b> &lt;", "parse_mode": "HTML"}, {"text": "a <"}),
        ({"caption": "a.md", "caption_entities": [{}], "chat_id": 1}, {"caption": "a.md", "chat_id": 1}),
        (
            {"text": '<a href="https://a.com/b">a</a>.', "parse_mode": "HTML"},
            {"text": "a (https://a.com/b)."},
        ),
        (
            {"caption": f'<a href="https://a.com/b">{"a" * 1024}</a>', "parse_mode": "HTML"},
            {"caption": "a" * 1024},
        ),
    ],
)
def test_without_formatting(params, plain):
    assert without_formatting(ApiCall("sendMessage", params)).params == plain
