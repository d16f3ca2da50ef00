import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.follower.agents.incoming import gestures
from bridge.follower.agents.incoming.gestures import GestureCollector

KINDS = {
    "text": {"text": "hello"},
    "full": {"text": "😀" * 2048},
    "command": {"text": "/compact"},
    "forward": {"text": "/stop", "forward_origin": {}},
    "rich": {"rich_message": {"blocks": [{"type": "paragraph", "text": "hello"}]}},
    "rich-photo": {"rich_message": {"blocks": [{"type": "photo", "photo": [{"file_id": "1"}]}]}},
    "photo": {"photo": []},
    "album": {"photo": [], "media_group_id": "1"},
    "late-album": {"photo": [], "media_group_id": "1", "date": 9},
    "late-photo": {"photo": [], "date": 9},
    "their-photo": {"photo": [], "from": 2},
}


def message(kind):
    return {"from": 1, "date": 0} | KINDS[kind]


@pytest.mark.parametrize(
    "expected",
    [
        "text | text",
        "text | rich | text",
        "text rich-photo",
        "text forward forward",
        "forward text | text",
        "full full text | text",
        "album album late-album",
        "text photo | late-photo",
        "photo | their-photo",
        "photo | command | photo",
    ],
)
def test_what_belongs_together(expected):
    kinds, gatherer = expected.replace("|", "").split(), GestureCollector()
    wholes = [gatherer.add(index, message(kind), 0) for index, kind in enumerate(kinds)] + [gatherer.close()]
    assert " | ".join(" ".join(kinds[index] for index in whole) for whole in wholes if whole) == expected


@pytest.mark.parametrize(
    ("kind", "wait"), [("command", 0), ("text", 0.3), ("photo", 0.3), ("album", 1.5), ("full", 1.5)]
)
def test_only_an_album_item_or_a_full_message_waits_longer(kind, wait):
    gatherer = GestureCollector()
    gatherer.add(1, message(kind), 0)
    assert not gatherer.close_if_due(wait - 0.001) and gatherer.close_if_due(wait) == (1,)


@given(st.lists(st.tuples(st.sampled_from(list(KINDS)), st.integers(1, 60), st.floats(0, 2)), max_size=8))
def test_every_message_is_in_one_gesture_in_order_and_soon(bursts):
    gatherer, wholes, ids, now = GestureCollector(), [], itertools.count(), 0
    for kind, count, pause in bursts:
        wholes += [gatherer.add(next(ids), message(kind), now) for _ in range(count)]
        wholes.append(gatherer.close_if_due(now := now + pause))
    wholes.append(gatherer.close_if_due(now + gestures.LONG_WINDOW_SECONDS))
    assert [each for whole in wholes for each in whole] == list(range(next(ids)))
    assert max(map(len, wholes)) <= gestures.MAX_MESSAGES
