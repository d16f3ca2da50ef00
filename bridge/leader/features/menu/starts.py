"""Makes a name, a thread and a first prompt for a new agent, and gives the messages back if it fails to start.

All of a start is one transaction, and the prompt is in the inbox before any call to Telegram has been made.
"""

import secrets

import msgspec
from msgspec.structs import replace

from bridge.leader.access.auth import Auth
from bridge.leader.feature import Component, OnHook
from bridge.leader.features.menu.held import HeldMessages
from bridge.leader.features.menu.projects import Projects, command_in, find, prompts_in
from bridge.leader.features.menu.records import Choice, Failure, Held, Manner, Start
from bridge.leader.followers import Followers
from bridge.leader.hooks import AgentStarted, FollowerChosen, RoutingEnded, StartFailed
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.launchers import Launchers
from bridge.leader.name_removal import NameRemoval
from bridge.leader.registry import Registry
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.turns import UNFINISHED, TurnTable
from routing.agent_command import AgentCommand, Workplace, as_command, branch_stem, free_name
from routing.calls import Json
from routing.inbound import Arrival
from routing.targets import Seat, Target
from routing.words import words_of

MAX_REMEMBERED = 20


class Starts(Component):
    offers: OfferTable
    updates: InboxTable
    turns: TurnTable
    held: HeldMessages
    projects: Projects
    launchers: Launchers
    followers: Followers
    name_removal: NameRemoval
    auth: Auth
    inbox: Inbox
    registry: Registry

    def begin(self, held: Held, choice: Choice, offer_id: int | None) -> str | None:
        """Returns what to tell the owner, or None if that choice is not on offer."""
        places, chats = self.projects.all(), self.bot.chats()
        if not (found := find(places, choice)):
            return None
        if offer_id:
            self.held.remove(offer_id)
        (place, agent), typed_in = found, self._place_of(held)
        branch = detail = (command_in(held.messages, places) or AgentCommand()).branch
        if choice.manner == Manner.IN_WORKTREE and not branch:
            detail = branch_stem(" ".join(map(words_of, prompts_in(held.messages, places))))
            # The leader does not know which branches there are.
            branch = f"{detail or agent}-{secrets.token_hex(2)}"
        seat = self.auth.seat_for(free_name(place.name, detail or agent, self.seats.named))
        warning = self.projects.sharing_warning(place, branch)
        self.launchers.start(seat.id, place.launcher, agent, place.path, branch)

        is_bound = self.seats.thread_owner(typed_in.chat_id, typed_in.thread_id)
        takes_topic = chats.threaded and held.thread_id is not None and not is_bound
        if takes_topic:
            held = self._take_topic(seat, held, places)
        elif not chats.threaded:
            self.followers.give_chat_to(seat)
        start = Start(seat.id, place, choice, held, takes_topic, None if chats.threaded else chats.classic_seat)
        self.offers.add(OfferKind.START, msgspec.to_builtins(start))
        if choice.manner == Manner.RESUMING:
            # The agent then keeps the prompts that follow for the session that the owner picks.
            self.inbox.deliver(seat.id, "message", as_command(held.messages[0], "/sessions"))
        if prompts := prompts_in(held.messages, places):
            self.registry.emit(FollowerChosen(seat.id, prompts, typed_in, waits_for_copy=False))
        return "\n\n".join(filter(None, [self._news(start, seat, agent, branch), warning]))

    def extend(self, offer_id: int, start: Start, arrival: Arrival) -> bool:
        """False unless the message is more of the gesture that made that start."""
        if not (start.held.is_continued_by(arrival) and self.seats.get(start.seat_id)):
            return False
        self._save(offer_id, start, [*start.held.messages, arrival.body])
        chosen = FollowerChosen(start.seat_id, [arrival.body], self._place_of(start.held), waits_for_copy=False)
        self.registry.emit(chosen)
        return True

    def amend(self, edit: Arrival) -> Json | None:
        """The edited message as an agent should get it."""
        for offer_id, start in self._all().items():
            if (amended := edit.applied_to(start.held.messages)) != start.held.messages:
                self._save(offer_id, start, amended)
                # Its launcher may have gone since.
                return next(iter(prompts_in([edit.body], [*self.projects.all(), start.place])), None)
        return edit.body

    @OnHook(AgentStarted)
    def settle(self, event: AgentStarted) -> None:
        """Only now is the owner's topic renamed, so that a failed start leaves it as it was."""
        if not (found := self._pending(event.seat_id)) or not (seat := self.seats.get(event.seat_id)):
            return
        offer_id, start = found
        self.offers.update(offer_id, msgspec.to_builtins(replace(start, has_started=True)))
        self._forget_older(offer_id, start.choice)
        if start.took_topic:
            self.followers.retitle(seat.id, seat.name)

    @OnHook(StartFailed)
    def give_back(self, event: StartFailed) -> None:
        if not (found := self._pending(event.seat_id)) or not (seat := self.seats.get(event.seat_id)):
            return
        offer_id, start = found
        self.offers.delete(offer_id)
        if start.took_topic:
            self.seats.release_thread(self._place_of(start.held))
        self.name_removal.delete_thread_if_unused(seat)
        if self.bot.chats().classic_seat == seat.id and (previous := self.seats.get(start.took_chat_from or 0)):
            self.followers.give_chat_to(previous)
        messages = {each["message_id"]: each for each in (*self._waiting_at(seat.id), *start.held.messages)}
        self.name_removal.remove(seat)  # Now, or the menu would offer it, and warn of it.
        failure = Failure(start.choice, f"⚠️ {seat.name} could not be started: {event.problem}")
        self.held.add(Held(start.held.thread_id, [messages[key] for key in sorted(messages)], failure=failure))

    def _take_topic(self, seat: Seat, held: Held, places: list[Workplace]) -> Held:
        """All else that waits there is now in the agent's thread, and so is the agent's, unless it asks for another."""
        topic, messages = self._place_of(held), held.messages
        self.seats.bind_thread(seat.id, topic, seat.name)
        self.registry.emit(RoutingEnded(topic, are_originals_needed=True))
        for offer_id, other in self.held.all().items():
            is_command, prompts = command_in(other.messages, places), prompts_in(other.messages, places)
            if other.thread_id == held.thread_id and not (is_command and prompts):
                self.held.close(offer_id, f"Sent to {seat.name}." if prompts else f"This is now {seat.name}'s thread.")
                messages = [*messages, *prompts]
        return replace(held, messages=sorted(messages, key=lambda message: message["message_id"]))

    def _news(self, start: Start, seat: Seat, agent: str, branch: str) -> str:
        what = f"🚀 Starting {agent} in {start.place.name}" + (f", on the branch {branch}." if branch else ".")
        if start.took_topic:
            return what
        if self.bot.chats().threaded:
            return f"{what} Its thread is {seat.name}."
        return f"{what} It has this chat now, as {seat.name}. /use gives the chat to another."

    def _waiting_at(self, seat_id: int) -> list[Json]:
        unread = self.updates.oldest(seat_id, self.updates.depth(seat_id))
        taken = [message for turn in self.turns.all_in(seat_id, *UNFINISHED) for message in turn.messages]
        return taken + [self.updates.as_last_edited(seat_id, each["message"]) for each in unread if "message" in each]

    def _forget_older(self, newest_id: int, choice: Choice) -> None:
        older = [(key, each) for key, each in self._all().items() if key < newest_id]
        for age, (offer_id, start) in enumerate(reversed(older), 1):
            is_over = start.has_started or not self.seats.get(start.seat_id)
            if is_over and (start.choice == choice or age >= MAX_REMEMBERED):
                self.offers.delete(offer_id)

    def _all(self) -> dict[int, Start]:
        return {offer.id: msgspec.convert(offer.payload, Start) for offer in self.offers.since(OfferKind.START)}

    def _pending(self, seat_id: int) -> tuple[int, Start] | None:
        starts = self._all().items()
        return next(((key, each) for key, each in starts if each.seat_id == seat_id and not each.has_started), None)

    def _save(self, offer_id: int, start: Start, messages: list[Json]) -> None:
        self.offers.update(offer_id, msgspec.to_builtins(replace(start, held=replace(start.held, messages=messages))))

    def _place_of(self, held: Held) -> Target:
        return Target(held.messages[0]["chat"]["id"], held.thread_id)
