"""Only the refusal of ids that are out of date tells a follower to read its messages again."""

import pytest

from bridge.protocol import methods as m


@pytest.mark.parametrize("method", [m.QueueTurn, m.SteerTurn])
def test_ids_that_are_out_of_date_have_a_reason_of_their_own(profile, method):
    def refusal(update_id):
        [answer] = profile.send(profile.key, method((update_id,)))
        return answer["error_code"], answer["reason"]

    profile.owner_says("work")
    [update] = profile.store.inbox.oldest(profile.seat, 9)
    assert refusal(update["update_id"] + 1) == (400, "stale-updates")
    profile.store.seats.mark_restored()
    assert refusal(update["update_id"]) == (400, "stale-updates")
