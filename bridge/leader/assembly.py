"""Puts a profile together, in two layers: what lasts as long as the process, and what a Profile actor makes anew."""

import pkgutil
from collections.abc import Callable

from bridge.clock import Clock
from bridge.database.connection import Commits
from bridge.database.tables import Tables
from bridge.leader import features
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.messages import Actors, Signal
from bridge.leader.outbound.rich_support import RichSupport
from bridge.leader.outbound.sender import Sender
from bridge.leader.registry import Registry
from bridge.leader.store import Store
from bridge.leader.wiring import ProfileSetup, Wiring
from routing.targets import GroupTopics

# Imported with this module, so that a standby has them loaded when it takes over.
FEATURE_CLASSES = [pkgutil.resolve_name(f"{features.__name__}.{name}") for name in features.FEATURES]


def wire_outbound(
    store: Store, diagnostics: Diagnostics, group_topics: GroupTopics, deliver: Callable[[Signal], object]
) -> Wiring:
    """Calls that are in flight outlast a change of config, so the objects that record them do too."""
    group_topics.update(store.seats.group_topics())
    tables = (each for each in vars(store).values() if isinstance(each, Tables))
    given = (store, *tables, diagnostics, group_topics, Actors(store, deliver))
    wiring = Wiring({type(each): each for each in given} | {Commits: store, Clock: store.clock})
    # Made now, so that every actor gets the same ones.
    wiring.get(Sender)
    return wiring


def wire_features(outbound: Wiring, setup: ProfileSetup) -> Wiring:
    outbound.get(RichSupport).configure(is_enabled=setup.config.rich_messages)
    wiring = outbound.extended({ProfileSetup: setup}, FEATURE_CLASSES)
    wiring.get(Registry).register([wiring.get(each) for each in FEATURE_CLASSES])
    return wiring
