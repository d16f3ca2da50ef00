import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents.acp import media
from bridge.follower.agents.events import SentFile
from bridge.follower.agents.outgoing import answer

WORDS = st.sampled_from(["image", "audio", "resource", "resource_link", "file:///", "/a\0.png", "AAAA"]) | st.text()
KEYS = st.sampled_from(["type", "data", "uri", "name", "mimeType", "resource", "blob", "text"])


@given(st.recursive(WORDS | st.none(), lambda inner: st.dictionaries(KEYS, inner, min_size=2)))
def test_no_block_raises_or_makes_an_empty_file(block):
    read = media.read_block(block)
    assert not isinstance(read, SentFile) or (read.content and "/" not in read.name)


@pytest.mark.parametrize("block", [{"type": "image", "data": "A"}, {"type": "audio", "data": ""}, {"type": "resource"}])
def test_a_broken_file_is_mentioned(block):
    assert media.read_block(block) == media.UNREADABLE


def test_a_linked_picture_is_sent_and_any_other_local_file_is_only_named(tmp_path):
    for name in ("a chart.png", ".env"):
        (tmp_path / name).write_bytes(b"content")
    picture, secret = ({"type": "resource_link", "uri": (tmp_path / name).as_uri()} for name in ("a chart.png", ".env"))
    assert media.read_block(picture).content == b"content"
    assert media.read_block(secret).endswith("/.env")


def test_of_many_pictures_from_tools_the_latest_are_kept_and_the_rest_counted():
    draft = answer.AnswerDraft()
    draft.add(SentFile("meant.png", "image/png", b"meant"))
    for number in range(answer.MAX_TOOL_FILES + 3):
        draft.add(SentFile("shot.png", "image/png", bytes([number]), is_from_tool=True))
    ended = draft.ended("end_turn", needs_no_words=False)
    assert [file.content for file in ended.files[:2]] == [b"meant", b"\3"] and "3 files" in ended.markdown
