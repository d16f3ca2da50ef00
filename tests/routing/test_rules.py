"""Targets, callers, inbound updates, outcomes and missing threads."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routing.callers import is_live
from routing.calls import Accepted, NotSent, Rejected, ThreadMissing, Throttled, Unknown, outcome_of
from routing.failures import Refusal
from routing.inbound import ARRIVAL_KINDS, is_heard, read_update
from routing.targets import LEADER_SEAT, Chats, Room, Seat, target_of
from routing.threads import Evidence, was_deleted

OWNER, LISTED, STRANGER, GROUP = 1, 2, 3, -9

seats = st.builds(
    Seat, st.integers(1, 3), st.just("name"), st.sampled_from([Room.PRIVATE, Room.GROUP]), st.sampled_from([None, 7])
)
pairings = st.builds(
    Chats,
    st.sampled_from([None, OWNER]),
    st.booleans(),
    st.sampled_from([None, 2]),
    st.sampled_from([None, GROUP]),
    st.booleans(),
)


@given(seats, pairings)
def test_a_target_is_a_paired_chat_and_has_no_thread_only_for_the_holder_of_a_classic_chat(seat, chats):
    try:
        target = target_of(seat, chats)
    except Refusal as refusal:
        assert refusal.reason == "target-unavailable"  # noqa: PT017
        return
    assert chats.owner_id is not None
    if target:
        assert target.chat_id == (GROUP if seat.room == Room.GROUP else OWNER)
        assert target.thread_id or (not chats.threaded and target.chat_id == OWNER)
        assert target.thread_id or seat.id in (LEADER_SEAT, chats.classic_seat)


@given(
    st.sampled_from(ARRIVAL_KINDS),
    st.sampled_from([OWNER, LISTED, STRANGER]),
    st.sampled_from([OWNER, LISTED, STRANGER, GROUP, -8]),
    st.sampled_from(["prompt", "/stop", "  /stop"]),
    pairings,
)
def test_only_the_owner_is_heard_but_for_listed_prompts_in_the_group(kind, sender, chat, text, chats):
    message = {"chat": {"id": chat}, "message_id": 1, "text": text}
    body = {"message": message} if kind == "callback_query" else message
    arrival = read_update({kind: body | {"user" if kind == "message_reaction" else "from": {"id": sender}}})
    is_owner = sender == chats.owner_id and chat in (chats.owner_id, chats.group_id)
    is_prompt = (sender, chat, text) == (LISTED, chats.group_id, "prompt") and kind.endswith("message")
    assert is_heard(arrival, chats, [LISTED]) == (is_owner or is_prompt)


def test_a_reply_chain_in_a_group_is_not_a_topic():
    message = {"message_id": 2, "message_thread_id": 1}
    assert read_update({"message": message | {"chat": {"id": GROUP}}}).thread_id is None
    assert read_update({"message": message | {"chat": {"id": OWNER}}}).thread_id == 1


@pytest.mark.parametrize(
    ("status", "body", "outcome"),
    [
        (200, {"ok": True, "result": []}, Accepted),
        (200, None, Unknown),
        (500, {"ok": False, "description": "Internal Server Error: restart"}, Unknown),
        (404, None, NotSent),
        (429, None, Throttled),
        (400, {"ok": False, "description": "Bad Request: message thread not found"}, ThreadMissing),
        (403, {"ok": False, "parameters": 7}, Rejected),
    ],
)
def test_only_a_4xx_proves_that_nothing_happened(status, body, outcome):
    assert isinstance(outcome_of(status, body), outcome)


@pytest.mark.parametrize(
    ("holds_poll", "since", "gone", "live"),
    [
        (True, None, False, True),
        (False, 9.9, False, True),
        (False, 10, False, False),
        (False, None, False, False),
        (True, 0, True, False),
    ],
)
def test_liveness(holds_poll, since, gone, live):
    assert is_live(holds_poll=holds_poll, seconds_since_poll=since, process_is_gone=gone) == live


@pytest.mark.parametrize(
    ("evidence", "deleted"),
    [
        (Evidence(0, others_work=True), True),
        (Evidence(0, False, topic_exists=False, sibling_exists=True), True),
        (Evidence(59, False, topic_exists=False, sibling_exists=False), False),
        (Evidence(60, False, topic_exists=False, sibling_exists=False), True),
        (Evidence(9999, False, topic_exists=True, sibling_exists=True), False),
        (Evidence(9999, False, topic_exists=None), False),
    ],
)
def test_a_missing_thread_counts_as_deleted_only_on_evidence(evidence, deleted):
    assert was_deleted(evidence) == deleted
