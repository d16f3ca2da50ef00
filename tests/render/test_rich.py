"""Answers as rich messages: when they are, what they hold, and that their HTML form says the same."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bridge.protocol.parts import HTML_FORM, as_html, file_parts, post_parts, replying, silent, view_parts
from bridge.render.folds import CUT_NOTE
from bridge.render.rich import FOLD_TITLE
from bridge.sandbox.rich_blocks import checked_blocks, text_of_blocks
from bridge.telegram.html import parse_html
from routing.attachments import nodes_in
from routing.calls import Upload
from tests.render.test_properties import SYNTAX

TABLE = "| Case | Time |\n|:-:|--:|\n| cold | 4 s |"
KEYBOARD = {"inline_keyboard": [[{"text": "Undo", "callback_data": "undo"}]]}


def answer(text, folded=""):
    return post_parts(text, "markdown", None, folded)


def as_aiogram_reads(blocks):
    return pytest.importorskip("aiogram.types").InputRichMessage.model_validate({"blocks": blocks})


def blocks_of(text):
    """A fold makes any answer rich."""
    [part] = answer(text, "fold")
    return part.params["rich_message"]["blocks"][:-1]


def paragraph(text):
    return {"type": "paragraph", "text": text}


def bullets(*items):
    return {"type": "list", "items": [{"blocks": list(blocks)} for blocks in items]}


def shown(part):
    """Its visible text, once the sandbox has found it within every limit."""
    if part.method == "sendRichMessage":
        return text_of_blocks(checked_blocks(part.params["rich_message"]["blocks"], is_draft=False))
    parsed = parse_html(part.params["text"])
    assert len(parsed.text) <= 4096 and len(parsed.spans) <= 100
    return parsed.text


def in_html(parts):
    return [each for part in parts for each in (as_html(part) if HTML_FORM in part.params else [part])]


def rings(parts):
    return [not part.params.get("disable_notification") for part in parts]


@pytest.mark.parametrize(
    ("parts", "methods"),
    [
        (lambda: answer("# Done\n- **all** pass"), ["sendMessage"]),
        (lambda: answer("Done", " \n"), ["sendMessage"]),
        (lambda: answer("```\n```", "fold"), ["sendMessage"]),
        (lambda: answer(TABLE), ["sendRichMessage"]),
        (lambda: answer("word " * 2000), ["sendRichMessage"]),
        (lambda: answer("Done", "fold"), ["sendRichMessage"]),
        (lambda: answer("- a\n" * 1100), ["sendMessage"] * 2),
        (lambda: post_parts(TABLE, "plain", None, "fold"), ["sendMessage"]),
        (lambda: view_parts(TABLE, "markdown"), ["sendMessage"]),
        (lambda: file_parts(TABLE, "markdown", Upload("a", "a", 1), folded="fold"), ["sendDocument"]),
        (lambda: file_parts("word " * 2000, "markdown", Upload("a", "a", 1)), ["sendRichMessage", "sendDocument"]),
    ],
)
def test_a_post_is_rich_only_where_that_gains_and_it_rings_once(parts, methods):
    assert [part.method for part in parts()] == methods
    assert rings(parts()) == [True] + [False] * (len(methods) - 1)


def test_each_kind_of_block_keeps_its_structure():
    source = (
        "## A *b*\n3. one\n   - [x] two\n\n   more\n4. four\n- other\n\n> q\n>> r\n\n> s\n\n---\n```py a.py\nx < 1\n```"
    )
    done = {"type": "list", "items": [{"blocks": [paragraph("two")], "has_checkbox": True, "is_checked": True}]}
    assert blocks_of(source) == [
        {"type": "heading", "size": 2, "text": ["A ", {"type": "italic", "text": "b"}]},
        {
            "type": "list",
            "items": [
                {"blocks": [paragraph("one"), done, paragraph("more")], "type": "1", "value": 3},
                {"blocks": [paragraph("four")], "type": "1", "value": 4},
            ],
        },
        bullets([paragraph("other")]),
        {"type": "blockquote", "blocks": [paragraph("q"), {"type": "blockquote", "blocks": [paragraph("r")]}]},
        {"type": "blockquote", "blocks": [paragraph("s")]},
        {"type": "divider"},
        paragraph({"type": "code", "text": "a.py"}),
        {"type": "pre", "language": "py", "text": "x < 1"},
    ]
    as_aiogram_reads(blocks_of(source))


def test_a_table_keeps_its_heading_its_alignment_and_every_cell():
    [table] = blocks_of(TABLE + "\n| a.py | | extra |")
    assert [[cell.get("text") for cell in row] for row in table["cells"]] == [
        ["Case", "Time", None],
        ["cold", "4 s", None],
        [{"type": "code", "text": "a.py"}, None, "extra"],
    ]
    assert [(cell["align"], cell["is_header"]) for cell in table["cells"][0]] == [
        (side, True) for side in ("center", "right", "left")
    ]


def test_text_stays_literal_and_only_addresses_are_linked():
    [part] = answer("$a$ <T> ==b== NOTES.md `http://a.com` (https://b.com/x_(y)). [c](https://c.com/?a&b)", "fold")
    assert shown(part).startswith("$a$ <T> ==b== NOTES.md http://a.com (https://b.com/x_(y)). c\n")
    assert part.params["rich_message"]["skip_entity_detection"]
    links = [node["url"] for node in nodes_in(part.params["rich_message"]) if "url" in node]
    assert links == ["https://b.com/x_(y)", "https://c.com/?a&b"]


@pytest.mark.parametrize(("text", "is_skipped"), [("Send /new.", False), ("`/new` in /srv/app and/or", True)])
def test_a_command_stays_tappable(text, is_skipped):
    assert answer(text, "fold")[0].params["rich_message"]["skip_entity_detection"] == is_skipped


def test_a_fold_is_a_closed_block_or_an_expandable_quote_after_the_text():
    [part] = answer("Done", "I *read* it")
    fold = paragraph(["I ", {"type": "italic", "text": "read"}, " it"])
    assert part.params["rich_message"]["blocks"][1] == {"type": "details", "summary": FOLD_TITLE, "blocks": [fold]}
    assert as_html(part)[0].params["text"] == "Done\n\n<blockquote expandable>I <i>read</i> it</blockquote>"


@pytest.mark.parametrize("piece", ["word ", "*a* b ", "- a\n", "😀", "[a](https://a.com/" + "b" * 900 + ") c"])
def test_a_fold_that_is_too_long_takes_one_silent_message_and_says_so(piece):
    rich = answer("Done", piece * (300_000 // len(piece)))
    for parts in (rich, in_html(rich)):
        assert rings(parts) in ([True], [True, False])
        assert shown(parts[0]).startswith("Done") and shown(parts[-1]).endswith(CUT_NOTE)


def test_the_html_form_replies_rings_and_ends_as_the_rich_message_would():
    [rich] = replying(post_parts("word " * 2000, "markdown", KEYBOARD), 5)
    parts = as_html(rich)
    assert rings(parts) == [True, False, False] and not any(rings(as_html(*silent([rich]))))
    assert ["reply_parameters" in part.params for part in parts] == [True, False, False]
    assert [part.params.get("reply_markup") for part in parts] == [None, None, KEYBOARD]


def numbered(template, count):
    return "".join(template.replace("@", f"w{number}w") for number in range(count))


@pytest.mark.parametrize(
    "source",
    [
        numbered("@ 😀😀😀😀 ", 5000),
        "```py\n" + numbered("print(@)\n", 5000) + "```",
        numbered("## @\n\n" + "text " * 30 + "\n\n", 600),
        numbered("> 1. @ and a few more words to fill the line\n", 900),
        "a|b\n-|-\n" + numbered("@|short but filling cell\n", 1200),
        "a|b\n-|-\n" + numbered("@|" + "long " * 40 + "\n", 600),
        "a|b\n-|-\nx|" + numbered("@ ", 6000),
        numbered("@|", 21) + "\n" + "-|" * 21,
        TABLE + "\n\n" + "".join(f">>> {'  ' * depth}- ***~~[w{depth}w](http://a.b)~~***\n" for depth in range(12)),
        TABLE + "\n\n" + "".join(f"{'  ' * depth}- ***~~[w{depth}w](http://a.b)~~***\n" for depth in range(12)),
    ],
    ids=["paragraph", "code", "blocks", "list", "grid", "records", "cell", "columns", "quoted-depth", "depth"],
)
def test_past_a_limit_each_rich_message_and_its_html_form_hold_the_same_words(source):
    def marks(parts):
        return re.findall(r"w\d+w", " ".join(map(shown, parts)))

    parts = answer(source)
    assert {part.method for part in parts} == {"sendRichMessage"}
    assert marks(parts) == re.findall(r"w\d+w", source)
    for part in parts:
        assert marks([part]) == marks(as_html(part))
        assert part.params["rich_message"]["blocks"][-1]["type"] != "heading"


def test_a_table_that_goes_on_in_the_next_message_repeats_its_heading():
    parts = answer("Case|Note\n-|-\n" + numbered("@|" + "long " * 10 + "\n", 700))
    assert [shown(part).split("\n")[0] for part in parts] == ["Case | Note"] * 2


# Cyrillic letters are no part of any markup, so each must come through, in order.
LETTERS = "абвгдежзиклмноп"
soup = st.lists(st.sampled_from([*SYNTAX, "\n  - ", "\n>> ", " http://a.b ", *LETTERS * 2]), max_size=50).map("".join)


def letters(text):
    return re.sub(f"[^{LETTERS}]", "", text)


def words(text):
    return re.findall(r"[^\W\d_]+", text)


@settings(max_examples=300)
@given(soup, soup)
@example("а|б\n-|-\n\n- \n- в", "> г")
def test_no_word_is_lost_or_changed_between_the_markdown_the_blocks_and_the_html(text, folded):
    text, folded = f"начало\n\n{text}", f"конец\n\n{folded}"
    parts = answer(text, folded)
    rich, html = "\n".join(map(shown, parts)), "\n".join(map(shown, in_html(parts)))
    assert parts[0].method == "sendRichMessage"
    blocks = [block for part in parts for block in part.params["rich_message"]["blocks"]]
    assert as_aiogram_reads(blocks).model_dump(exclude_none=True) == {"blocks": blocks}
    nodes = list(nodes_in(blocks))
    if not any(
        node.get("type") == "table" for node in nodes
    ):  # In HTML, each of a table's records repeats the heading.
        assert words(rich.replace(FOLD_TITLE, "")) == words(html)
    assert set(letters(rich)) == set(letters(html))
    # A link's title and a code block's language are not shown, and a web address may not be.
    if "](" not in text + folded and "]:" not in text + folded and not any("language" in node for node in nodes):
        assert letters(rich) == letters(text + folded)
