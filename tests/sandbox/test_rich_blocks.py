"""The sandbox's checks on a bot's blocks, and their agreement with aiogram's types."""

from functools import reduce

import pytest

from bridge.sandbox.errors import ApiError
from bridge.sandbox.rich_blocks import BLOCK_FIELDS, TEXT_FIELDS, checked_blocks, visible_text

TEXT = {"type": "paragraph", "text": "x"}
CELL = {"text": "x", "align": "left", "valign": "top"}


def table(rows, columns):
    return {"type": "table", "cells": [[CELL] * columns] * rows}


def quoted(depth):
    return reduce(lambda inner, _: {"type": "blockquote", "blocks": [inner]}, range(depth - 1), TEXT)


def items(count):
    return {"type": "list", "items": [{"blocks": [TEXT]}] * count}


@pytest.mark.parametrize(("prefix", "fields"), [("InputRichBlock", BLOCK_FIELDS), ("RichText", TEXT_FIELDS)])
def test_it_knows_the_types_and_required_fields_that_aiogram_does(prefix, fields):
    types = pytest.importorskip("aiogram.types")
    models = [
        getattr(types, name).model_fields for name in dir(types) if name.startswith(prefix) and "Union" not in name
    ]
    known = {
        model["type"].default.value: {name for name, field in model.items() if field.is_required()}
        for model in models
        if "type" in model and model["type"].default
    }
    assert {kind: set(names) for kind, names in fields.items()} == known


@pytest.mark.parametrize(
    ("most", "too_much", "error"),
    [
        ([TEXT | {"text": ["😀" * 32_767, "x"]}], [TEXT | {"text": "x" * 32_768}, TEXT], "TEXT_TOO_LONG"),
        ([items(249), TEXT], [items(250)], "BLOCKS_TOO_MANY"),
        ([table(499, 1)], [table(500, 1)], "BLOCKS_TOO_MANY"),
        ([table(1, 20)], [table(1, 21)], "TABLE_COLS_TOO_MANY"),
        ([quoted(16)], [quoted(17)], "DEPTH_INVALID"),
        ([{"type": "photo", "photo": {}}] * 50, [{"type": "photo", "photo": {}}] * 51, "MEDIA_TOO_MANY"),
        ([{"type": "divider"}], [TEXT | {"text": " "}], "EMPTY"),
        ([TEXT | {"type": "heading", "size": 6}], [TEXT | {"type": "heading", "size": 7}], '"size"'),
        ([table(1, 1)], [{"type": "table", "cells": [[{"text": "x"}]]}], '"align"'),
        ([TEXT], [TEXT | {"type": "thinking"}], "drafts"),
        ([TEXT], [TEXT | {"text": {"type": "url", "text": "x", "url": "/a"}}], "URL"),
        ([TEXT], [TEXT | {"text": {"type": "blink", "text": "x"}}], "blink"),
        ([TEXT], [TEXT | {"text": 5}], "Object"),
    ],
)
def test_each_limit_holds_exactly(most, too_much, error):
    checked_blocks(most, is_draft=False)
    with pytest.raises(ApiError, match=error):
        checked_blocks(too_much, is_draft=False)


def test_a_sent_list_gains_labels_and_reads_as_text(api):
    numbered = {"type": "list", "items": [{"blocks": [TEXT], "type": "1", "value": 4}]}
    fold = {"type": "details", "summary": {"type": "bold", "text": "More"}, "blocks": [items(1), table(1, 2)]}
    sent = api("sendRichMessage", rich_message={"blocks": [numbered, fold]})
    pytest.importorskip("aiogram.types").RichMessage.model_validate(sent["rich_message"])
    assert visible_text(sent) == "4. x\n\nMore\n\n• x\n\nx | x"
