"""Holds a message that was typed in no follower's thread, until the owner says whose it is.

Each press of Send gets a question of its own.
"""

from functools import partial

import msgspec

from bridge.leader.feature import Component, Every, OnButton, OnHook, Tap
from bridge.leader.features.menu.held import HeldMessages
from bridge.leader.features.menu.projects import Projects
from bridge.leader.features.menu.question import DISCARD, Menus
from bridge.leader.features.menu.records import Held
from bridge.leader.followers import Followers
from bridge.leader.hooks import BackupRestored, FollowerChosen, MessageEdited, NobodyAddressed, RoutingEnded
from bridge.leader.outbound.notices import Notice
from bridge.leader.registry import Registry
from routing.calls import Json
from routing.gestures import continues
from routing.targets import LEADER_SEAT, Target


class Unrouted(Component):
    held: HeldMessages
    menus: Menus
    projects: Projects
    registry: Registry
    followers: Followers
    # The last message that had nobody to go to, so that an album gets one answer.
    _turned_away: Json | None = None

    @OnHook(NobodyAddressed)
    def hold(self, event: NobodyAddressed) -> None:
        arrival = event.arrival
        if (notice := self.followers.group_only_notice()) and not self.projects.all():
            if not (self._turned_away and continues(self._turned_away, arrival.body)):
                self.notices.say(LEADER_SEAT, notice, thread_id=arrival.thread_id)
            self.commits.after_commit(partial(setattr, self, "_turned_away", arrival.body))
            self.registry.emit(RoutingEnded(Target(arrival.chat_id, arrival.thread_id), are_originals_needed=True))
        else:
            self.held.add(Held(arrival.thread_id, [arrival.body]))

    @OnHook(BackupRestored)
    def ask_again(self, event: BackupRestored) -> None:
        """The buttons in the chat name records of the database that was replaced."""
        if event.held is not None:
            for offer_id in self.held.all():
                self.held.remove(offer_id)
            for payload in event.held:
                self.held.add(msgspec.convert(payload, Held))

    @OnHook(MessageEdited)
    def amend(self, event: MessageEdited) -> None:
        edit = event.arrival
        if edit.chat_id != self.bot.chats().owner_id:
            return  # Each chat numbers its own messages, and none is held from a group.
        for offer_id, held in self.held.all().items():
            if (amended := edit.applied_to(held.messages)) != held.messages:
                self.held.revise(offer_id, held, amended)

    @Every(0)
    def review(self) -> None:
        self.held.reword_outdated()

    @OnButton("route")
    def route(self, tap: Tap, offer_id: int, seat_id: int | None = None, revision: int = 0) -> Notice | str | None:
        """Refresh names no seat."""
        if (held := self.held.get(offer_id)) is None:
            return None
        seat = self.seats.get(seat_id) if seat_id else None
        if revision != held.revision or not (seat or seat_id == DISCARD):
            return self.menus.about(offer_id, held).opening()
        self.held.remove(offer_id)
        typed_in = Target(tap.message.chat_id, held.thread_id)
        if seat is None:
            self.registry.emit(RoutingEnded(typed_in, are_originals_needed=False))
            return "Discarded."
        if not self.bot.chats().threaded:
            self.followers.give_chat_to(seat)  # Or its answer would have nowhere to go.
        self.registry.emit(FollowerChosen(seat.id, held.messages, typed_in))
        return f"Sent to {seat.name}."
