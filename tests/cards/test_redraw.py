from unittest.mock import Mock

from bridge.cards import events as e
from bridge.cards.fold import Activity
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.features.activity.aggregator import TASK_CARD, Aggregator
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store import Store
from routing.callers import Author
from routing.targets import LEADER_SEAT
from tests.follower.lingtai.agent import PRICES, T0


def test_an_event_that_changes_nothing_but_the_time_of_update_leaves_the_card_as_it_is(tmp_path):
    store, activity = Store(tmp_path / "default.db"), Activity()
    aggregator = Aggregator(Dispatcher(store, Mock(), Diagnostics("default"), set()), LEADER_SEAT)

    def card_after(event, now):
        activity.fold([event], PRICES, now)
        assert activity.updated_at == now
        store.activities.save(LEADER_SEAT, activity.checkpoint())
        aggregator.redraw(PRICES)
        return store.cards.wanted(LEADER_SEAT, Author.LEADER, TASK_CARD)["text"]

    first = card_after(e.State("idle"), T0)
    assert card_after(e.State("idle"), T0 + 5) == first
    assert f'Updated <tg-time unix="{T0 + 9:.0f}"' in card_after(e.Text("news"), T0 + 9)
