import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from routing.attachments import attachments_of
from routing.words import mentions_in, words_of
from tests import oracle
from tests.typed_text import MARKS, well_marked


def as_an_app_sends(typed):
    text, entities = oracle.parse_typed(typed)
    return {
        "text": text,
        "entities": [
            {"type": kind, "offset": offset, "length": length, "url" if kind == "text_link" else "language": detail}
            for kind, offset, length, detail in entities
        ],
    }


@oracle.needs_oracle
@pytest.mark.parametrize(
    "typed",
    [
        "fix __init__.py",
        "Delete ~~prod~~ staging",
        "a || b || c",
        "😀 2**3 + 4**5",
        "**a __b** c__",
        "**see [the __docs__ here](https://example.com/a) first**",
        "handlers[name](event.data)",
        "run `ls` and ```pwd``` now",
        "```py\nx = 1\n```\nwhy?",
        "```\nx\n```",
    ],
)
def test_typed_marks_come_back(typed):
    sent = as_an_app_sends(typed)
    assert sent["text"] != typed and words_of(sent) == typed


@oracle.needs_oracle
@given(well_marked)
def test_any_nesting_or_overlap_of_marks_comes_back_exactly(typed):
    assert words_of(as_an_app_sends(typed)) == typed


@oracle.needs_oracle
@given(st.lists(st.sampled_from([*MARKS, "x", "é😀", " y "]), max_size=14).map("".join))
def test_where_the_order_of_marks_is_lost_their_meaning_is_not(typed):
    sent = as_an_app_sends(typed)
    assume(not set(sent["text"]) & set("*_~|"))
    assert as_an_app_sends(words_of(sent)) == sent


@pytest.mark.parametrize(
    ("text", "entities", "words"),
    [
        ("a b", [("underline", 2, 1)], "a <u>b</u>"),
        ("a\nb\nc", [("blockquote", 0, 4), ("bold", 0, 1)], "> **a**\n> b\nc"),
        ("a\nb", [("expandable_blockquote", 0, 3), ("pre", 2, 1)], "> a\n> ```\n> b\n> ```"),
        ("a\ud83d", [("bold", 0, 99), ("italic", 50, 1), ("kind_to_come", 0, 1)], "**a\ufffd**"),
    ],
)
def test_formatting_from_the_menu_is_marked_too(text, entities, words):
    entities = [dict(zip(("type", "offset", "length"), each, strict=True)) for each in entities]
    assert words_of({"caption": text, "caption_entities": entities}) == words


def paragraph(text):
    return {"type": "paragraph", "text": text}


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


PHOTO = {
    "type": "photo",
    "photo": [{"file_id": "small", "width": 1, "height": 1}, {"file_id": "large", "width": 9, "height": 9}],
}
DOCUMENT = {"type": "document", "document": {"file_id": "doc", "thumbnail": {"file_id": "thumb"}}}
ITEMS = [
    {
        "label": "1.",
        "blocks": [paragraph("a"), {"type": "list", "items": [{"label": "•", "blocks": [paragraph("b")]}]}],
    },
    {"label": "2.", "blocks": [paragraph("c")], "has_checkbox": True, "is_checked": True},
]
CELLS = [[{"text": "a", "is_header": True}, {"text": "b"}], [{"text": "1", "align": "left"}, {}]]


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (paragraph(["fix ", {"type": "italic", "text": {"type": "code", "text": "x"}}]), "fix __`x`__"),
        (paragraph({"type": "url", "text": "docs", "url": "https://a.test/b"}), "[docs](https://a.test/b)"),
        (paragraph({"type": "url", "text": "https://a.test", "url": "https://a.test"}), "https://a.test"),
        (paragraph({"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "👍"}), "👍"),
        (paragraph({"type": "mathematical_expression", "expression": "x^2"}), "$x^2$"),
        (paragraph({"type": "date_time", "text": "noon", "unix_time": 1, "date_time_format": "t"}), "noon"),
        (paragraph({"type": "button", "button": {"text": "Go", "callback_data": "1"}}), "[Go]"),
        ({"type": "heading", "text": "Plan", "size": 2}, "## Plan"),
        ({"type": "pre", "text": "x = 1", "language": "py"}, "```py\nx = 1\n```"),
        ({"type": "footer", "text": "end"}, "end"),
        ({"type": "divider"}, "---"),
        ({"type": "anchor", "name": "top"}, ""),
        ({"type": "mathematical_expression", "expression": "x^2"}, "$$x^2$$"),
        ({"type": "list", "items": ITEMS}, "1. a\n   - b\n2. [x] c"),
        ({"type": "blockquote", "blocks": [paragraph("a")], "credit": "Ada"}, "> a\n> \n> Ada"),
        ({"type": "expandable_blockquote", "text": ["a", "b"]}, "> ab"),
        ({"type": "pullquote", "text": "a"}, "> a"),
        ({"type": "details", "summary": "More", "blocks": [paragraph("a")]}, "More\n\na"),
        ({"type": "table", "cells": CELLS, "caption": "Sums"}, "Sums\n\n| a | b |\n|---|---|\n| 1 |  |"),
        ({"type": "buttons", "buttons": [{"text": "Go", "url": "https://a.test/b"}]}, "[Go](https://a.test/b)"),
        ({"type": "map", "location": {"latitude": 1, "longitude": 2}, "caption": {"text": "a"}}, "[map: 1, 2]\na"),
        (PHOTO | {"caption": {"text": "a cat", "credit": "Ada"}}, "[photo]\na cat\nAda"),
        ({"type": "collage", "blocks": [PHOTO, DOCUMENT]}, "[photo]\n\n[document]"),
        ({"type": "to_come", "title": "a", "cards": [{"body": paragraph("b")}, "c"], "size": 3}, "a\nb\n\nc"),
        (paragraph(["a ", {"type": "to_come", "text": "b", "note": "c"}]), "a b c"),
    ],
)
def test_a_rich_block_gives_its_text(block, words):
    assert words_of(rich(block)) == words


def test_a_rich_message_gives_its_files_in_order_and_its_mentions():
    voice = {"type": "voice_note", "voice_note": {"file_id": "said"}}
    mention = paragraph({"type": "mention", "text": "@Ada_bot", "username": "Ada_bot"})
    message = rich({"type": "details", "summary": "", "blocks": [PHOTO, DOCUMENT]}, voice, mention)
    found = [(each.kind, each.file["file_id"]) for each in attachments_of(message)]
    assert found == [("photo", "large"), ("document", "doc"), ("voice", "said")]
    assert mentions_in(message) == ["ada_bot"]
