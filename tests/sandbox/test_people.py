"""People send what Telegram's apps would."""

import pytest
from hypothesis import example, given

from bridge.sandbox import formatting
from bridge.sandbox.typed_marks import read_marks
from tests import oracle
from tests.typed_text import well_marked


def units_by_kind(entities):
    """Telegram and the sandbox may cut one style into different pieces."""
    return {
        (kind, unit, detail) for kind, offset, length, detail in entities for unit in range(offset, offset + length)
    }


@oracle.needs_oracle
@given(well_marked)
@example("fix __init__.py or pkg/__init__.py, a || b || c, 2**3")
@example("***a*** ``b`` ```c``` x[i](y) f[a](b.com) **a `b` c**")
@example("https://a.com/__x__ @abc__d__e #a__b__ /a__b__")
def test_typed_marks_become_the_entities_that_tdlib_makes(typed):
    fields = formatting.as_fields(read_marks(typed))
    ours = [
        (each["type"], each["offset"], each["length"], each.get("url") or each.get("language", ""))
        for each in fields.get("entities", ())
        if each["type"] not in ("url", "mention", "bot_command")
    ]
    text, theirs = oracle.parse_typed(typed)
    assert (fields["text"], units_by_kind(ours)) == (text, units_by_kind(theirs))


@pytest.mark.parametrize(("verbatim", "text"), [(False, "fix init"), (True, "fix __init__")])
def test_marks_are_read_unless_a_text_is_verbatim(api, verbatim, text):
    assert api.owner.say(api.chat, "fix __init__", verbatim=verbatim)["text"] == text


def test_a_paste_and_a_forward_are_messages_that_a_bot_library_reads(api):
    read = pytest.importorskip("aiogram.types").Message.model_validate
    photo = api.owner.file_block(api.chat, "a.jpg", b"picture", kind="photo")
    pasted = read(api.owner.paste(api.chat, [{"type": "paragraph", "text": "see"}, photo]))
    assert api("getFile", file_id=pasted.rich_message.blocks[1].photo[0].file_id)["file_size"] == len(b"picture")
    forwarded = read(api.owner.forward(api.chat, "news", author="Ada"))
    assert forwarded.forward_origin.sender_user_name == "Ada"
