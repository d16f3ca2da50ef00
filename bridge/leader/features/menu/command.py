"""/agent, and the buttons that lead to a new agent."""

import msgspec
from msgspec.structs import replace

from bridge.leader.feature import AgentMenu, Component, OnButton, OnCommand, Tap, Typed
from bridge.leader.features.menu.held import HeldMessages
from bridge.leader.features.menu.projects import Projects, command_in
from bridge.leader.features.menu.question import Menus
from bridge.leader.features.menu.records import GESTURE_SECONDS, Choice, Held, Manner, Start
from bridge.leader.features.menu.starts import Starts
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.offers import OfferKind, OfferTable
from routing.agent_command import COMMAND, argument_of
from routing.calls import Json
from routing.inbound import Arrival
from routing.targets import LEADER_SEAT, Room

NOT_IN_GROUP = "Send /agent in your private chat with me. Your projects are not shown to a group."


class AgentCommands(Component, AgentMenu):
    offers: OfferTable
    held: HeldMessages
    menus: Menus
    projects: Projects
    starts: Starts

    @OnCommand(COMMAND, "Start an agent in one of your projects")
    def refuse_in_group(self, typed: Typed) -> str | None:
        """In the private chat it goes on to `take`, which needs the whole message."""
        seat = self.seats.get(typed.seat_id) if typed.seat_id else None
        return NOT_IN_GROUP if seat and seat.room != Room.PRIVATE else None

    def take(self, arrival: Arrival) -> bool:
        if self._continue_gesture(arrival):
            return True
        if argument_of(arrival.body) is None:
            return False
        if not self._start_if_complete(held := Held(arrival.thread_id, [arrival.body])):
            self.held.add(held)
        return True

    def as_prompt(self, edit: Arrival) -> Json | None:
        return self.starts.amend(edit)

    @OnButton("project")
    def pick_project(self, _: Tap, offer_id: int, key: int) -> Notice | None:
        return self.menus.about(offer_id, held).agents_for(key) if (held := self.held.get(offer_id)) else None

    @OnButton("projects")
    def turn_page(self, _: Tap, offer_id: int, page: int) -> Notice | None:
        return self.menus.about(offer_id, held).page(page) if (held := self.held.get(offer_id)) else None

    @OnButton("start")
    def start(self, _: Tap, offer_id: int, revision: int, project: int, agent: int, manner: int) -> Notice | str | None:
        if (held := self.held.get(offer_id)) is None or manner not in list(Manner):
            return None
        if revision == held.revision and (
            news := self.starts.begin(held, Choice(project, agent, Manner(manner)), offer_id)
        ):
            return news
        return self.menus.about(offer_id, held).opening()

    def _continue_gesture(self, arrival: Arrival) -> bool:
        """The rest of an album or a paste goes where its first part went."""
        since = self.clock.time() - GESTURE_SECONDS
        if offer := self.offers.newest(OfferKind.ROUTE, since):
            held = msgspec.convert(offer.payload, Held)
            if held.is_continued_by(arrival):
                messages = [*held.messages, arrival.body]
                # An album of files has its caption on the last.
                is_command = argument_of(arrival.body) is not None
                if not (is_command and self._start_if_complete(replace(held, messages=messages), offer.id)):
                    self.held.revise(offer.id, held, messages)
                return True
        offer = self.offers.newest(OfferKind.START, since)
        return offer is not None and self.starts.extend(offer.id, msgspec.convert(offer.payload, Start), arrival)

    def _start_if_complete(self, held: Held, offer_id: int | None = None) -> bool:
        command = command_in(held.messages, self.projects.all())
        if not (command and len(command.matches) == 1):
            return False
        if not (news := self.starts.begin(held, Choice.of(command.matches[0], command.agent), offer_id)):
            return False
        if not (offer_id and self.held.close(offer_id, news)):
            self.notices.say(LEADER_SEAT, news, thread_id=held.thread_id)
        return True
