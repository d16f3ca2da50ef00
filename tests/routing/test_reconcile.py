from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from routing.reconcile import Progress, Step


def walk(chat, message_ids, parts, ids, stop_after=None):
    """Carries out the steps on a model of the chat, until they end or the transport fails."""
    progress = Progress(len(parts), tuple(message_ids))
    for done in count():
        if progress.step is None or done == stop_after:
            return progress
        if progress.step == Step.SEND:
            chat[message_id := next(ids)] = parts[progress.position]
            progress = progress.sent(message_id)
        elif progress.step == Step.EDIT:
            chat[progress.message_id] = parts[progress.position]
            progress = progress.edited()
        else:
            del chat[progress.message_id]
            progress = progress.removed()
    raise AssertionError


views = st.lists(st.text("abc", min_size=1, max_size=2), max_size=6)


@given(st.lists(st.tuples(views, st.none() | st.integers(0, 6)), max_size=6), views)
def test_however_edits_are_cut_short_the_handle_is_what_is_visible_and_a_retry_mends_it(attempts, final):
    chat, ids, handle = {}, count(1), ()
    for parts, stop_after in attempts:
        handle = walk(chat, handle, parts, ids, stop_after).message_ids
        assert list(handle) == list(chat)
    assert list(walk(chat, handle, final, ids).message_ids) == list(chat)
    assert list(chat.values()) == final


@given(st.lists(st.booleans(), max_size=8))
def test_a_post_sends_each_part_once_whichever_are_in_doubt(doubts):
    progress = Progress(len(doubts))
    for position, is_doubted in enumerate(doubts):
        assert (progress.step, progress.position) == (Step.SEND, position)
        progress = progress.doubted() if is_doubted else progress.sent(position)
    assert progress.step is None
    assert sorted(progress.in_doubt + progress.message_ids) == list(range(len(doubts)))
