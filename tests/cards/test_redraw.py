from bridge.cards import events as e
from bridge.cards.fold import Activity
from bridge.leader.features.activity.aggregator import TASK_CARD
from routing.callers import Author
from tests.follower.lingtai.agent import PRICES, T0
from tests.leader.in_process import Profile


def test_an_event_that_changes_nothing_but_the_time_of_update_leaves_the_card_as_it_is(tmp_path):
    profile, activity = Profile(tmp_path), Activity()
    store, aggregator = profile.store, profile.aggregator()

    def card_after(event, now):
        activity.fold([event], PRICES, now)
        assert activity.updated_at == now
        store.activities.save(profile.seat, activity.checkpoint())
        aggregator.redraw(PRICES)
        return store.cards.wanted(profile.seat, Author.LEADER, TASK_CARD)["text"]

    first = card_after(e.State("idle"), T0)
    assert card_after(e.State("idle"), T0 + 5) == first
    assert f'Updated <tg-time unix="{T0 + 9:.0f}"' in card_after(e.Text("news"), T0 + 9)
